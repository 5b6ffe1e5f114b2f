package shard

import (
	"context"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/blockfile"
	"github.com/lodestone/lodestone/internal/store/segment"
	"github.com/lodestone/lodestone/internal/store/table"
	"github.com/lodestone/lodestone/internal/store/wire"
	"github.com/lodestone/lodestone/rdf"
)

// An Import is what a shard is built from: the shards of another division, at one epoch.
type Import struct {
	Shards []Reader
	Epoch  uint64
	// Position is where in the log the new shard goes on from. No attempt that
	// began before it may end after Epoch.
	Position uint64
	Aborted  []wire.Attempt
}

// Import fills an empty shard with its share of all versions and rows. Contents
// keep their numbers and versions their epochs, so every answer stays what it was.
// A crash before it returns leaves the shard empty.
func (s *Shard) Import(ctx context.Context, from Import) (err error) {
	defer blockfile.Catch(&err, s)
	m := &importer{Shard: s, documents: make(map[index.ID]contents), numbers: make(map[segment.Span]index.ID)}
	err = from.Shards[0].Histories(ctx, func(document string, versions []segment.Version) error {
		return m.addVersions(s.terms.Add(rdf.IRI(document)), versions)
	})
	for i := 0; err == nil && i < len(from.Shards); i++ {
		if !s.place.Overlaps(Place{i, len(from.Shards)}) {
			continue
		}
		document, id := "", index.None
		err = from.Shards[i].Facts(ctx, rdf.Quad{}, func(f Fact) error {
			if !s.place.holds(f.Quad.Subject) {
				return nil
			}
			if f.Document != document {
				document, id = f.Document, s.terms.Lookup(rdf.IRI(f.Document))
			}
			return m.addFact(id, &f)
		})
	}
	if err == nil {
		err = m.flush()
	}
	if err != nil {
		return err
	}
	s.position, s.epoch, s.aborted, s.dirty = from.Position, from.Epoch, from.Aborted, true
	return s.Checkpoint()
}

type importer struct {
	*Shard
	documents map[index.ID]contents
	versions  []segment.Version
	rows      []table.Row
	spans     []segment.Span
	numbers   map[segment.Span]index.ID
}

// contents holds two of a document's content numbers: the one that the present shows, and the highest.
type contents struct{ current, highest segment.Content }

func (m *importer) addVersions(document index.ID, versions []segment.Version) error {
	for _, v := range versions {
		v.Document = document
		m.versions = append(m.versions, v)
		m.documents[document] = contents{v.Content, max(v.Content, m.documents[document].highest)}
	}
	return m.flushIfFull()
}

func (m *importer) addFact(document index.ID, f *Fact) error {
	highest := m.documents[document].highest // the source may have later ones
	if f.Runs[0].First > highest {
		return nil
	}
	row := table.Row{m.terms.Add(f.Quad.Subject), m.terms.Add(f.Quad.Predicate), m.terms.Add(f.Quad.Object)}
	graph := m.terms.Add(f.Quad.Graph)
	for _, run := range f.Runs {
		if run.First > highest {
			break
		}
		span := segment.Span{Document: document, Graph: graph, First: run.First, Last: min(run.Last, highest)}
		number, known := m.numbers[span]
		if !known {
			number = index.ID(len(m.spans))
			m.numbers[span], m.spans = number, append(m.spans, span)
		}
		row[segment.SpanColumn] = number
		m.rows = append(m.rows, row)
	}
	return m.flushIfFull()
}

func (m *importer) flushIfFull() error {
	const maxRows, maxTermBytes = 2 << 20, 128 << 20
	if len(m.rows)+len(m.versions) < maxRows && m.terms.MemoryBytes() < maxTermBytes {
		return nil
	}
	return m.flush()
}

func (m *importer) flush() error {
	if len(m.rows)+len(m.versions) == 0 {
		return nil
	}
	var hidden []index.ID
	for i, span := range m.spans {
		if !span.Holds(m.documents[span.Document].current) {
			hidden = append(hidden, index.ID(i))
		}
	}
	built, err := segment.Build(m.newFile(segmentSuffix), m.rows, m.scratchFor(len(m.rows)), m.spans, m.versions)
	if err != nil {
		return err
	}
	m.segments = append(m.segments, segment.Current{Segment: built}.Flip(hidden))
	m.rows, m.spans, m.versions = m.rows[:0], m.spans[:0], m.versions[:0]
	clear(m.numbers)
	return m.terms.Flush(m.newFile(dictionarySuffix))
}

// Aborted returns the attempts whose records are to be ignored.
func (s *Shard) Aborted() []wire.Attempt { return s.aborted }
