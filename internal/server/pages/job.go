package pages

import (
	"context"
	"net/http"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/crawler"
)

type jobPage struct {
	frame
	Job crawl.Status
	// Settled counts the URLs that have an outcome, of Met.
	Settled, Met int64
	Worked       time.Duration
	// Source is the name of the source whose run it is, if any.
	Source     string
	Rate       *chart
	Sampled    bool
	Outcomes   []share
	Hosts      []hostRow
	OtherHosts int64

	Search frontierdb.LogSearch
	Log    []frontierdb.Visit
	Pager  pager
}

// A share is one outcome's part of a bar that is 100 long.
type share struct {
	Outcome  crawl.Outcome
	N        int64
	X, Width float64
}

type hostRow struct {
	crawl.HostCounts
	Shares []share
}

func sharesOf(counts crawl.Counts) (shares []share, total int64) {
	for _, n := range counts.Outcomes {
		total += n
	}
	x := 0.0
	for _, outcome := range crawl.Outcomes() {
		if n := counts.Outcomes[outcome]; n > 0 {
			width := float64(10_000*n/total) / 100
			shares, x = append(shares, share{outcome, n, x, width}), x+width
		}
	}
	return shares, total
}

func (s *Site) job(w http.ResponseWriter, r *http.Request) error {
	const hostsShown = 12
	id, err := pathID(r, "job")
	if err != nil {
		return err
	}
	page := &jobPage{frame: s.frame("jobs", "Job "+r.PathValue("id"))}
	if page.Job, err = s.jobs.Status(r.Context(), crawl.JobID(id)); err != nil {
		return err
	}
	page.Live = 1
	if page.Job.State.Ended() {
		page.Live = 10 // someone else may retry it
	}
	if page.Source, err = s.sourceOfJob(r.Context(), page.Job.ID); err != nil {
		return err
	}
	page.Worked = time.Duration(page.Job.Worked)
	page.Outcomes, page.Met = sharesOf(page.Job.Counts)
	page.Settled = page.Met - page.Job.Queued
	hosts, err := s.jobs.Hosts(r.Context(), page.Job.ID)
	if err != nil {
		return err
	}
	for _, host := range hosts[:min(len(hosts), hostsShown)] {
		shares, _ := sharesOf(host.Counts)
		page.Hosts = append(page.Hosts, hostRow{host, shares})
	}
	page.OtherHosts = int64(len(hosts) - len(page.Hosts))
	if err := s.chartRate(r.Context(), page); err != nil {
		return err
	}
	if err := s.searchLog(r, page); err != nil {
		return err
	}
	return render(w, http.StatusOK, "job", page)
}

func (s *Site) sourceOfJob(ctx context.Context, id crawl.JobID) (string, error) {
	job, err := s.Archive.Catalog.Frontier.Job(ctx, id)
	if err != nil || job.Source() == 0 {
		return "", err
	}
	source, err := s.Archive.Catalog.Sources.ByID(ctx, job.Source())
	return source.Name, err
}

// chartRate draws the job's fetches from its start to its end, or to now.
func (s *Site) chartRate(ctx context.Context, page *jobPage) error {
	const samples, maxColumns = 600, 40
	from, until := page.Job.Created, page.Job.Finished
	if !page.Job.State.Ended() {
		until = time.Now()
	}
	times, weight, err := s.Archive.Catalog.Captures.SampleFetches(ctx, page.Job.ID, from, until, samples)
	if err != nil || len(times) == 0 {
		return err
	}
	values := make([]float64, min(maxColumns, max(8, len(times)/3)))
	step := max(0, until.Sub(from))/time.Duration(len(values)) + 1
	unit, per := "fetches a second", time.Second
	if step > time.Minute {
		unit, per = "fetches an hour", time.Hour
	}
	for _, t := range times {
		values[min(max(0, int(t.Sub(from)/step)), len(values)-1)] += float64(weight) * per.Seconds() / step.Seconds()
	}
	page.Rate, page.Sampled = columnChart("Rate, in "+unit, unit, from, step, values), weight > 1
	return nil
}

// searchLog fills a page of the log. A search that finds little stops after a
// moment, and offers to go on.
func (s *Site) searchLog(r *http.Request, page *jobPage) error {
	const size, searchTime = 40, 200 * time.Millisecond
	page.Search = frontierdb.LogSearch{
		Outcome: crawl.Outcome(r.FormValue("outcome")), Host: formField(r, "host"),
		Text: formField(r, "q"), Rejected: r.FormValue("rejected") != "",
	}
	if host, err := crawler.NormalHost(page.Search.Host); err == nil { // any other matches nothing
		page.Search.Host = host
	}
	pages := cursorFor(r, "after")
	job, next := frontierdb.Job{ID: page.Job.ID, State: page.Job.State}, rowid.URL(pages.start())
	for start := time.Now(); ; {
		found, place, err := s.Archive.Catalog.Frontier.SearchLog(r.Context(), job, page.Search, next, size-len(page.Log))
		page.Log, next = append(page.Log, found...), place
		if err != nil || next == 0 || len(page.Log) == size || time.Since(start) > searchTime {
			page.Pager = pages.pager(int64(next), "#log")
			return err
		}
	}
}
