package worker

import (
	"cmp"
	"fmt"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/ingest"
)

// settleIfDrained ends a job's round if nothing of it is left.
func (s *session) settleIfDrained(j *job) error {
	if j.settling.Load() {
		return nil
	}
	drained, err := s.Catalog.Frontier.Drained(s.ctx, j.ID)
	if drained && err == nil {
		j.settling.Store(true)
		s.work.Go(func() {
			ended, err := s.settle(j)
			s.check(err)
			j.settling.Store(ended)
		})
	}
	return err
}

// settle does what needs the whole round's outcomes, and reports whether it has
// ended the round. Each step may be repeated.
func (s *session) settle(j *job) (ended bool, err error) {
	if err := s.retractMoved(j); err != nil {
		return false, err
	}
	failure, err := s.seedFailure(j)
	reason := failure
	if err == nil && failure == "" {
		reason, err = s.prune(j)
	}
	if err != nil {
		return false, err
	}
	if j.unwithdrawn != nil {
		reason = cmp.Or(reason, j.unwithdrawn.Error())
	}
	err = s.Catalog.Update(s.ctx, func(tx *catalog.Tx) error {
		row, err := tx.Frontier.Job(s.ctx, j.ID)
		if err != nil || row.State != frontierdb.JobRunning || !row.Since.Equal(j.Since) {
			return err
		}
		if ended, err = tx.Frontier.Drained(s.ctx, j.ID); err != nil || !ended {
			return err
		}
		switch row.Reason = reason; {
		case j.Every > 0 && (failure == "" || row.Round > 1):
			row.NextRound = row.Since.Add(j.Every)
		case failure != "":
			row.State, row.Finished = frontierdb.JobFailed, time.Now()
		default:
			row.State, row.Finished = frontierdb.JobDone, time.Now()
		}
		return tx.Frontier.SaveJob(&row)
	})
	return ended, err
}

// end returns the URL at which a visit's redirects end.
func (s *session) end(v frontierdb.Visit) (frontierdb.Visit, error) {
	chain, err := s.Catalog.Frontier.Redirects(s.ctx, v.Job, v.Target)
	if len(chain) > 0 {
		v = chain[len(chain)-1]
	}
	return v, err
}

// retractMoved retracts the documents that now redirect to something that was read as RDF.
func (s *session) retractMoved(j *job) error {
	var items []*ingest.Item
	for v, err := range s.Catalog.Frontier.Log(s.ctx, j.ID, frontierdb.Filter{Flags: frontierdb.Moved}) {
		if err != nil {
			return err
		}
		end, err := s.end(v)
		if err != nil {
			return err
		}
		if !end.Outcome.HasData() {
			continue
		}
		it := &ingest.Item{}
		if it.Capture, err = s.Catalog.Captures.Capture(s.ctx, v.Capture); err != nil {
			return err
		}
		if it.Result, err = s.Catalog.Captures.ParseResult(s.ctx, v.Capture, 0); err != nil {
			return err
		}
		it.Retract(outcome.Redirect, "the document has moved to "+end.URL)
		it.WithResult = func(tx *catalog.Tx) error {
			if it.Changed {
				tx.Frontier.AddToSum(frontierdb.QueueOf(j.ID, it.Capture.Document), frontierdb.SumChanged, 1)
			}
			return tx.Frontier.ClearMoved(it.Capture.URL)
		}
		items = append(items, it)
		if len(items) == maxBatch {
			if err := s.commitRetractions(j, items); err != nil {
				return err
			}
			items = nil
		}
	}
	if len(items) == 0 {
		return nil
	}
	return s.commitRetractions(j, items)
}

// seedFailure says why, if every seed of a job has failed.
func (s *session) seedFailure(j *job) (string, error) {
	if err := s.Store.Sync(s.ctx); err != nil {
		return "", err
	}
	var first string
	seeds := 0
	for v, err := range s.Catalog.Frontier.Log(s.ctx, j.ID, frontierdb.Filter{Flags: frontierdb.Seed}) {
		if err != nil {
			return "", err
		}
		if v.ViaID != 0 {
			continue
		}
		end, err := s.end(v)
		if err != nil {
			return "", err
		}
		// That a document has been removed is a finding. That it never was there is a wrong seed.
		if history, err := s.Store.Now().History(s.ctx, end.URL); err != nil || end.Outcome == outcome.Gone && everHadData(history) {
			return "", err
		}
		if end.Outcome != outcome.Failed && end.Outcome != outcome.Gone {
			return "", nil
		}
		if seeds++; seeds == 1 {
			first = v.URL + ": " + end.Reason
		}
	}
	if seeds > 1 {
		return fmt.Sprintf("all %d seeds failed; the first, %s", seeds, first), nil
	}
	return first, nil
}
