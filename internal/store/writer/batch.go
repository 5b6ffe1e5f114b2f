package writer

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/lodestone/lodestone/internal/store/commitlog"
	"github.com/lodestone/lodestone/internal/store/segment"
	"github.com/lodestone/lodestone/internal/store/snapshot"
	"github.com/lodestone/lodestone/internal/store/wire"
	"github.com/lodestone/lodestone/rdf"
)

// A batch is a record and the parts that go before it.
type batch struct {
	record wire.Record
	shared map[int]*sharedAttempt      // by number of shards, of which there are two just after a Switch
	added  map[contentKey]wire.Version // the new contents, each with the version that brings it
}

// A sharedAttempt carries the contents that were held in memory, each in a slot of its own.
type sharedAttempt struct {
	attempt wire.Attempt
	slots   int
	parts   [][]*wire.Part // by shard
	filled  []int          // the bytes in each shard's last part
}

type contentKey struct {
	document string
	digest   snapshot.Digest
}

func newBatch() *batch {
	return &batch{record: wire.Record{Parts: make(map[wire.Attempt][]int)}, shared: make(map[int]*sharedAttempt), added: make(map[contentKey]wire.Version)}
}

func (b *batch) sharedFor(shards int) *sharedAttempt {
	if b.shared[shards] == nil {
		b.shared[shards] = &sharedAttempt{attempt: wire.NewAttempt(), parts: make([][]*wire.Part, shards), filled: make([]int, shards)}
	}
	return b.shared[shards]
}

func checkVersion(v Version) error {
	switch draft := v.Content.draft; {
	case !rdf.IsAbsolute(v.Document) || !utf8.ValidString(v.Document):
		return errors.New("a document's name must be an absolute IRI")
	case v.Time.IsZero() || v.Time.Year() < 0 || v.Time.Year() > 9999:
		return errors.New("a version needs an event time, in the years 0 to 9999")
	case v.Run < 0 || v.Run > math.MaxInt32:
		return fmt.Errorf("%d is not the number of a run", v.Run)
	case draft != nil && draft.document != v.Document:
		return fmt.Errorf("the content was drafted for %s", draft.document)
	}
	return nil
}

func (b *batch) add(v Version, history []segment.Version) error {
	if err := checkVersion(v); err != nil {
		return err
	}
	logged := wire.Version{
		Document: v.Document, Time: v.Time.UnixMicro(), Capture: v.Capture, Run: uint32(v.Run),
		Digest: wire.Digest(v.Content.Digest), Quads: v.Content.Quads,
	}
	if v.UnchangedSince != (snapshot.Epoch{}) {
		logged.UnchangedSince = &v.UnchangedSince.Position
	}
	_, stored := withDigest(history, v.Content.Digest)
	key, draft := contentKey{v.Document, v.Content.Digest}, v.Content.draft
	if draft != nil && draft.attempt != "" && !draft.ended {
		b.record.Parts[draft.attempt] = draft.parts
	}
	switch first, added := b.added[key]; {
	case stored || v.Content.Digest == snapshot.Digest{}:
	case added:
		logged.Attempt, logged.Slot, logged.Quads = first.Attempt, first.Slot, first.Quads
	case draft == nil || draft.ended:
		return ErrUnknownContent
	case draft.attempt != "":
		logged.Attempt = draft.attempt
		b.added[key] = logged
	default:
		l := b.sharedFor(len(draft.held))
		logged.Attempt, logged.Slot = l.attempt, l.add(draft)
		b.added[key] = logged
	}
	b.record.Versions = append(b.record.Versions, logged)
	return nil
}

func (l *sharedAttempt) add(d *Draft) (slot int) {
	for shard, held := range d.held {
		for _, quads := range held {
			if len(l.parts[shard]) == 0 || l.filled[shard]+len(quads) > wire.PartSize {
				l.parts[shard] = append(l.parts[shard], &wire.Part{Attempt: l.attempt, Number: len(l.parts[shard])})
				l.filled[shard] = 0
			}
			part := l.parts[shard][len(l.parts[shard])-1]
			part.Sections = append(part.Sections, wire.Section{Slot: l.slots, Quads: quads})
			l.filled[shard] += len(quads)
		}
	}
	l.slots++
	return l.slots - 1
}

// entries returns the parts for the log, and counts them in the record.
func (b *batch) entries() (entries []commitlog.Entry) {
	for shards, l := range b.shared {
		counts := make([]int, shards)
		for shard, parts := range l.parts {
			counts[shard] = len(parts)
			for _, part := range parts {
				entries = append(entries, commitlog.Entry{To: commitlog.Address{Shard: shard, Of: shards}, Data: part.Encode()})
			}
		}
		b.record.Parts[l.attempt] = counts
	}
	return entries
}

func withDigest(versions []segment.Version, digest snapshot.Digest) (segment.Version, bool) {
	if i := slices.IndexFunc(versions, func(v segment.Version) bool { return v.Digest == digest }); i >= 0 {
		return versions[i], true
	}
	return segment.Version{}, false
}
