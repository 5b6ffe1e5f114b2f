package worker

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/store/commitlog"
	"github.com/lodestone/lodestone/rdfstore"
)

// A Membership is a worker's place in a cluster, as crawl.Worker.Join describes it.
type Membership struct {
	Labels []string
	Joined func(id int64)
}

// A portion is a worker's part of a cluster's hosts. Each worker works its own
// out from the same counts, leases no more, and sheds what it holds beyond that.
type portion struct {
	quota    int
	shedding int // hosts that are on their way out
	// foreign holds the running jobs that this worker lacks the label for, and another has.
	foreign map[rowid.Job]bool
	offers  map[string]int
	// yielded holds the hosts that were given up for such a job, and when.
	yielded map[rowid.Host]time.Time
}

func (s *session) join(tx *catalog.Tx, now time.Time) (err error) {
	if err := forgiveClock(tx, now); err != nil {
		return err
	}
	if s.id, err = tx.Frontier.AddWorker(now); err != nil || s.Cluster == nil {
		return err
	}
	return tx.Frontier.SetLabels(s.id, s.Cluster.Labels)
}

// ownJobs leaves out the jobs that ask for a label that the worker lacks.
func (s *session) ownJobs(rows []frontierdb.Job) []frontierdb.Job {
	if s.Cluster == nil {
		return rows
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.foreign = map[rowid.Job]bool{}
	return slices.DeleteFunc(rows, func(row frontierdb.Job) bool {
		label := row.Label()
		lacking := label != "" && !slices.Contains(s.Cluster.Labels, label)
		s.foreign[row.ID] = lacking && s.offers[label] > 0
		return lacking
	})
}

// apportion sets the quota to an even part of each job's hosts, and learns what the other workers have spent.
func (s *session) apportion(jobs []*job) error {
	if s.Cluster == nil {
		return nil
	}
	now := time.Now()
	offers, err := s.Catalog.Frontier.WorkersByLabel(s.ctx, now.Add(-s.LeaseTerm/2))
	if err != nil {
		return err
	}
	quota := 0
	for _, j := range jobs {
		peers := max(offers[j.Label()], 1)
		hosts, err := s.Catalog.Frontier.DueHosts(s.ctx, j.ID, now, peers*s.Hosts)
		if err == nil {
			err = j.ledger.catchUp(s.ctx, accountKey{kind: "job"})
		}
		if err != nil {
			return err
		}
		quota += hosts/peers + 1
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.quota, s.offers = min(max(quota, 1), s.Hosts), offers; offers[""] <= 1 {
		s.quota = s.Hosts
	}
	return nil
}

// yields reports whether a host, leased at start, should now be left to another worker.
func (h *host) yields(start time.Time) bool {
	if h.Cluster == nil {
		return false
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.coveted && time.Since(start) > hostTurn {
		if h.yielded == nil {
			h.yielded = map[rowid.Host]time.Time{}
		}
		h.yielded[h.lease.Host] = time.Now()
		return true
	}
	// The slack keeps hosts from moving each time that the counts change by a few.
	if h.shed = len(h.hosts)-h.shedding > h.quota+h.quota/16; h.shed {
		h.shedding++
	}
	return h.shed
}

// admitPage takes a page from a job's budgets, or says which of them is spent.
// In a cluster, those that several workers draw on are kept in the catalog.
func (h *host) admitPage(j *job) (refusal string, err error) {
	if h.Cluster == nil || j.Budgets == (Budgets{}) {
		return j.ledger.admit(h.ctx, h.lease.Name, 1)
	}
	domain := weburl.Domain(h.lease.Name)
	if err := j.ledger.catchUp(h.ctx, accountKey{"host", h.lease.Name}, accountKey{"domain", domain}); err != nil {
		return "", err
	}
	if refusal, err = j.ledger.admit(h.ctx, h.lease.Name, 1); refusal != "" || err != nil || j.Budgets.Job.Pages+j.Budgets.Domain.Pages == 0 {
		return refusal, err
	}
	err = h.writer.Update(func(tx *catalog.Tx) error {
		take := func(kind, domain string, limit int64) error {
			if limit == 0 || refusal != "" {
				return nil
			}
			granted, err := tx.Frontier.TakePage(j.ID, domain, limit)
			if !granted {
				refusal = fmt.Sprintf("the %s's budget of %d pages is spent", kind, limit)
			}
			return err
		}
		return errors.Join(take("domain", domain, j.Budgets.Domain.Pages), take("job", "", j.Budgets.Job.Pages))
	})
	return refusal, err
}

func (s *session) anyForeign(jobs []rowid.Job) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(jobs, func(id rowid.Job) bool { return s.foreign[id] })
}

// withoutYielded leaves out the hosts that other workers have not yet had the time to take.
func (s *session) withoutYielded(hosts []rowid.Host) []rowid.Host {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.yielded, func(_ rowid.Host, when time.Time) bool { return time.Since(when) > 4*pollInterval })
	return slices.DeleteFunc(hosts, func(id rowid.Host) bool { return !s.yielded[id].IsZero() })
}

// isOutage reports whether an error comes from a server of the cluster, so that no capture is to blame for it.
func isOutage(err error) bool {
	return errors.Is(err, catalog.ErrDatabase) || errors.Is(err, warc.ErrUnavailable) || errors.Is(err, commitlog.ErrAppend) ||
		errors.As(err, new(*rdfstore.UnavailableError))
}
