package rdfstore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/lodestone/lodestone/internal/commitlog"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore/internal/segment"
	"github.com/lodestone/lodestone/rdfstore/internal/wire"
)

// ErrUnknownContent is the error for a Content that has only a Digest, of
// something that its document has never said.
var ErrUnknownContent = errors.New("the document has never had that content")

// A Version is what a document said at one event time. Versions may be committed
// in any order; they take their place by Time, then Capture, then commit.
type Version struct {
	Document string
	Time     time.Time // kept to the microsecond
	// Capture and Run make a commit safe to repeat: a version that has the same
	// Document, Capture and Run as an earlier one is ignored, unless Capture is 0.
	Capture int64
	Run     int
	Content Content
}

// A Receipt says what a commit did.
type Receipt struct {
	Epoch    Epoch
	Versions []Outcome // parallel to the commit's
}

// An Outcome describes a version that is in the store.
type Outcome struct {
	// Changed reports whether it differs from the version before it in event time.
	Changed bool
	Quads   int64
}

// Commit adds versions, all or none. When it returns without an error they are
// durable, and any later Snapshot has them. After an error they may yet have
// been stored. Either way it uses up their contents.
func (s *Store) Commit(ctx context.Context, versions []Version) (Receipt, error) {
	defer func() {
		for _, v := range versions {
			v.Content.Discard()
		}
	}()
	end, err := s.beginWrite()
	if err != nil {
		return Receipt{}, err
	}
	defer end()
	if len(versions) == 0 {
		return Receipt{Epoch: s.Now().Epoch()}, nil
	}
	b := newBatch(s.Shards())
	documents := make([]string, len(versions))
	for i, v := range versions {
		documents[i] = v.Document
	}
	if err := s.Sync(ctx); err != nil {
		return Receipt{}, err
	}
	histories, err := s.Now().anyShard().Versions(patiently(ctx), documents)
	if err != nil {
		return Receipt{}, err
	}
	for i, v := range versions {
		if err := b.add(v, histories[i]); err != nil {
			return Receipt{}, fmt.Errorf("storing %s: %w", v.Document, err)
		}
	}
	for _, v := range versions { // from here on the record, or the abort, ends their attempts
		if v.Content.draft != nil {
			v.Content.draft.spent, v.Content.draft.held = true, nil
		}
	}

	_, err = s.log.Append(ctx, b.entries()...)
	var position uint64
	if err == nil {
		position, err = s.record(context.WithoutCancel(ctx), &b.record)
	}
	if err != nil {
		// In a cluster the record may be on its way still, so the attempts are left to Tend.
		if s.cluster == nil {
			_ = s.abort(context.WithoutCancel(ctx), slices.Collect(maps.Keys(b.record.Parts))...) // or else the next Open will
		}
		return Receipt{}, err
	}
	return s.receipt(ctx, position, documents, b.record.Versions)
}

// record appends a record and waits until the shards have applied it.
func (s *Store) record(ctx context.Context, record *wire.Record) (position uint64, err error) {
	record.Committed = time.Now().UnixMicro()
	data, err := record.Encode()
	if err != nil {
		return 0, err
	}
	if position, err = s.log.Append(ctx, commitlog.Entry{To: commitlog.Everyone, Data: data}); err != nil {
		return 0, err
	}
	return position, s.writer.await(ctx, position)
}

func (s *Store) abort(ctx context.Context, attempts ...wire.Attempt) error {
	record := &wire.Record{Parts: make(map[wire.Attempt][]int)}
	for _, attempt := range attempts {
		record.Parts[attempt] = nil
	}
	_, err := s.record(ctx, record)
	return err
}

func (s *Store) receipt(ctx context.Context, position uint64, documents []string, versions []wire.Version) (Receipt, error) {
	now := s.Now()
	histories, err := now.anyShard().Versions(patiently(ctx), documents)
	if err != nil {
		return Receipt{}, err
	}
	receipt := Receipt{Epoch: now.epoch, Versions: make([]Outcome, len(versions))}
	receipt.Epoch.Position = min(position, now.epoch.Position)
	for i, v := range versions {
		history := histories[i]
		at, before := len(history)-1, wire.Digest{}
		for ; at >= 0; at-- {
			if h := &history[at]; h.Capture == v.Capture && h.Run == v.Run && (v.Capture != 0 || h.Commit <= position && h.Time == v.Time && h.Digest == v.Digest) {
				break
			}
		}
		if at < 0 && v.Attempt != "" {
			return Receipt{}, fmt.Errorf("storing %s: the commit took so long that it was aborted", v.Document)
		}
		if at < 0 {
			return Receipt{}, fmt.Errorf("storing %s: %w", v.Document, ErrUnknownContent)
		}
		if at > 0 {
			before = history[at-1].Digest
		}
		receipt.Versions[i] = Outcome{Changed: history[at].Digest != before, Quads: history[at].Quads}
	}
	return receipt, nil
}

// A batch is a record and the parts that go before it. The contents that were
// held in memory share an attempt, and have a slot each.
type batch struct {
	record  wire.Record
	attempt wire.Attempt
	slots   int
	parts   [][]*wire.Part // by shard
	filled  []int          // the bytes in each shard's last part
	brought map[contentKey]wire.Version
}

type contentKey struct {
	document string
	digest   Digest
}

func newBatch(shards int) *batch {
	return &batch{
		record: wire.Record{Parts: make(map[wire.Attempt][]int)}, attempt: wire.NewAttempt(),
		parts: make([][]*wire.Part, shards), filled: make([]int, shards), brought: make(map[contentKey]wire.Version),
	}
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
	_, stored := withDigest(history, v.Content.Digest)
	key, draft := contentKey{v.Document, v.Content.Digest}, v.Content.draft
	if draft != nil && draft.attempt != "" && !draft.spent {
		b.record.Parts[draft.attempt] = draft.parts
	}
	switch first, brought := b.brought[key]; {
	case stored || v.Content.Digest == Digest{}:
	case brought:
		logged.Attempt, logged.Slot, logged.Quads = first.Attempt, first.Slot, first.Quads
	case draft == nil || draft.spent:
		return ErrUnknownContent
	case draft.attempt != "":
		logged.Attempt = draft.attempt
		b.brought[key] = logged
	default:
		logged.Attempt, logged.Slot = b.attempt, b.addHeld(draft)
		b.brought[key] = logged
	}
	b.record.Versions = append(b.record.Versions, logged)
	return nil
}

func (b *batch) addHeld(d *Draft) (slot int) {
	for shard, held := range d.held {
		for _, quads := range held {
			if len(b.parts[shard]) == 0 || b.filled[shard]+len(quads) > wire.PartSize {
				b.parts[shard] = append(b.parts[shard], &wire.Part{Attempt: b.attempt, Number: len(b.parts[shard])})
				b.filled[shard] = 0
			}
			part := b.parts[shard][len(b.parts[shard])-1]
			part.Sections = append(part.Sections, wire.Section{Slot: b.slots, Quads: quads})
			b.filled[shard] += len(quads)
		}
	}
	b.slots++
	return b.slots - 1
}

// entries returns the parts for the log, and counts them in the record.
func (b *batch) entries() (entries []commitlog.Entry) {
	counts := make([]int, len(b.parts))
	for shard, parts := range b.parts {
		counts[shard] = len(parts)
		for _, part := range parts {
			entries = append(entries, commitlog.Entry{To: commitlog.Address{Shard: shard, Of: len(b.parts)}, Data: part.Encode()})
		}
	}
	if len(entries) > 0 {
		b.record.Parts[b.attempt] = counts
	}
	return entries
}
