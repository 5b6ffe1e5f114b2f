package bench

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/cli/bench/dataset"
	"github.com/lodestone/lodestone/internal/cli/bench/report"
	"github.com/lodestone/lodestone/internal/roles/node"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/client"
	"github.com/lodestone/lodestone/internal/service/api/route"
)

// History loads daily versions of changing documents, and compares the archive
// with one that has only their last versions.
type History struct {
	Documents, Versions int64
	// Change is the share of entities that are edited each day.
	Change float64
	Runs   int64
}

// A HistoryResult has the archives that were made, and what was asked of them.
type HistoryResult struct {
	Documents int64         `json:"documents"`
	Versions  int64         `json:"versions"`
	Archives  []ArchiveSize `json:"archives"`
	Queries   []PastQuery   `json:"queries"`
	Requests  []PastRequest `json:"requests"`
}

// An ArchiveSize is a closed data folder, and the work that last changed it.
type ArchiveSize struct {
	Name string `json:"name"`
	// Quads sums those of all versions that were loaded, and Changed counts the versions that differed.
	Quads     int64   `json:"quads"`
	Changed   int64   `json:"changed"`
	Seconds   float64 `json:"seconds"`
	DiskBytes int64   `json:"disk_bytes"`
}

// A PastQuery is one query without history, and with it at several times.
type PastQuery struct {
	Name      string `json:"name"`
	NoHistory Answer `json:"no_history"`
	Present   Answer `json:"present"`
	Middle    Answer `json:"as_of_middle"`
	First     Answer `json:"as_of_first"`
}

// A PastRequest is a diff, a history or a lineage.
type PastRequest struct {
	Name string `json:"name"`
	Answer
	// Plain is the same query without its lineage.
	Plain Latency `json:"plain,omitzero"`
}

// day returns the event time of a version.
func day(version int64) time.Time { return time.Date(2000, 1, 1+int(version), 0, 0, 0, 0, time.UTC) }

func (h History) run(ctx context.Context, b *Bench, r *Result) error {
	const perDocument = 10
	result, world := &HistoryResult{Documents: h.Documents, Versions: h.Versions}, b.world("history", h.Documents*perDocument, perDocument)
	r.History, world.Change = result, h.Change
	last, err := h.load(ctx, b, "last", world, h.Versions-1)
	if err != nil {
		return err
	}
	all, err := h.load(ctx, b, "all", world, 0)
	if err != nil {
		return err
	}
	last.Name, all.Name = "last versions only", "all versions"
	result.Archives = []ArchiveSize{last, all}

	compacted := all
	compacted.Name = "all, compacted"
	compacted.DiskBytes, err = b.withServer(ctx, "all", 0, func(versioned *api.Client) error {
		if _, err := b.withServer(ctx, "last", 0, func(flat *api.Client) error {
			return h.askQueries(ctx, b, flat, versioned, world, result)
		}); err != nil {
			return err
		}
		if err := h.askRequests(ctx, b, versioned, world, result); err != nil {
			return err
		}
		b.announce("compacting")
		start := time.Now()
		_, err := client.Client{HTTP: versioned}.Compact(ctx)
		compacted.Seconds = time.Since(start).Seconds()
		return err
	})
	if err == nil {
		result.Archives = append(result.Archives, compacted)
	}
	return err
}

// load makes an archive of the versions from first on.
func (h History) load(ctx context.Context, b *Bench, name string, world dataset.World, first int64) (size ArchiveSize, err error) {
	size.DiskBytes, err = b.withArchive(ctx, name, node.Options{}, func(n *node.Node) error {
		f, start := &feed{client: n.Client()}, time.Now()
		for version := first; version < h.Versions; version++ {
			world.Version = int(version)
			f.source, f.time, f.next = world, day(version), 0
			if err := f.sendAll(ctx, b, fmt.Sprintf("version %d of %d", version+1, h.Versions), h.Documents); err != nil {
				return err
			}
		}
		size.Quads, size.Changed, size.Seconds = f.stored.Quads, f.stored.Changed, time.Since(start).Seconds()
		return nil
	})
	return size, err
}

func (h History) askQueries(ctx context.Context, b *Bench, flat, versioned *api.Client, world dataset.World, result *HistoryResult) error {
	queries := world.Queries()
	for i, query := range queries {
		b.show("asking "+query.Name, int64(i), int64(len(queries)), "request")
		var err error
		measure := func(c *api.Client, params url.Values) (a Answer) {
			if err == nil {
				a, err = sparqlRequest(query, params).measure(ctx, c, h.Runs)
			}
			return a
		}
		q := PastQuery{
			Name: query.Name, NoHistory: measure(flat, nil), Present: measure(versioned, nil),
			Middle: measure(versioned, url.Values{"as-of": {stamp(day(h.Versions / 2))}}),
			First:  measure(versioned, url.Values{"as-of": {stamp(day(0))}}),
		}
		if err != nil {
			return fmt.Errorf("the query %s: %w", query.Name, err)
		}
		if q.Present.Rows != q.NoHistory.Rows {
			return fmt.Errorf("the query %s has %d rows with history, but %d without", query.Name, q.Present.Rows, q.NoHistory.Rows)
		}
		result.Queries = append(result.Queries, q)
	}
	return nil
}

func (h History) askRequests(ctx context.Context, b *Bench, c *api.Client, world dataset.World, result *HistoryResult) error {
	add := func(name string, q timedRequest, plain Latency) error {
		b.announce("asking for " + name)
		answer, err := q.measure(ctx, c, h.Runs)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		result.Requests = append(result.Requests, PastRequest{name, answer, plain})
		return nil
	}
	document, first, yesterday := world.Name(h.Documents/2), stamp(day(0)), stamp(day(h.Versions-2))
	for _, request := range []struct {
		name, path string
		params     url.Values
	}{
		{"history of a document", route.History.Path, url.Values{"document": {document}}},
		{"diff of a document, all days", route.Diff.Path, url.Values{"document": {document}, "from": {first}}},
		{"diff of the archive, one day", route.Diff.Path, url.Values{"from": {yesterday}}},
		{"diff of the archive, all days", route.Diff.Path, url.Values{"from": {first}}},
	} {
		if err := add(request.name, timedRequest{path: request.path, params: request.params}, Latency{}); err != nil {
			return err
		}
	}
	for i, query := range world.Queries() {
		if query.Name == "lookup" || query.Name == "star" || query.Name == "chain" {
			why := sparqlRequest(query, url.Values{"why": {"true"}, "format": {"json"}})
			if err := add(query.Name+" --why", why, result.Queries[i].Present.Latency); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *HistoryResult) sections() []report.Section {
	sizes := report.Section{
		Title:    units.Count(r.Versions, "version") + " of " + units.Count(r.Documents, "document"),
		Headings: []string{"ARCHIVE", "QUADS LOADED", "CHANGED VERSIONS", "SECONDS", "DISK", "DISK/LAST ONLY"},
	}
	disk := report.NewChart("Size on disk, MiB", report.Bars, "")
	for _, a := range r.Archives {
		sizes.Row(a.Name, units.Number(a.Quads), units.Number(a.Changed), report.Figure(a.Seconds), units.Bytes(a.DiskBytes),
			report.Ratio(float64(a.DiskBytes), float64(r.Archives[0].DiskBytes)))
		disk.Add(a.Name, float64(a.DiskBytes)/mebibyte)
	}
	sizes.Charts = []report.Chart{disk}

	queries := report.Section{Title: "Queries before compaction, median ms", Headings: []string{"QUERY", "ROWS", "NO HISTORY", "PRESENT", "AS OF MIDDLE", "AS OF FIRST", "MIDDLE/PRESENT"}}
	chart := report.NewChart("Median ms, on a logarithmic scale", report.LogBars, "no history", "present", "as of the middle", "as of the first")
	for _, q := range r.Queries {
		queries.Row(q.Name, units.Number(q.Present.Rows), report.Figure(q.NoHistory.Median), report.Figure(q.Present.Median),
			report.Figure(q.Middle.Median), report.Figure(q.First.Median), report.Ratio(q.Middle.Median, q.Present.Median))
		chart.Add(q.Name, q.NoHistory.Median, q.Present.Median, q.Middle.Median, q.First.Median)
	}
	mean := func(series int) float64 { return geometricMean(chart.Series[series].Values) }
	queries.Charts = []report.Chart{chart}
	queries.Notes = []string{fmt.Sprintf("Geometric means: the present takes %s the time without history; as of the middle %s the present's, and as of the first %s.",
		report.Ratio(mean(1), mean(0)), report.Ratio(mean(2), mean(1)), report.Ratio(mean(3), mean(1)))}

	requests := report.Section{Title: "Diffs and lineage", Headings: []string{"REQUEST", "REPLY", "MEDIAN MS", "WITH/WITHOUT WHY"}}
	for _, q := range r.Requests {
		requests.Row(q.Name, units.Bytes(q.Bytes), report.Figure(q.Median), report.Ratio(q.Median, q.Plain.Median))
	}
	return []report.Section{sizes, queries, requests}
}
