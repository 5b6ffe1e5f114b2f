package writer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/store/remote"
	"github.com/lodestone/lodestone/internal/store/segment"
	"github.com/lodestone/lodestone/internal/store/snapshot"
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
	// UnchangedSince, unless it is zero, has the version refused if the document
	// has gained another since that epoch, from whichever process.
	UnchangedSince snapshot.Epoch
}

// A Receipt says what a commit did.
type Receipt struct {
	Epoch    snapshot.Epoch
	Versions []Outcome // parallel to the commit's
}

// An Outcome says what a commit did with a version.
type Outcome struct {
	// Changed reports whether it differs from the version before it in event time.
	Changed bool
	Quads   int64
	// Refused is set if the version was not stored, because of its UnchangedSince.
	Refused bool
}

// Commit adds versions, all or none, and uses up their contents.
func (w *Writer) Commit(ctx context.Context, versions []Version) (Receipt, error) {
	defer func() {
		for _, v := range versions {
			v.Content.Discard()
		}
	}()
	end, err := w.begin()
	if err != nil {
		return Receipt{}, err
	}
	defer end()
	if len(versions) == 0 {
		return Receipt{Epoch: w.store.Now().Epoch()}, nil
	}
	b := newBatch()
	asked := make([]wire.Version, len(versions))
	for i, v := range versions {
		asked[i] = wire.Version{Document: v.Document, Digest: wire.Digest(v.Content.Digest)}
	}
	if err := w.store.Sync(ctx); err != nil {
		return Receipt{}, err
	}
	histories, err := snapshot.AnyReader(w.store.Now()).Related(remote.ForWriter(ctx), asked)
	if err != nil {
		return Receipt{}, err
	}
	for _, v := range versions {
		if d := v.Content.draft; d != nil && d.attempt != "" && !d.ended && d.restarts != w.restarts.Load() {
			return Receipt{}, fmt.Errorf("storing %s: the store had to start again while it was being read", v.Document)
		}
		if err := b.add(v, histories[v.Document]); err != nil {
			return Receipt{}, fmt.Errorf("storing %s: %w", v.Document, err)
		}
	}
	for _, v := range versions { // from here on the record, or the abort, ends their attempts
		if v.Content.draft != nil {
			v.Content.draft.ended, v.Content.draft.held = true, nil
		}
	}

	_, err = w.store.Log().Append(ctx, b.entries()...)
	var position uint64
	if err == nil {
		position, err = w.store.Record(context.WithoutCancel(ctx), &b.record)
	}
	if err != nil {
		w.store.Abandon(context.WithoutCancel(ctx), slices.Collect(maps.Keys(b.record.Parts)))
		return Receipt{}, err
	}
	return w.receipt(ctx, position, b.record.Versions)
}

// receipt reads back what the record at a position did with its versions.
func (w *Writer) receipt(ctx context.Context, position uint64, versions []wire.Version) (Receipt, error) {
	now := w.store.Now()
	histories, err := snapshot.AnyReader(now).Related(remote.ForWriter(ctx), versions)
	if err != nil {
		return Receipt{}, err
	}
	receipt := Receipt{Epoch: now.Epoch(), Versions: make([]Outcome, len(versions))}
	receipt.Epoch.Position = min(position, now.Epoch().Position)
	for i, v := range versions {
		history := histories[v.Document]
		at, before := len(history)-1, wire.Digest{}
		for ; at >= 0; at-- {
			if h := &history[at]; h.Capture == v.Capture && h.Run == v.Run && (v.Capture != 0 || h.Commit <= position && h.Time == v.Time && h.Digest == v.Digest) {
				break
			}
		}
		if at < 0 && v.UnchangedSince != nil && slices.ContainsFunc(history, func(h segment.Version) bool { return h.Commit > *v.UnchangedSince }) {
			receipt.Versions[i].Refused = true
			continue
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
