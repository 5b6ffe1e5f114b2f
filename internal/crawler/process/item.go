package process

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/crawler/discover"
	"github.com/lodestone/lodestone/internal/crawler/fetch"
	"github.com/lodestone/lodestone/internal/crawler/frontier"
	"github.com/lodestone/lodestone/internal/crawler/listing"
	"github.com/lodestone/lodestone/internal/crawler/polite"
	"github.com/lodestone/lodestone/internal/crawler/render"
)

// An Item is a URL on its way from its queue to its outcome. Call exactly one of its exported methods.
type Item struct {
	// Cost is what its fetch spent.
	Cost frontier.Budget
	// Sitemaps are those that its site's robots.txt names.
	Sitemaps []string

	proc   *Processor
	job    *Job
	task   frontierdb.Task
	recipe int64 // the version that it is processed by, whatever the job is given meanwhile

	doc       ingest.Item
	finder    *discover.Finder
	target    string // of a redirect
	options   ingest.ParseOptions
	withheld  bool            // its version waits for the end of the run
	rendered  *render.Result  // set once the page's scripts have run
	harvested *listing.Result // set once a service has read the reply
	visitErr  error           // the recipe's first failure on a link
}

// NewItem returns the item for a task, to be read with a version of the job's recipe.
func (j *Job) NewItem(task frontierdb.Task, recipe int64) *Item {
	return &Item{proc: j.proc, job: j, task: task, recipe: recipe}
}

// End gives an outcome to a URL that has no reply.
func (it *Item) End(result outcome.Outcome, reason string) error {
	return it.write(func(tx *catalog.Tx) error {
		return tx.Frontier.FinishVisit(it.task, frontierdb.VisitResult{Outcome: result, Reason: reason, Time: time.Now()})
	})
}

// Postpone puts a URL back in its queue until due, after an attempt that failed.
func (it *Item) Postpone(reply *polite.Reply, failure error, due time.Time) error {
	status := 0
	if reply != nil {
		defer reply.Body.Release()
		status, failure = reply.Status, reply.Cut
		if status >= http.StatusMultipleChoices {
			failure = fmt.Errorf("HTTP %d %s", status, http.StatusText(status))
			it.proc.hosts.Archive(reply.Capture())
		}
	}
	return it.write(func(tx *catalog.Tx) error {
		return tx.Frontier.Postpone(it.task, due, status, "to be tried again after: "+failure.Error())
	})
}

// write records the item's cost, and runs f in the same transaction.
func (it *Item) write(f func(*catalog.Tx) error) error {
	return it.proc.frontier.Update(func(tx *catalog.Tx) error {
		it.addCost(tx)
		return f(tx)
	})
}

func (it *Item) addCost(tx *catalog.Tx) {
	tx.Frontier.AddToSum(it.task.Queue, frontierdb.SumPages, it.Cost.Pages)
	tx.Frontier.AddToSum(it.task.Queue, frontierdb.SumBytes, it.Cost.Bytes)
	tx.Frontier.AddToSum(it.task.Queue, frontierdb.SumMillis, it.Cost.Time.Milliseconds())
}

// A reply is what a capture is read from: the answer in memory, or its record in WARC.
type reply struct {
	status    int
	header    http.Header
	truncated string
	// open returns the body from its start.
	open func() (io.ReadCloser, error)
}

// Store archives an answer, records it as pending, calls recorded, and then reads and commits it.
func (it *Item) Store(a *polite.Answer, recorded func()) error {
	defer a.Body.Release()
	c, before := a.Capture(), it.task.Before
	if c.Time.Before(before.Checked) { // the clock has stepped back, and this must still be the latest version
		c.Time = before.Checked
	}
	repeats := before.Capture != 0 && (a.Status == http.StatusNotModified || a.Status == http.StatusOK && a.Cut == nil && bytes.Equal(a.Body.Digest(), before.Digest))
	var original capturedb.Capture
	var err error
	if repeats {
		original, err = it.proc.archive.Catalog.Captures.Capture(it.proc.writeCtx, before.Capture)
		if errors.Is(err, catalog.ErrNotFound) { // forgotten meanwhile
			return it.write(func(tx *catalog.Tx) error { return tx.Frontier.Refetch(it.task) })
		}
		if err != nil {
			return err
		}
		c.Repeats = &warc.Original{URL: original.Document, Time: original.Time, Digest: original.Digest}
	}
	it.doc.Capture, err = it.proc.archive.Keep(capturedb.Fetched, c)
	if err != nil {
		return err
	}
	it.doc.Capture.Job, it.doc.Capture.URL, it.doc.Capture.Note = it.task.Job, it.task.ID, it.note(a)
	if repeats {
		it.doc.Capture.Original, it.doc.Capture.Size, it.doc.Capture.Digest = original.ID, original.Size, original.Digest
	}
	err = it.proc.frontier.Record(&it.doc.Capture, func(tx *catalog.Tx) error {
		it.addCost(tx)
		tx.Frontier.AddToSum(it.task.Queue, frontierdb.SumFetched, 1)
		return tx.Frontier.AddPending(it.proc.worker, &it.doc.Capture, it.recipe)
	})
	if err != nil {
		return err
	}
	recorded()

	r := reply{a.Status, a.Header, c.Truncated, func() (io.ReadCloser, error) { return io.NopCloser(a.Body.Reader()), nil }}
	it.doc.Document = before
	it.doc.Document.Accept = a.Accept
	return it.process(r, repeats)
}

// process reads a pending capture and commits it. If mayRepeat is set, the body
// is that of the document's last visit.
func (it *Item) process(r reply, mayRepeat bool) error {
	err := it.begin()
	if err == nil {
		err = it.read(r, mayRepeat)
	}
	if err != nil {
		if it.proc.ctx.Err() != nil || it.proc.archive.Store.Err() != nil || isOutage(err) {
			return err // it stays pending
		}
		it.park(err.Error())
	}
	if err := it.withhold(); err != nil {
		return err
	}
	if err := it.finish(); err != nil {
		return err
	}
	if it.rendered != nil {
		return it.commitRendered()
	}
	return it.commit()
}

// begin gives the item its link finder and its recipe.
func (it *Item) begin() (err error) {
	it.finder = it.job.Scout.Finder(it.task, func(links []frontierdb.Link) error {
		it.filterLinks(links)
		return it.proc.archive.Catalog.Update(it.proc.ctx, func(tx *catalog.Tx) error { return tx.Frontier.AddLinks(it.task.Job, links) })
	})
	it.options, it.doc.Result.Recipe = it.job.plan.Parse, it.recipe
	it.options.Recipe, err = it.proc.recipe(it.recipe)
	return err
}

// park fails a capture that cannot be read, and has the next visit fetch the body anew.
func (it *Item) park(cause string) {
	it.doc.Document = it.task.Before
	it.doc.Document.Checked, it.doc.Document.Capture = it.doc.Capture.Time, 0
	it.doc.Decline(outcome.Failed, "parked: "+cause)
}

// maxDeaths is how many workers may die holding a capture before it is taken to be the cause.
const maxDeaths = 5

// Resume reads a capture that another worker left pending. deaths counts the workers that died holding it.
func (it *Item) Resume(c capturedb.Capture, deaths int) error {
	it.doc.Capture, it.doc.Document = c, it.task.Before
	r, err := it.archived(it.doc.Capture)
	if isOutage(err) || it.proc.ctx.Err() != nil {
		return err // it stays pending
	}
	if err == nil && deaths > maxDeaths {
		err = fmt.Errorf("%d workers died while they held this capture", deaths)
	}
	if err != nil {
		_ = it.begin() // it is parked in any case
		it.park(err.Error())
		return it.commit()
	}
	it.loadSitemaps()
	return it.process(r, false)
}

// loadSitemaps gets the sitemaps of robots.txt for an item that was not just fetched.
func (it *Item) loadSitemaps() {
	if it.task.Flags&frontierdb.Seed != 0 || it.job.plan.Rules.AllSitemaps {
		it.Sitemaps = it.proc.hosts.KnownSitemaps(it.proc.ctx, it.task.URL)
	}
}

// archived returns a capture's reply from WARC. That of a 304 is the one that it repeats, and a record has no status of its own.
func (it *Item) archived(c capturedb.Capture) (reply, error) {
	head := c
	if c.Status != http.StatusNotModified && c.File != "" {
		head.Original = 0
	}
	record, err := it.proc.archive.Original(it.proc.ctx, head)
	if err != nil {
		return reply{}, err
	}
	record.Close()
	return reply{cmp.Or(record.Status, c.Status, http.StatusOK), record.Header, record.Truncated, func() (io.ReadCloser, error) {
		record, err := it.proc.archive.Original(it.proc.ctx, c)
		if err != nil {
			return nil, err
		}
		return struct {
			io.Reader
			io.Closer
		}{record.Body, record}, nil
	}}, nil
}

// note says what was unusual about getting an answer. If the body is not whole, it starts with why.
func (it *Item) note(a *polite.Answer) string {
	var notes []string
	switch {
	case a.Cut == nil || a.Status >= http.StatusMultipleChoices:
	case errors.Is(a.Cut, fetch.ErrUnwanted):
		notes = append(notes, "not downloaded: its type is "+weburl.MediaType(a.Header.Get("Content-Type")))
	case errors.As(a.Cut, new(fetch.Stop)):
		notes = append(notes, "the download was stopped: "+a.Cut.Error())
	case errors.Is(a.Cut, fetch.ErrTooLarge):
		notes = append(notes, fmt.Sprintf("the body is larger than the job's limit of %d bytes", it.job.plan.MaxBytes))
	default:
		notes = append(notes, fmt.Sprintf("the body was cut off after %d bytes: %v", a.Body.Size(), a.Cut))
	}
	notes = append(notes, a.Notes...)
	if it.task.Attempts > 0 {
		notes = append(notes, fmt.Sprintf("attempt %d", it.task.Attempts+1))
	}
	return strings.Join(notes, "; ")
}
