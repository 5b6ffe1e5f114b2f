package bench

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/cli/bench/dataset"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/client"
)

// A BusyQuery is a query's latency during a crawl, and at rest on either side of it.
type BusyQuery struct {
	Name   string  `json:"name"`
	Before Latency `json:"before"`
	During Latency `json:"during,omitzero"`
	After  Latency `json:"after"`
}

// An queryLoop is one busy client of a server.
type queryLoop struct {
	client  *api.Client
	queries []dataset.Query
}

// pause follows each of an asker's queries.
const pause = 5 * time.Millisecond

// rounds asks the queries by turns for as long as more says so.
func (a queryLoop) rounds(ctx context.Context, more func(round int64) bool) ([]samples, error) {
	times := make([]samples, len(a.queries))
	for turn := 0; more(int64(turn / len(a.queries))); turn++ {
		i := turn % len(a.queries)
		if err := times[i].time(func() error {
			_, err := sparqlRequest(a.queries[i], nil).ask(ctx, a.client)
			return err
		}); err != nil {
			return nil, fmt.Errorf("the query %s: %w", a.queries[i].Name, err)
		}
		time.Sleep(pause)
	}
	return times, nil
}

// aroundCrawl times the queries before, while and after the server crawls a web.
func (a queryLoop) aroundCrawl(ctx context.Context, b *Bench, w *web, runs int64) ([]BusyQuery, error) {
	atRest := func(round int64) bool {
		b.show("queries at rest", round, runs, "round")
		return round < runs
	}
	if _, err := a.rounds(ctx, func(round int64) bool { return round == 0 }); err != nil { // to warm up
		return nil, err
	}
	before, err := a.rounds(ctx, atRest)
	if err != nil {
		return nil, err
	}
	during, err := a.duringCrawl(ctx, w)
	if err != nil {
		return nil, err
	}
	after, err := a.rounds(ctx, atRest)
	if err != nil {
		return nil, err
	}
	results := make([]BusyQuery, len(a.queries))
	for i, q := range a.queries {
		results[i] = BusyQuery{q.Name, before[i].latency(), during[i].latency(), after[i].latency()}
	}
	return results, nil
}

// duringCrawl asks from the web's first request to its last, and returns when the job has ended.
func (a queryLoop) duringCrawl(ctx context.Context, w *web) ([]samples, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	ended := make(chan error, 1)
	go func() {
		_, err := w.crawlOn(ctx, a.client)
		ended <- err
	}()
	for w.served.Load() == 0 && len(ended) == 0 {
		time.Sleep(pause)
	}
	times, err := a.rounds(ctx, func(int64) bool { return w.served.Load() < w.Entities && len(ended) == 0 })
	if err != nil {
		stop()
	}
	return times, cmp.Or(err, <-ended)
}

// crawlOn has a server crawl the web, and returns the job when it has stored all of it.
func (w *web) crawlOn(ctx context.Context, server *api.Client) (crawl.Status, error) {
	c := client.Client{HTTP: server}
	job, err := c.SubmitJob(ctx, w.spec(), http.NoBody, crawl.Access{})
	for err == nil && !job.State.Ended() {
		time.Sleep(100 * time.Millisecond)
		job, err = c.AttendJob(ctx, fmt.Sprint(job.ID))
	}
	return job.Status, cmp.Or(err, w.checkStored(job.Status))
}
