package worker

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/crawler/discover"
	"github.com/lodestone/lodestone/internal/crawler/polite"
)

// An item is a URL on its way from its queue to its outcome.
type item struct {
	*session
	job      *job
	task     frontierdb.Task
	giveBack func()
	cost     Budget
	sitemaps []string // from robots.txt
	recipe   int64    // the version that it is processed by, whatever the job is given meanwhile

	ingest.Item
	finder     *discover.Finder
	target     string // of a redirect
	reading    ingest.ParseOptions
	visitFault error // the recipe's first on a link
}

// A reply is what a capture is read from: the answer in memory, or its record in WARC.
type reply struct {
	status    int
	header    http.Header
	truncated string
	// open returns the body from its start.
	open func() (io.ReadCloser, error)
}

// capture archives an answer, records it as pending, and reads it.
func (it *item) capture(a *polite.Answer) error {
	defer a.Body.Release()
	c, before := a.Capture(), it.task.Before
	if c.Time.Before(before.Checked) { // the clock has stepped back, and this must still be the latest version
		c.Time = before.Checked
	}
	repeats := before.Capture != 0 && (a.Status == http.StatusNotModified || a.Status == http.StatusOK && a.Cut == nil && bytes.Equal(a.Body.Digest(), before.Digest))
	var original capturedb.Capture
	var err error
	if repeats {
		if original, err = it.Catalog.Captures.Capture(it.writeCtx, before.Capture); errors.Is(err, catalog.ErrNotFound) { // forgotten meanwhile
			return it.write(func(tx *catalog.Tx) error { return tx.Frontier.Refetch(it.task) })
		} else if err != nil {
			return err
		}
		c.Repeats = &warc.Original{URL: original.Document, Time: original.Time, Digest: original.Digest}
	}
	if it.Capture, err = it.Keep(capturedb.Fetched, c); err != nil {
		return err
	}
	it.Capture.Job, it.Capture.URL, it.Capture.Note = it.task.Job, it.task.ID, it.note(a)
	if repeats {
		it.Capture.Original, it.Capture.Size, it.Capture.Digest = original.ID, original.Size, original.Digest
	}
	err = it.write(func(tx *catalog.Tx) error {
		tx.Frontier.AddToSum(it.task.Queue, frontierdb.SumFetched, 1)
		if err := tx.Captures.AddCaptures([]*capturedb.Capture{&it.Capture}, time.Now()); err != nil {
			return err
		}
		return tx.Frontier.AddPending(it.id, &it.Capture, it.recipe)
	})
	if err != nil {
		return err
	}
	it.giveBack()

	r := reply{a.Status, a.Header, c.Truncated, func() (io.ReadCloser, error) { return io.NopCloser(a.Body.Reader()), nil }}
	it.Document = before
	it.Document.Accept = a.Accept
	return it.process(r, repeats)
}

// process reads a pending capture and commits it. If mayRepeat is set, the body
// is that of the document's last visit.
func (it *item) process(r reply, mayRepeat bool) error {
	err := it.begin()
	if err == nil {
		err = it.read(r, mayRepeat)
	}
	if err != nil {
		if it.ctx.Err() != nil || it.Store.Err() != nil || isOutage(err) {
			return err // it stays pending
		}
		it.park(err.Error())
	}
	if err := it.finish(); err != nil {
		return err
	}
	return it.commit()
}

func (it *item) begin() error {
	it.finder = it.job.scout.Finder(it.task, func(links []frontierdb.Link) error {
		it.vet(links)
		return it.Catalog.Update(it.ctx, func(tx *catalog.Tx) error { return tx.Frontier.AddLinks(it.task.Job, links) })
	})
	return it.takeRecipe(it.recipe)
}

// park fails a capture that cannot be read, and has the next visit fetch the body anew.
func (it *item) park(cause string) {
	it.Document = it.task.Before
	it.Document.Checked, it.Document.Capture = it.Capture.Time, 0
	it.Decline(outcome.Failed, "parked: "+cause)
}

// maxDeaths is how many workers may die holding a capture before it is taken to be the cause.
const maxDeaths = 5

// redo reads a capture that another worker left pending. idle holds the jobs
// that are not being served, such as paused ones.
func (s *session) redo(o frontierdb.Orphan, idle map[rowid.Job]*job) error {
	it := &item{session: s, giveBack: func() {}, recipe: o.Recipe}
	var err error
	if it.Capture, err = s.Catalog.Captures.Capture(s.ctx, o.Capture); err != nil {
		return err
	}
	if it.task, err = s.Catalog.Frontier.Task(s.ctx, it.Capture.URL); err != nil {
		return err
	}
	if it.job = s.job(it.task.Job); it.job == nil || it.job.Round != it.task.Round {
		if it.job, err = s.idleJob(it.task.Job, idle); err != nil {
			return err
		}
	}
	it.Document = it.task.Before
	if o.Deaths > 1 {
		// Alone, so that if it kills this worker too, it takes no other capture's good name with it.
		return it.redo(o.Deaths)
	}
	return s.handOn(it, it.Capture.Size, func(it *item) error { return it.redo(o.Deaths) })
}

func (s *session) idleJob(id rowid.Job, idle map[rowid.Job]*job) (*job, error) {
	if j := idle[id]; j != nil {
		return j, nil
	}
	row, err := s.Catalog.Frontier.Job(s.ctx, id)
	if err == nil {
		idle[id], err = s.newJob(row)
	}
	return idle[id], err
}

func (it *item) redo(deaths int) error {
	r, err := it.archived(it.Capture)
	if isOutage(err) || it.ctx.Err() != nil {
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
	it.recallSitemaps()
	return it.process(r, false)
}

// recallSitemaps gets the sitemaps of robots.txt for an item that was not just fetched.
func (it *item) recallSitemaps() {
	if it.task.Flags&frontierdb.Seed != 0 || it.job.Rules.AllSitemaps {
		it.sitemaps = it.polite.KnownSitemaps(it.ctx, it.task.URL)
	}
}

// archived returns a capture's reply from WARC. That of a 304 is the one that it repeats.
func (it *item) archived(c capturedb.Capture) (reply, error) {
	head := c
	if c.Status != http.StatusNotModified {
		head.Original = 0
	}
	record, err := it.Original(it.ctx, head)
	if err != nil {
		return reply{}, err
	}
	record.Close()
	return reply{record.Status, record.Header, record.Truncated, func() (io.ReadCloser, error) {
		record, err := it.Original(it.ctx, c)
		if err != nil {
			return nil, err
		}
		return struct {
			io.Reader
			io.Closer
		}{record.Body, record}, nil
	}}, nil
}

// relink follows the links of a URL's capture again, from its new depth.
func (it *item) relink() error {
	if err := it.follow(it.task.Capture); err != nil {
		return it.lost(err)
	}
	return it.write(func(tx *catalog.Tx) error {
		if err := it.addLinks(tx); err != nil {
			return err
		}
		return tx.Frontier.FinishRelink(it.task)
	})
}

// spare ends a URL that its sitemap says has not changed, and follows the links that it had.
func (it *item) spare() error {
	before := it.task.Before
	reading, err := it.Catalog.Captures.ParseResult(it.ctx, before.Capture, 0)
	if err := cmp.Or(it.begin(), err); err != nil {
		return it.lost(err)
	}
	if before.HasFreeLinks || it.finder.Deeper() {
		if err := it.follow(before.Capture); err != nil {
			return it.lost(err)
		}
	}
	return it.write(func(tx *catalog.Tx) error {
		tx.Frontier.AddToSum(it.task.Queue, frontierdb.SumDocuments, 1)
		tx.Frontier.AddToSum(it.task.Queue, frontierdb.SumQuads, reading.Quads)
		tx.Frontier.AddToSum(it.task.Queue, frontierdb.SumRejected, reading.Rejected)
		if err := it.addLinks(tx); err != nil {
			return err
		}
		v := frontierdb.VisitResult{
			Outcome: outcome.Unchanged, Capture: before.Capture, Time: before.Checked, UnchangedVisits: it.task.UnchangedVisits,
			Reason: "not fetched: the sitemap's lastmod is before the visit of " + before.Checked.Format(time.RFC3339),
		}
		if it.finder.Lists {
			v.Flags = frontierdb.IsListing
		}
		return tx.Frontier.FinishVisit(it.task, v)
	})
}

// follow finds the links of a capture that has been read before.
func (it *item) follow(capture int64) (err error) {
	if err := it.begin(); err != nil {
		return err
	}
	defer func() { it.vet(it.finder.Links) }()
	if it.Capture, err = it.Catalog.Captures.Capture(it.ctx, capture); err != nil || it.Capture.File == "" {
		return err
	}
	r, err := it.archived(it.Capture)
	if err == nil {
		it.recallSitemaps()
		err = it.scan(r)
	}
	return err
}

// lost queues a URL to be fetched whole, because its earlier capture cannot be read.
func (it *item) lost(cause error) error {
	if it.ctx.Err() != nil || isOutage(cause) {
		return cause
	}
	return it.write(func(tx *catalog.Tx) error {
		if err := it.addLinks(tx); err != nil {
			return err
		}
		return tx.Frontier.Refetch(it.task)
	})
}
