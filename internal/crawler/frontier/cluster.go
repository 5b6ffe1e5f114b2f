package frontier

import (
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

// A Membership is a worker's place in a cluster, as crawler.Worker.Join describes it.
type Membership struct {
	Labels []string
	Joined func(id int64)
}

// A hostShare is a worker's part of a cluster's hosts. Each worker computes its own
// from the same counts, leases no more, and sheds what it holds beyond that.
type hostShare struct {
	quota    int
	shedding int // hosts that are on their way out
	// foreign holds the running jobs that this worker lacks the label for, and another has.
	foreign map[rowid.Job]bool
	// offers counts the live workers by label.
	offers map[string]int
	// yielded holds the hosts that were given up for such a job, and when.
	yielded map[rowid.Host]time.Time
	// counted holds the jobs that the quota is for, at the time countedAt. pause is how long to wait
	// before they are counted again, and before a search for free hosts that found too few is repeated.
	counted    []*Job
	countedAt  time.Time
	pause      time.Duration
	nextSearch time.Time
}

const (
	// To count the due hosts, or to search them for free ones, takes a scan of them all. Each worker
	// pauses this long for each host and each peer, so that the cluster's cost does not grow with either.
	pausePerHost = 5 * time.Microsecond
	// choreWorkers is how many workers, on average, look at each poll for what only one needs to find.
	choreWorkers = 4
)

// hasChores reports whether this worker, at this poll, is one of those that look for orphans and drained jobs.
func (f *Frontier) hasChores() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return rand.IntN(max(f.share.offers[""], 1)) < choreWorkers
}

func (f *Frontier) join(tx *catalog.Tx, now time.Time) (err error) {
	if err := resetFutureDueTimes(tx, now); err != nil {
		return err
	}
	f.ID, err = tx.Frontier.AddWorker(now)
	if err != nil || f.cfg.Cluster == nil {
		return err
	}
	return tx.Frontier.SetLabels(f.ID, f.cfg.Cluster.Labels)
}

// ownJobs leaves out the jobs that ask for a label that the worker lacks.
func (f *Frontier) ownJobs(rows []frontierdb.Job) []frontierdb.Job {
	if f.cfg.Cluster == nil {
		return rows
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.share.foreign = map[rowid.Job]bool{}
	return slices.DeleteFunc(rows, func(row frontierdb.Job) bool {
		label := row.Label()
		lacking := label != "" && !slices.Contains(f.cfg.Cluster.Labels, label)
		f.share.foreign[row.ID] = lacking && f.share.offers[label] > 0
		return lacking
	})
}

// updateShare sets the quota to an even part of each job's hosts, and learns what the other workers have spent.
func (f *Frontier) updateShare(jobs []*Job) error {
	if f.cfg.Cluster == nil {
		return nil
	}
	now := time.Now()
	offers, err := f.catalog.Frontier.WorkersByLabel(f.Ctx, now.Add(-f.cfg.LeaseTerm/2))
	if err != nil {
		return err
	}
	f.batches.workers.Store(int64(offers[""]))
	for _, j := range jobs {
		if err := j.ledger.catchUp(f.Ctx, accountKey{kind: "job"}, 0); err != nil {
			return err
		}
	}
	s := &f.share // only the coordinator changes what is read here
	sameJobs := len(jobs) == len(s.counted) && !slices.ContainsFunc(s.counted, func(j *Job) bool { return f.job(j.Row.ID) != j })
	isSame := sameJobs && maps.Equal(offers, s.offers)
	if isSame && now.Sub(s.countedAt) < s.pause {
		return nil
	}
	quota, pause := 0, time.Duration(0)
	for _, j := range jobs {
		peers := max(offers[j.Row.Label()], 1)
		hosts, err := f.catalog.Frontier.DueHosts(f.Ctx, j.Row.ID, now, peers*f.cfg.Hosts)
		if err != nil {
			return err
		}
		quota, pause = quota+hosts/peers+1, pause+time.Duration(hosts*(peers-1))*pausePerHost
	}
	s.counted, s.countedAt, s.pause = jobs, now, min(pause, 2*time.Minute)
	if !isSame {
		s.nextSearch = now
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.share.quota, f.share.offers = min(max(quota, 1), f.cfg.Hosts), offers
	if offers[""] <= 1 {
		f.share.quota = f.cfg.Hosts
	}
	return nil
}

// shouldYield reports whether a host, leased at start, should now be left to another worker.
func (h *host) shouldYield(start time.Time) bool {
	f := h.frontier
	if f.cfg.Cluster == nil {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if h.wantedElsewhere && time.Since(start) > hostTurn {
		if f.share.yielded == nil {
			f.share.yielded = map[rowid.Host]time.Time{}
		}
		f.share.yielded[h.lease.Host] = time.Now()
		return true
	}
	// The slack keeps hosts from moving each time that the counts change by a few.
	h.shed = len(f.hosts)-f.share.shedding > f.share.quota+f.share.quota/16
	if h.shed {
		f.share.shedding++
	}
	return h.shed
}

func (f *Frontier) anyForeign(jobs []rowid.Job) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.ContainsFunc(jobs, func(id rowid.Job) bool { return f.share.foreign[id] })
}

// withoutYielded leaves out the hosts that other workers have not yet had the time to take.
func (f *Frontier) withoutYielded(hosts []rowid.Host) []rowid.Host {
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.DeleteFunc(f.share.yielded, func(_ rowid.Host, when time.Time) bool { return time.Since(when) > 4*pollInterval })
	return slices.DeleteFunc(hosts, func(id rowid.Host) bool { return !f.share.yielded[id].IsZero() })
}
