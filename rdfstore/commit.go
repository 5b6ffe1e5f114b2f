package rdfstore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/store/commitlog"
	"github.com/lodestone/lodestone/internal/store/wire"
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
	b := newBatch()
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
