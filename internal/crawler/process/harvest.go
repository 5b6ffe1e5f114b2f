package process

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/crawler/listing"
	"github.com/lodestone/lodestone/internal/crawler/listing/endpoint"
)

// Service returns the service that a task is a request to, or nil.
func (j *Job) Service(t frontierdb.Task) listing.Service {
	if t.Flags&(frontierdb.Harvested|frontierdb.IsEndpoint) == 0 {
		return nil
	}
	if service := j.plan.Services[t.Hint]; service != nil {
		return service
	}
	return endpoint.New(t.URL, "", j.plan.Rules.PageSize) // one that a link has led to
}

// harvest has a service read its reply, which may be a failure, and stores the records in it.
func (it *Item) harvest(service listing.Service, r reply, known listing.Reply) (err error) {
	known.First, known.Status, known.Digest = it.task.Flags&frontierdb.Chained == 0, r.status, it.doc.Capture.Digest
	known.Time = cmp.Or(it.doc.Capture.Time, time.Now())
	switch {
	case known.Failure != nil:
	case cutShort(r.header) != "":
		known.Failure = errors.New(cutShort(r.header))
	case r.status != http.StatusOK:
		known.Failure = fmt.Errorf("HTTP %d %s", r.status, http.StatusText(r.status))
	case r.truncated != "":
		known.Failure = errors.New(it.doc.Capture.Note)
	}
	if known.State, err = it.proc.archive.Catalog.Frontier.HarvestState(it.proc.ctx, it.task.Job, it.task.Hint); err != nil {
		return err
	}
	result, err := it.readAs(service, r, known)
	if errors.As(err, new(badListing)) {
		it.doc.Decline(outcome.Failed, err.Error())
		return nil
	}
	if err == nil && it.doc.Result.Outcome == "" {
		it.doc.Decline(outcome.Sitemap, result.Summary)
	}
	if err == nil {
		it.harvested = &result
	}
	return err
}

// Fail ends a URL that got no reply. A service may go on with a smaller request.
func (it *Item) Fail(failure error) error {
	service := it.job.Service(it.task)
	if service == nil {
		return it.End(outcome.Failed, failure.Error())
	}
	none := reply{open: func() (io.ReadCloser, error) { return http.NoBody, nil }}
	if err := it.harvest(service, none, listing.Reply{Failure: failure}); err != nil {
		return err
	}
	return it.write(func(tx *catalog.Tx) error {
		v := frontierdb.VisitResult{Outcome: it.doc.Result.Outcome, Reason: it.doc.Result.Reason, Time: time.Now()}
		return cmp.Or(tx.Frontier.FinishVisit(it.task, v), it.continueHarvest(tx))
	})
}

// continueHarvest keeps a service's state and queues its next request, in the transaction that ends this one.
func (it *Item) continueHarvest(tx *catalog.Tx) error {
	h := it.harvested
	if h == nil {
		return nil
	}
	if err := tx.Frontier.SaveHarvest(it.task, h.State, h.Partial); err != nil {
		return err
	}
	switch {
	case h.Next != "":
		return tx.Frontier.QueueRequest(it.task, h.Next)
	case h.Replaces != "":
		return tx.Frontier.DropListing(it.task.Job, h.Replaces)
	}
	return nil
}
