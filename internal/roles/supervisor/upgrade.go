package supervisor

import (
	"fmt"
	"slices"
	"time"
)

const (
	// A new worker is healthy once it has been at work for trialTime. It has startTime to get there.
	trialTime = 3 * time.Second
	startTime = 30 * time.Second
)

// A rollout is this machine's part in a rolling upgrade. Each new worker starts
// beside the one that it replaces, which drains only once the new one is healthy.
type rollout struct {
	*pool
	id        int64
	newBinary string
	old       []*process // not yet being replaced
	swaps     []swap
	proven    bool // a worker of the new binary has been healthy

	finished bool
	failure  string
}

// A swap is a new worker and the one that it replaces. If there is none, it only tries the binary.
type swap struct{ fresh, old *process }

func (p *pool) beginRollout(id int64) *rollout {
	r := &rollout{pool: p, id: id}
	p.log.Info("upgrading", "upgrade", id)
	var err error
	if r.newBinary, err = p.copyBinary(); err != nil {
		r.stop(err.Error())
		return r
	}
	r.old = p.serving()
	return r
}

// slotsNeeded returns how many upgrade slots the rollout could use, those in use included.
func (r *rollout) slotsNeeded() int {
	if r.finished {
		return 0
	}
	return max(1, len(r.swaps)+len(r.old))
}

// advance moves the swaps on, and starts as many more as slots allows.
func (r *rollout) advance(slots int) {
	for _, s := range r.swaps {
		if !r.finished {
			r.checkSwap(s)
		}
	}
	if r.finished {
		return
	}
	r.swaps = slices.DeleteFunc(r.swaps, func(s swap) bool { return !s.fresh.onTrial && (s.old == nil || s.old.ended()) })
	r.old = slices.DeleteFunc(r.old, func(w *process) bool { return w.ended() || w.draining() })
	for len(r.swaps) < slots && (len(r.old) > 0 || !r.proven && len(r.swaps) == 0) {
		fresh, err := r.start(r.newBinary)
		if err != nil {
			r.stop(err.Error())
			return
		}
		fresh.onTrial = true
		s := swap{fresh: fresh}
		if len(r.old) > 0 {
			s.old, r.old = r.old[0], r.old[1:]
		}
		r.swaps = append(r.swaps, s)
	}
	r.finished = r.proven && len(r.swaps)+len(r.old) == 0
	if r.finished {
		r.log.Info("upgraded", "upgrade", r.id)
	}
}

func (r *rollout) checkSwap(s swap) {
	switch fresh := s.fresh; {
	case !fresh.onTrial:
	case fresh.ended():
		r.stop(fmt.Sprintf("a new worker ended before it was healthy: %v", fresh.exitCause()))
	case fresh.readyFor() >= trialTime:
		fresh.onTrial = false
		if s.old != nil {
			s.old.drain()
		}
		if !r.proven {
			// Workers that were started meanwhile, in place of dead ones, are old too.
			for _, w := range r.serving() {
				if w.binary != r.newBinary && !slices.Contains(r.old, w) && !slices.ContainsFunc(r.swaps, func(s swap) bool { return s.old == w }) {
					r.old = append(r.old, w)
				}
			}
		}
		r.proven, r.binary = true, r.newBinary
	case fresh.readyFor() == 0 && time.Since(fresh.started) > startTime:
		fresh.kill("it was not ready within %v", startTime)
	}
}

// stop ends the rollout where it is. The workers that it has replaced stay replaced.
func (r *rollout) stop(failure string) {
	r.log.Error("the upgrade is stopped", "upgrade", r.id, "cause", failure)
	r.finished, r.failure = true, failure
	for _, s := range r.swaps {
		if s.fresh.onTrial {
			s.fresh.drain()
		}
	}
}
