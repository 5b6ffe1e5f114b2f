package lineage

import (
	"context"
	"maps"
	"slices"

	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

// readAhead fills the memos for some rows' statements. It makes one trip to the
// catalog for their captures, one for their results, and one for each link from the seeds.
func (t *Tracer) readAhead(ctx context.Context, rows []Row) error {
	wanted := map[resultID]bool{}
	for _, row := range rows {
		for _, s := range row.Statements {
			if id := (resultID{s.Version.Document, s.Version.Capture, s.Version.Run}); t.origins[id] == nil {
				wanted[id] = true
			}
		}
	}
	if len(wanted) < 2 {
		return nil
	}
	ids := slices.Collect(maps.Keys(wanted))
	captureIDs, runs := make([]int64, len(ids)), make([]capturedb.CaptureRun, len(ids))
	for i, id := range ids {
		captureIDs[i], runs[i] = id.capture, capturedb.CaptureRun{Capture: id.capture, Run: id.run}
	}
	captures, err := t.archive.Catalog.Captures.Captures(ctx, captureIDs)
	if err != nil {
		return err
	}
	results, err := t.archive.Catalog.Captures.ParseResults(ctx, runs)
	if err != nil {
		return err
	}
	var urls []rowid.URL
	for i, id := range ids {
		if captures[i] != nil {
			t.captures.put(id.capture, *captures[i])
			urls = append(urls, captures[i].URL)
		}
		if results[i] != nil {
			t.results.put(id, *results[i])
		}
	}
	return t.readHops(ctx, urls)
}

func (t *Tracer) readHops(ctx context.Context, urls []rowid.URL) error {
	for seen := map[rowid.URL]bool{0: true}; len(urls) > 0; {
		var unknown []rowid.URL
		for _, id := range urls {
			if _, known := t.hops[id]; !known && !seen[id] {
				seen[id], unknown = true, append(unknown, id)
			}
		}
		hops, err := t.archive.Catalog.Frontier.Hops(ctx, unknown)
		if err != nil {
			return err
		}
		urls = nil
		for i, hop := range hops {
			if hop != nil {
				t.hops.put(unknown[i], *hop)
				urls = append(urls, hop.Via)
			}
		}
	}
	return nil
}
