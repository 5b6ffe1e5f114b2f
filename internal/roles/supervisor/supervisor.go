// Package supervisor runs the workers of one machine: as many as the controller
// wants, each within its memory, the dead restarted, and the old replaced in an upgrade.
package supervisor

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/lodestone/lodestone/internal/archive/catalog/memberdb"
	"github.com/lodestone/lodestone/internal/roles/cluster"
)

// Config says which workers to run.
type Config struct {
	// WorkerConfig are given to each worker, with a name and a folder of its own.
	cluster.WorkerConfig
	// Binary is the installed program, which is run with the argument "worker".
	Binary                 string
	MinWorkers, MaxWorkers int
	// Memory, if not 0, is each worker's cap in bytes.
	Memory int64
}

const (
	watchInterval = 200 * time.Millisecond
	syncInterval  = 500 * time.Millisecond
)

type supervisor struct {
	pool
	member *cluster.Member

	wanted     int
	unreleased []*process
	rollout    *rollout // the latest; nil before the first
	// installed is the last upgrade from before this process, which started with what that installed.
	installed int64

	unhealthy        atomic.Pointer[error]
	running, desired prometheus.Gauge
}

// Run supervises workers until ctx ends, and then drains them.
func Run(ctx context.Context, config Config, listener net.Listener) error {
	m, err := cluster.Join(ctx, config.Config, cluster.Identity{Role: memberdb.RoleCrawler, Address: listener.Addr().String(), Labels: config.Labels})
	if err != nil {
		return err
	}
	defer m.Leave()
	s := &supervisor{member: m, wanted: config.MinWorkers, pool: pool{Config: config, log: m.Log, wake: make(chan struct{}, 1)}}
	s.onExit = func(w *process) { s.unreleased = append(s.unreleased, w) }
	if s.dir, err = os.MkdirTemp(config.TempDir, "lodestone-crawler-"); err != nil {
		return err
	}
	defer os.RemoveAll(s.dir)
	if err := s.prepare(ctx); err != nil {
		return err
	}
	defer s.monitor().Serve(listener, s.health)()
	m.SetState("supervising")
	s.supervise(ctx)
	m.SetState("draining")
	s.drain()
	return nil
}

// prepare finds the mistakes that would otherwise kill one worker after another.
func (s *supervisor) prepare(ctx context.Context) error {
	if _, err := s.member.OpenCaptures(ctx, s.dir); err != nil {
		return err
	}
	conn, err := s.member.DialNATS(ctx)
	if err != nil {
		return err
	}
	conn.Close()
	upgrade, err := s.member.Catalog.Members.LatestUpgrade(ctx, time.Now())
	if err != nil {
		return err
	}
	s.installed = upgrade.ID
	s.binary, err = s.copyBinary()
	return err
}

func (s *supervisor) monitor() *cluster.Monitor {
	m := cluster.NewMonitor()
	s.running = m.Add.NewGauge(prometheus.GaugeOpts{Name: "workers", Help: "Workers that are at work."})
	s.desired = m.Add.NewGauge(prometheus.GaugeOpts{Name: "workers_wanted", Help: "Workers that should be."})
	s.memory = m.Add.NewGauge(prometheus.GaugeOpts{Name: "workers_memory_bytes", Help: "The resident memory of all workers."})
	s.deaths = m.Add.NewCounter(prometheus.CounterOpts{Name: "worker_deaths_total", Help: "Workers that ended otherwise than by draining."})
	s.unhealthy.Store(&errNoWorker)
	return m
}

var errNoWorker = errors.New("no worker is at work")

func (s *supervisor) health(ctx context.Context) error {
	return errors.Join(*s.unhealthy.Load(), s.member.Catalog.Ping(ctx))
}

// supervise is the loop. The catalog is asked on another goroutine, so that workers are watched while it does not answer.
func (s *supervisor) supervise(ctx context.Context) {
	failures := cluster.ErrorLog{Log: s.log, What: "cannot learn what is wanted"}
	answers := make(chan instructions, 1)
	var asked time.Time
	var waiting bool
	for tick := time.Tick(watchInterval); ctx.Err() == nil; {
		s.reap()
		s.resize(s.wanted)
		s.measure()
		if !waiting && time.Since(asked) >= syncInterval {
			asked, waiting = time.Now(), true
			go func(r report) { answers <- syncWithCatalog(ctx, s.member, s.Config, r) }(s.report())
		}
		select {
		case <-ctx.Done():
		case <-s.wake:
		case <-tick:
			s.enforceLimits()
		case a := <-answers:
			waiting, s.unreleased = false, s.unreleased[a.released:]
			failures.Record(a.err)
			if a.err == nil {
				s.apply(a)
			}
		}
	}
}

func (s *supervisor) report() report {
	r := report{dead: slices.Clone(s.unreleased), finished: s.installed}
	if s.rollout != nil && s.rollout.finished {
		s.installed = s.rollout.id
		r.finished, r.failure = s.rollout.id, s.rollout.failure
	} else if s.rollout != nil {
		r.upgradeSlots = s.rollout.slotsNeeded()
	}
	return r
}

func (s *supervisor) apply(a instructions) {
	s.wanted = min(max(a.wanted, s.MinWorkers), s.MaxWorkers)
	switch r := s.rollout; {
	case r == nil || r.finished:
		if a.upgrade.ID > s.installed && (r == nil || a.upgrade.ID > r.id) && a.upgrade.Failure == "" {
			s.rollout = s.beginRollout(a.upgrade.ID)
		}
	case a.upgrade.ID != r.id || a.upgrade.Failure != "":
		r.stop("it has failed on another machine")
	default:
		r.advance(a.upgradeSlots)
	}
}

func (s *supervisor) measure() {
	ready := len(slices.DeleteFunc(s.serving(), func(w *process) bool { return w.readyFor() == 0 }))
	s.running.Set(float64(ready))
	s.desired.Set(float64(s.wanted))
	var err error
	if ready == 0 && s.wanted > 0 {
		err = errNoWorker
	}
	s.unhealthy.Store(&err)
}

func (s *supervisor) drain() {
	s.unhealthy.Store(new(errors.New("the crawler is draining")))
	for _, w := range s.processes {
		w.drain()
	}
	for tick := time.Tick(watchInterval); len(s.processes) > 0; s.reap() {
		select {
		case <-s.wake:
		case <-tick:
			s.enforceLimits()
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	for _, w := range s.unreleased {
		_ = releaseLeases(ctx, s.member.Catalog, w) // otherwise its leases run out
	}
}
