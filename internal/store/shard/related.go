package shard

import (
	"context"
	"math"
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/blockfile"
	"github.com/lodestone/lodestone/internal/store/segment"
	"github.com/lodestone/lodestone/internal/store/wire"
	"github.com/lodestone/lodestone/rdf"
)

// Related implements Reader.
func (s *Source) Related(_ context.Context, versions []wire.Version) (related map[string][]segment.Version, err error) {
	defer blockfile.Catch(&err, s)
	related = make(map[string][]segment.Version, len(versions))
	for document, own := range byDocument(versions) {
		if id := s.view.terms.Lookup(rdf.IRI(document)); id != index.None {
			related[document] = relatedVersions(s.view.segments, id, s.at.Epoch, own)
		}
	}
	return related, nil
}

func byDocument(versions []wire.Version) map[string][]*wire.Version {
	groups := make(map[string][]*wire.Version, len(versions))
	for i := range versions {
		groups[versions[i].Document] = append(groups[versions[i].Document], &versions[i])
	}
	return groups
}

// A delivery tells a version from the others of its document: by capture and run, or else by its time.
type delivery struct {
	capture, time int64
	run           uint32
}

func deliveryOf(capture int64, run uint32, time int64) delivery {
	if capture != 0 {
		time = 0
	}
	return delivery{capture, time, run}
}

func (d delivery) lowByte() byte { return byte(d.capture + d.time) }

// relatedVersions returns what Reader.Related does for one document, up to an epoch.
func relatedVersions(segments []segment.Current, document index.ID, epoch uint64, asked []*wire.Version) (related []segment.Version) {
	digests, deliveries := make(map[wire.Digest]bool), make(map[delivery]bool)
	var mayHaveDigest, mayHaveDelivery [256]bool // by one byte, which spares most versions the maps
	for _, v := range asked {
		d := deliveryOf(v.Capture, v.Run, v.Time)
		digests[v.Digest], deliveries[d], mayHaveDigest[v.Digest[0]], mayHaveDelivery[d.lowByte()] = true, true, true, true
	}
	var lastCommitted, highest segment.Version
	for _, s := range segments {
		for i := s.VersionsUpTo(document, math.MaxInt64) - 1; i >= 0; i-- {
			v := s.Version(i)
			if v.Document != document {
				break
			}
			if v.Commit > epoch {
				continue
			}
			if d := deliveryOf(v.Capture, v.Run, v.Time); mayHaveDelivery[d.lowByte()] && deliveries[d] {
				related = append(related, v, versionBefore(segments, v, epoch))
			}
			if mayHaveDigest[v.Digest[0]] && digests[v.Digest] {
				related, digests[v.Digest] = append(related, v), false
			}
			if v.Commit > lastCommitted.Commit {
				lastCommitted = v
			}
			if v.Content > highest.Content {
				highest = v
			}
		}
	}
	if lastCommitted.Document == index.None && len(related) == 0 {
		return nil
	}
	last, _ := versionAt(segments, document, AtEpoch(epoch))
	related = slices.DeleteFunc(append(related, lastCommitted, highest, last), func(v segment.Version) bool { return v.Document == index.None })
	slices.SortFunc(related, segment.CompareVersions)
	return slices.Compact(related)
}

// versionBefore returns the version that comes just before another of its document, or the zero Version.
func versionBefore(segments []segment.Current, next segment.Version, epoch uint64) (before segment.Version) {
	for _, s := range segments {
		for i := s.VersionsUpTo(next.Document, next.Time) - 1; i >= 0; i-- {
			v := s.Version(i)
			if v.Document != next.Document || segment.CompareVersions(v, before) <= 0 {
				break
			}
			if v.Commit <= epoch && segment.CompareVersions(v, next) < 0 {
				before = v
			}
		}
	}
	return before
}
