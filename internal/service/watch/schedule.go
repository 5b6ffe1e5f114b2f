package watch

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/watchdb"
	"github.com/lodestone/lodestone/internal/service/watch/watermark"
	"github.com/lodestone/lodestone/rdfstore"
)

const (
	// saveInterval is how long a position that was only passed by may go unsaved.
	saveInterval = 2 * time.Second
	// keptAnswers is the memory for answers between turns, over all watches.
	keptAnswers           = 256 << 20
	firstRetry, lastRetry = time.Second, 10 * time.Minute
)

// A scheduler decides which watch takes a turn. It belongs to the goroutine of Engine.Run.
type scheduler struct {
	*Engine
	ctx      context.Context
	running  sync.WaitGroup
	ended    chan *turn
	busy     int
	settling bool // someone waits for all work to be done
	commits  commitCache

	revision int64
	runners  map[watchdb.WatchID]*runner
	order    []*runner // each after those whose graphs it reads

	now                   rdfstore.Epoch
	lastCommitAt, savedAt time.Time // when now last changed, and positions were last saved
}

func newScheduler(ctx context.Context, e *Engine) *scheduler {
	return &scheduler{Engine: e, ctx: ctx, ended: make(chan *turn, max(4, runtime.GOMAXPROCS(0)))}
}

// round starts the turns that can be taken, and reports whether all is done.
func (s *scheduler) round(settling bool) (idle bool, err error) {
	if err := s.load(); err != nil || len(s.order) == 0 {
		return s.busy == 0, err
	}
	s.settling = settling
	// The watermark is read first, so that the store then has all that it vouches for.
	var marks watermark.Marks
	windowed := 0
	for _, r := range s.order {
		if r.windowed() {
			windowed++
		}
	}
	if windowed > 0 {
		marks, err = watermark.Read(s.ctx, s.archive.Catalog, time.Now())
		if err = cmp.Or(err, s.archive.Store.Sync(s.ctx)); err != nil {
			return false, err
		}
	}
	clock := time.Now()
	if now := s.archive.Store.Now().Epoch(); now != s.now {
		s.now, s.lastCommitAt = now, clock
	}
	// A windowed watch may read the graph of one that is later in the order, so learning
	// how far that graph is complete takes further passes.
	for range min(windowed, 2) {
		s.dispatch(marks, clock)
	}
	s.dispatch(marks, clock)
	passed := s.now.Position
	for _, r := range s.order {
		passed = min(passed, r.progress.Position)
	}
	s.commits.trim(passed)
	if settling || clock.Sub(s.lastCommitAt) >= tickInterval/2 || clock.Sub(s.savedAt) >= saveInterval {
		s.savedAt, err = clock, s.savePositions(s.ctx)
	}
	return s.busy == 0, err
}

// dispatch gives turns to the watches that have work, those that have waited longest first.
func (s *scheduler) dispatch(marks watermark.Marks, clock time.Time) {
	var ready []*runner
	for _, r := range s.order {
		if !r.busy && !clock.Before(r.retryAt) && s.hasWork(r, marks) {
			ready = append(ready, r)
		}
	}
	slices.SortStableFunc(ready, func(a, b *runner) int { return a.lastTurn.Compare(b.lastTurn) })
	for _, r := range ready[:min(len(ready), cap(s.ended)-s.busy)] {
		t := &turn{
			reader: reader{r.watch, s.archive, r.ctx, s.opts.Memory}, cachedState: r.cachedState, commits: &s.commits,
			readableUpTo: r.readableUpTo, mark: r.mark, saved: r.progress, next: r.progress,
		}
		r.busy, r.lastTurn, r.cachedState = true, clock, cachedState{}
		s.busy++
		s.running.Go(func() {
			t.run()
			s.ended <- t
		})
	}
}

// hasWork reports whether a watch needs a turn. It moves it past commits that surely do not concern it.
func (s *scheduler) hasWork(r *runner, marks watermark.Marks) bool {
	p := &r.progress
	r.readableUpTo = s.now.Position
	for _, input := range r.inputs {
		if writer := s.runners[input.row.ID]; writer != nil && writer.derivesAtOnce() {
			r.readableUpTo = min(r.readableUpTo, writer.upToDatePosition())
		}
	}
	switch {
	case r.Health:
		s.noticeAnnouncements(r)
		return false
	case r.readableUpTo < p.Position:
		return false
	case r.readsLineage():
		return s.hasLineageWork(r)
	case r.windowed():
		return s.hasWindowWork(r, marks)
	case p.Phase != phaseRunning || !p.AsOf.IsZero() || p.Fault != "":
		return true
	case r.readableUpTo > p.Position && s.archive.Store.Unchanged(rdfstore.Epoch{Generation: p.Generation, Position: p.Position}, r.readSet):
		p.Position = r.readableUpTo
	}
	return r.readableUpTo > p.Position
}

func (s *scheduler) hasWindowWork(r *runner, marks watermark.Marks) bool {
	p := &r.progress
	if r.mark.watermark.IsZero() { // one that is held is kept until it is reached, or it might never be
		r.mark = mark{watermark: marks.Store, bound: marks.Store, position: s.now.Position, declared: marks.Declared()}
		for _, input := range r.upstream() {
			if writer := s.runners[input.row.ID]; writer.windowed() && writer.completeBefore.Before(r.mark.bound) {
				r.mark.bound = writer.completeBefore
			}
		}
	}
	if r.Trends {
		p.Position = r.readableUpTo
	}
	if p.Fault != "" || r.readableUpTo > p.Position || p.Position >= r.mark.position && (r.isDue(*p, r.mark.bound) || r.closesMore(*p, r.mark)) {
		return true
	}
	r.clearReachedMark()
	return false
}

// finish takes in what a turn has done.
func (s *scheduler) finish(t *turn) {
	s.busy--
	s.evaluations.Add(int64(t.evaluations))
	r := s.runners[t.row.ID]
	if r == nil {
		return
	}
	r.busy = false
	defer signal(r.wake)
	if t.err != nil {
		s.fail(r, t.err)
		return
	}
	r.progress, r.cachedState, r.retryWait = t.next, t.cachedState, 0
	if r.answer != nil && r.answer.bytes > keptAnswers/int64(len(s.order)) {
		r.answer = nil
	}
	r.clearReachedMark()
}

// fail puts a watch back to what the catalog has of it, says why, and tries again later.
func (s *scheduler) fail(r *runner, cause error) {
	r.retryWait = min(max(2*r.retryWait, firstRetry), lastRetry)
	r.retryAt, r.mark = time.Now().Add(r.retryWait), mark{}
	// If this fails too, the next turn's save is refused, and ends here again.
	_ = s.archive.Catalog.Update(s.ctx, func(tx *catalog.Tx) error {
		saved, err := tx.Watches.Progress(s.ctx, r.row.ID)
		if err != nil {
			return err
		}
		r.progress, r.savedPosition = saved, saved.Position
		r.progress.Fault = cause.Error()
		return tx.Watches.Advance(saved, r.progress, nil)
	})
}

// savePositions saves the positions that watches have only passed by, with one
// statement for each run of watches that are at the same.
func (s *scheduler) savePositions(ctx context.Context) error {
	if !slices.ContainsFunc(s.order, func(r *runner) bool { return r.progress.Position > r.savedPosition }) {
		return nil
	}
	all := slices.SortedFunc(slices.Values(s.order), func(a, b *runner) int { return cmp.Compare(a.row.ID, b.row.ID) })
	err := s.archive.Catalog.Update(ctx, func(tx *catalog.Tx) error {
		first := 0
		for i, r := range all {
			if i+1 == len(all) || all[i+1].progress.Position != r.progress.Position {
				if err := tx.Watches.SkipCommits(all[first].row.ID, r.row.ID, r.progress.Position); err != nil {
					return err
				}
				first = i + 1
			}
		}
		return nil
	})
	for i := 0; err == nil && i < len(all); i++ {
		all[i].savedPosition = all[i].progress.Position
	}
	return err
}

func (s *scheduler) stop() error {
	for s.busy > 0 {
		s.finish(<-s.ended)
	}
	return s.savePositions(context.WithoutCancel(s.ctx))
}

func (s *scheduler) undelivered() (all []watchdb.Progress) {
	for _, r := range s.order {
		if r.wake != nil {
			all = append(all, r.progress)
		}
	}
	return all
}
