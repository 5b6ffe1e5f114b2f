package rdfstore

import (
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/index"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore/internal/segment"
	"github.com/lodestone/lodestone/rdfstore/internal/shard"
)

// A Sighting is a stored version of a document. One without quads is a retraction.
type Sighting struct {
	Document  string
	Time      time.Time // the event time
	Committed time.Time
	Epoch     Epoch // the first that has it
	Capture   int64
	Run       int
	Digest    Digest
	Quads     int64

	content segment.Content
}

func (s *Snapshot) sighting(document string, v segment.Version) Sighting {
	return Sighting{
		Document: document, Time: time.UnixMicro(v.Time).UTC(), Committed: time.UnixMicro(v.Committed).UTC(),
		Epoch: Epoch{s.epoch.Generation, v.Commit}, Capture: v.Capture, Run: int(v.Run),
		Digest: v.Digest, Quads: v.Quads, content: v.Content,
	}
}

// versions returns a document's versions at any event time. Every shard has them all.
func (s *Snapshot) versions(document string) ([]segment.Version, error) {
	id, err := s.sources[0].Lookup(rdf.IRI(document))
	if err != nil || id == index.None {
		return nil, err
	}
	return s.views[0].Versions(id, s.at.Epoch)
}

func (s *Snapshot) findContent(document string, digest Digest) (segment.Version, bool, error) {
	versions, err := s.versions(document)
	if i := slices.IndexFunc(versions, func(v segment.Version) bool { return v.Digest == digest }); i >= 0 {
		return versions[i], true, nil
	}
	return segment.Version{}, false, err
}

// History returns a document's versions up to the snapshot's time, oldest first.
// The last is the one that the snapshot shows.
func (s *Snapshot) History(document string) ([]Sighting, error) {
	versions, err := s.versions(document)
	return s.appendSightings(nil, document, versions), err
}

func (s *Snapshot) appendSightings(dst []Sighting, document string, versions []segment.Version) []Sighting {
	for _, v := range versions {
		if v.Time <= s.at.Time {
			dst = append(dst, s.sighting(document, v))
		}
	}
	return dst
}

// Histories calls visit with the History of each document that has one, in no
// particular order. It is valid during the call.
func (s *Snapshot) Histories(visit func([]Sighting) error) error {
	var name []byte
	var history []Sighting
	return s.views[0].Histories(s.at.Epoch, func(versions []segment.Version) (err error) {
		if name, err = s.sources[0].AppendTerm(name[:0], versions[0].Document); err != nil {
			return err
		}
		if history = s.appendSightings(history[:0], string(rdf.Term(name).Value()), versions); len(history) == 0 {
			return nil
		}
		return visit(history)
	})
}

// Stats are the size of a snapshot.
type Stats struct {
	Documents int64 // that have quads
	Quads     int64 // the sum over those documents
	Versions  int64
	// The rest describe the whole store, history included.
	Segments int
	Terms    int64
	Rows     int64
	Bytes    int64
}

// Stats counts what the snapshot holds, in time that grows with its versions.
func (s *Snapshot) Stats() (Stats, error) {
	var usage shard.Usage
	for _, view := range s.views {
		view.AddUsage(&usage)
	}
	stats := Stats{Segments: usage.Segments, Terms: usage.Terms, Rows: usage.Rows, Bytes: usage.Bytes}
	err := s.views[0].Histories(s.at.Epoch, func(versions []segment.Version) error {
		for len(versions) > 0 && versions[len(versions)-1].Time > s.at.Time {
			versions = versions[:len(versions)-1]
		}
		stats.Versions += int64(len(versions))
		if len(versions) > 0 && versions[len(versions)-1].Quads > 0 {
			stats.Documents++
			stats.Quads += versions[len(versions)-1].Quads
		}
		return nil
	})
	return stats, err
}
