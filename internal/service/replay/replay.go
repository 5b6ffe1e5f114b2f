// Package replay takes kept captures through a recipe again, with no network.
// A replay is a new run: each of its versions has its capture's event time, and
// takes the place of the one that the capture had.
package replay

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/archive/recipe"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/crawler"
)

// pageSize is the most captures that share a commit.
const pageSize = 256

// A Request chooses captures, and a recipe. A zero field leaves none out.
type Request struct {
	// Recipe is a recipe's text, and the empty text is no recipe at all.
	// If it is nil, each capture gets the present recipe of its job.
	Recipe *string   `json:"recipe,omitempty"`
	Job    rowid.Job `json:"job,omitempty"`
	// Hosts are names, with a port if it is not the usual one.
	Hosts []string `json:"hosts,omitempty"`
	// From and To bound the event time, and are both included.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
	// Choices are added to those of each capture's job, or load.
	ingest.Choices
}

func (q *Request) chooses(c capturedb.Capture) bool {
	isHost := func(host string) bool { return strings.EqualFold(host, weburl.Host(c.Document)) }
	return (q.Job == 0 || c.Job == q.Job) && (len(q.Hosts) == 0 || slices.ContainsFunc(q.Hosts, isHost)) &&
		!c.Time.Before(q.From) && (q.To.IsZero() || !c.Time.After(q.To))
}

// A Result counts captures.
type Result struct {
	Run int `json:"run"`
	// Recipe is the version of the request's recipe, if it has one.
	Recipe   int64 `json:"recipe,omitempty"`
	Captures int64 `json:"captures"`
	// Documents counts the captures that gave data, and Quads their quads.
	Documents int64 `json:"documents"`
	Quads     int64 `json:"quads"`
	// Changed counts those that now say something else than they did.
	Changed  int64 `json:"changed"`
	Filtered int64 `json:"filtered"`
	// Failed ones keep the version that they had.
	Failed int64 `json:"failed"`
	// Untidy counts the further repairs that the option tidy would have made.
	Untidy int64 `json:"untidy,omitempty"`
}

// A Failure is a capture that could not be replayed.
type Failure struct {
	Capture  int64  `json:"capture"`
	Document string `json:"document"`
	Reason   string `json:"reason"`
}

// An Event is one line of a replay's report: a failure, the counts so far, or the last counts.
type Event struct {
	Failure  *Failure `json:"failure,omitempty"`
	Progress *Result  `json:"progress,omitempty"`
	Result   *Result  `json:"result,omitempty"`
}

type replay struct {
	*archive.Archive
	Request
	result   Result
	report   func(Event)
	started  time.Time
	offline  ingest.ParseOptions
	jobs     map[rowid.Job]ingest.ParseOptions
	recipes  map[int64]*recipe.Recipe
	contexts ingest.PastContexts
	loads    sync.Map // the ingest.ParseOptions of loaded WARC files, by the name of their choices
}

// Run does a replay. If it is cut short, what it has committed stays, and running it again does no harm.
func Run(ctx context.Context, p *archive.Archive, q Request, report func(Event)) error {
	return p.Catalog.ExcludingExpiry(ctx, func(ctx context.Context) error { return run(ctx, p, q, report) })
}

func run(ctx context.Context, p *archive.Archive, q Request, report func(Event)) error {
	r := &replay{
		Archive: p, Request: q, report: report, started: time.Now(), jobs: map[rowid.Job]ingest.ParseOptions{}, recipes: map[int64]*recipe.Recipe{},
		offline: ingest.ParseOptions{Models: &recipe.Models{Catalog: p.Catalog}}, contexts: ingest.PastContexts{Archive: p},
	}
	defer func() {
		for _, compiled := range r.recipes {
			compiled.CloseIdle()
		}
	}()
	if err := r.begin(ctx); err != nil {
		return err
	}
	for last := (capturedb.Capture{}); ; {
		page, err := p.Catalog.Captures.RepliesAfter(ctx, last, pageSize)
		if err != nil {
			return err
		}
		if len(page) == 0 {
			report(Event{Result: &r.result})
			return nil
		}
		last = page[len(page)-1]
		for _, wave := range waves(slices.DeleteFunc(page, func(c capturedb.Capture) bool { return !q.chooses(c) || c.Ingested.After(r.started) })) {
			if err := r.replay(ctx, wave); err != nil {
				return err
			}
		}
		report(Event{Progress: &r.result})
	}
}

func (r *replay) begin(ctx context.Context) error {
	if r.Job != 0 {
		if _, err := r.Catalog.Frontier.Job(ctx, r.Job); err != nil {
			return err
		}
	}
	if err := new(ingest.ParseOptions).Choose(r.Choices); err != nil {
		return err
	}
	source := *cmp.Or(r.Recipe, new(""))
	if source != "" {
		if err := recipe.Check(ctx, source); err != nil {
			return fmt.Errorf("the recipe: %w", err)
		}
	}
	return r.Catalog.Update(ctx, func(tx *catalog.Tx) (err error) {
		if r.result.Run, err = tx.Captures.NewRun(); err == nil {
			r.result.Recipe, err = tx.Captures.AddRecipe(source, r.started)
		}
		return err
	})
}

// waves deals captures out so that a document's nth is in the nth wave. Each
// then has its new outcome before the next is read.
func waves(captures []capturedb.Capture) (all [][]capturedb.Capture) {
	seen := map[string]int{}
	for _, c := range captures {
		n := seen[c.Document]
		seen[c.Document]++
		if n == len(all) {
			all = append(all, nil)
		}
		all[n] = append(all[n], c)
	}
	return all
}

// options returns how a job's captures are read.
func (r *replay) options(ctx context.Context, id rowid.Job) (opts ingest.ParseOptions, err error) {
	if opts, known := r.jobs[id]; known {
		return opts, nil
	}
	var job frontierdb.Job
	var spec crawl.Spec
	if id != 0 {
		if job, err = r.Catalog.Frontier.Job(ctx, id); err == nil {
			err = json.Unmarshal([]byte(job.Spec), &spec)
		}
	}
	version := job.Recipe
	if r.Recipe != nil {
		version = r.result.Recipe
	}
	if err == nil && r.recipes[version] == nil {
		r.recipes[version], err = ingest.CompileRecipe(ctx, r.Archive, version)
	}
	opts = crawler.ParseOptions(spec)
	opts.Models, opts.Recipe = r.offline.Models, r.recipes[version]
	if err == nil {
		opts.Strict = opts.Strict && !r.Tidy
		err = opts.Choose(r.Choices)
	}
	r.jobs[id] = opts
	return opts, err
}

// optionsFor returns how one capture is read: as its job or its load says, and with the contexts that it had.
func (r *replay) optionsFor(ctx context.Context, it *ingest.Item, last capturedb.ParseResult) (ingest.ParseOptions, error) {
	opts := r.jobs[it.Capture.Job]
	if named, ok := ingest.ChoicesOf(last); ok {
		it.Decide(named)
		if known, ok := r.loads.Load(named.Output); ok {
			opts = known.(ingest.ParseOptions)
		} else {
			choices, err := ingest.RecallChoices(ctx, r.Archive, named)
			if err = cmp.Or(err, opts.Choose(choices), opts.Choose(r.Choices)); err != nil {
				return opts, err
			}
			r.loads.Store(named.Output, opts)
		}
	}
	opts.Contexts = r.contexts.Of(it.Capture.ID)
	return opts, nil
}

// A redone is a capture's new parse result, and the content that it had.
type redone struct {
	*ingest.Item
	had []byte
}

func (r *replay) replay(ctx context.Context, wave []capturedb.Capture) error {
	for _, c := range wave {
		if _, err := r.options(ctx, c.Job); err != nil {
			return err
		}
	}
	done := make([]*redone, len(wave))
	var readers errgroup.Group
	readers.SetLimit(2 * runtime.GOMAXPROCS(0))
	for i, c := range wave {
		readers.Go(func() (err error) {
			done[i], err = r.read(ctx, c)
			return err
		})
	}
	err := readers.Wait()
	done = slices.DeleteFunc(done, func(it *redone) bool { return it == nil })
	var writes []*archive.Write
	for _, it := range done {
		if it.Result.Outcome != outcome.Failed { // the capture keeps its last parse result too
			writes = append(writes, &it.Write)
		}
	}
	// Even after an error, since only a commit frees what has been read.
	if err := cmp.Or(r.Commit(context.WithoutCancel(ctx), writes, nil), err); err != nil {
		return err
	}
	for _, it := range done {
		r.count(it)
	}
	return nil
}

func (r *replay) count(it *redone) {
	n, reading := &r.result, &it.Result
	n.Captures++
	n.Untidy += it.Untidy
	switch {
	case reading.Outcome == outcome.Failed:
		n.Failed++
		r.report(Event{Failure: &Failure{it.Capture.ID, it.Capture.Document, strings.TrimPrefix(reading.Reason, "parked: ")}})
		return
	case reading.Outcome == outcome.Filtered:
		n.Filtered++
	case reading.Outcome.HasData():
		n.Documents, n.Quads = n.Documents+1, n.Quads+reading.Quads
	}
	if !slices.Equal(it.had, reading.Content) {
		n.Changed++
	}
}

// read gives a capture a new parse result. It returns nil for one that holds no document, or whose version was held.
func (r *replay) read(ctx context.Context, c capturedb.Capture) (*redone, error) {
	hasBody := c.Status == 0 || c.Status == http.StatusOK || c.Status == http.StatusNonAuthoritativeInfo || c.Status == http.StatusNotModified && c.Original != 0
	if !hasBody {
		return nil, nil
	}
	last, err := r.Catalog.Captures.LatestParseResult(ctx, c.ID)
	if errors.Is(err, catalog.ErrNotFound) || last.Outcome == outcome.Sitemap || strings.HasPrefix(last.Reason, ingest.LeftToRendering) { // a pending capture is its worker's
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if last.Outcome == outcome.Held { // only its source can accept it
		return nil, nil
	}
	it := &redone{Item: ingest.NewItem(c), had: last.Content}
	it.Result.Run = r.result.Run
	if it.Document, err = r.Catalog.Captures.Document(ctx, c.Document); err != nil {
		return nil, err
	}
	known := it.Document
	opts, err := r.optionsFor(ctx, it.Item, last)
	if err != nil {
		it.Decline(outcome.Failed, err.Error())
		return it, ctx.Err()
	}
	record, err := r.Original(ctx, c)
	if err != nil {
		it.Decline(outcome.Failed, err.Error())
		return it, ctx.Err()
	}
	defer record.Close()
	if record.Truncated != "" {
		return nil, nil
	}
	source := ingest.Source{Input: ingest.Reply(c.Document, record.Header, record.Body), Reopen: ingest.OpenerOf(ctx, r.Archive, c)}
	if err := ingest.Read(ctx, r.Archive, it.Item, source, opts); err != nil {
		return nil, err
	}
	if it.Holding && it.had != nil { // to retract its statements now would leave the document empty
		return nil, nil
	}
	if it.Result.Outcome == outcome.NotRDF && it.had != nil {
		it.Retract(outcome.NotRDF, "its statements were all an earlier recipe's")
	}
	// The next visit keeps its validators, and must not take this content for that of another body.
	known.CurrentDigest, known.Rejected, known.ParseFingerprint = it.Document.CurrentDigest, it.Document.Rejected, 0
	if known.Capture == cmp.Or(c.Original, c.ID) {
		known.ParseFingerprint = it.Document.ParseFingerprint
	}
	it.Document = known
	return it, nil
}
