package watch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/watchdb"
	"github.com/lodestone/lodestone/internal/service/watch/push"
	"github.com/lodestone/lodestone/internal/service/watch/watermark"
)

// A runner is what the scheduler knows of a watch.
type runner struct {
	*watch
	cachedState
	ctx    context.Context // ends with the watch
	cancel context.CancelFunc
	wake   chan struct{} // its Sender's, if it has one

	progress      watchdb.Progress // as of its last turn
	savedPosition uint64
	readableUpTo  uint64
	mark          mark
	// completeBefore is the event time before which its windows will derive nothing more, but for corrections.
	completeBefore time.Time

	busy              bool
	lastTurn, retryAt time.Time
	retryWait         time.Duration
}

// upToDatePosition returns the position up to which a watch's graph is up to date.
func (r *runner) upToDatePosition() uint64 {
	if r.progress.Phase == phaseInitial {
		return r.progress.Position - 1
	}
	return r.progress.Position
}

// clearReachedMark lets go of a mark that has been reached.
func (r *runner) clearReachedMark() {
	if r.progress.Position >= r.mark.position {
		r.completeBefore, r.mark = watermark.Earlier(r.mark.watermark, r.progress.Due), mark{}
	}
}

// load takes in the watches that were added, and drops those that were removed.
func (s *scheduler) load() error {
	revision, err := s.archive.Catalog.Watches.WatchRevision(s.ctx)
	if err != nil || revision == s.revision {
		return err
	}
	rows, err := s.archive.Catalog.Watches.Watches(s.ctx)
	if err != nil {
		return err
	}
	p, err := newPlan(rows)
	if err != nil {
		return err
	}
	if s.runners == nil {
		s.runners = map[watchdb.WatchID]*runner{}
	}
	var order []*runner
	for _, w := range p.order {
		if s.runners[w.row.ID] == nil {
			if err := s.start(w); errors.Is(err, catalog.ErrNotFound) {
				return s.load() // it was removed meanwhile
			} else if err != nil {
				return err
			}
		}
		order = append(order, s.runners[w.row.ID])
	}
	for id, r := range s.runners {
		r.watch = p.byID[id]
		if r.removed() {
			r.cancel()
			delete(s.runners, id)
		}
	}
	s.revision, s.order = revision, order
	return nil
}

func (s *scheduler) start(w *watch) error {
	p, err := s.archive.Catalog.Watches.Progress(s.ctx, w.row.ID)
	if err != nil {
		return err
	}
	if p.Generation != s.archive.Store.Now().Epoch().Generation {
		if p, err = s.rewind(w, p); err != nil {
			return err
		}
	}
	receiver, err := s.receiver(w)
	if err != nil {
		return fmt.Errorf("watch %s: %w", w.Name, err)
	}
	r := &runner{watch: w, progress: p, savedPosition: p.Position}
	r.ctx, r.cancel = context.WithCancel(s.ctx)
	s.runners[w.row.ID] = r
	if receiver != nil {
		r.wake = make(chan struct{}, 1)
		prefix := fmt.Sprintf("%s_%d_", s.archive.Store.ID(), w.row.ID)
		sender := push.Sender{Catalog: s.archive.Catalog, Watch: w.row.ID, Receiver: receiver, IDPrefix: prefix, Wake: r.wake}
		s.running.Go(func() { sender.Run(r.ctx) })
	}
	return nil
}

// rewind fits a watch to a store that was restored from a backup, whose catalog
// may be a little ahead of it. A derived graph is then derived afresh.
func (s *scheduler) rewind(w *watch, old watchdb.Progress) (watchdb.Progress, error) {
	p, now := old, s.archive.Store.Now().Epoch()
	p.Generation, p.Position = now.Generation, min(p.Position, now.Position)
	if w.derivesAtOnce() {
		p.Phase = phaseNoGraphYet
	}
	return p, s.archive.Catalog.Update(s.ctx, func(tx *catalog.Tx) error {
		return errors.Join(tx.Watches.Advance(old, p, nil), tx.Watches.Rewind(w.row.ID, p.Position))
	})
}

// receiver returns who is sent a watch's events, or nil.
func (s *scheduler) receiver(w *watch) (push.Receiver, error) {
	if w.Subject != "" {
		return &push.Subject{Name: w.Subject, Conn: s.opts.NATS, Shorten: withoutRows}, nil
	}
	var a secrets
	if err := json.Unmarshal([]byte(w.row.Access), &a); err != nil || a.Webhook == "" {
		return nil, err
	}
	transport, err := s.opts.Network.Transport(a.Network)
	return push.Webhook{URL: a.Webhook, Secret: a.Secret, Transport: transport}, err
}
