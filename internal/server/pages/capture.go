package pages

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/internal/service/query"
)

type capturePage struct {
	frame
	Capture capturedb.Capture
	Parsed  capturedb.ParseResult
	// ParsedAs is the earlier capture under which the same bytes were parsed, or 0.
	ParsedAs int64
	Problems []*problem
	Pager    pager
	Headers  [][2]string
	Body     body
	// Unreadable says why the body could not be read.
	Unreadable string
}

func (s *Site) capture(w http.ResponseWriter, r *http.Request) error {
	id, err := pathID(r, "capture")
	if err != nil {
		return err
	}
	ctx, page := r.Context(), &capturePage{frame: s.frame("browse", "Capture "+r.PathValue("id"))}
	if page.Capture, err = s.Archive.Catalog.Captures.Capture(ctx, id); err != nil {
		return err
	}
	page.Parsed, err = s.Archive.Catalog.Captures.ParseResult(ctx, id, intParam(r, "run"))
	if catalog.IgnoreNotFound(err) != nil {
		return err
	}
	if err := s.listProblems(r, page); err != nil {
		return err
	}
	if page.Capture.File != "" {
		if err := s.Queries.Limit(ctx, query.Limits{}, func(ctx context.Context) error { return s.readBody(ctx, page) }); err != nil {
			page.Unreadable = err.Error()
		}
	}
	return render(w, http.StatusOK, "capture", page)
}

// listProblems lists a page of a capture's problems. Those of an unchanged refetch were recorded when its bytes were first parsed.
func (s *Site) listProblems(r *http.Request, page *capturePage) error {
	const size = 50
	parsed, run, err := lineage.New(s.Archive, s.Archive.Store.Now()).Parsed(r.Context(), page.Capture, intParam(r, "run"))
	if err != nil {
		return err
	}
	if parsed != page.Capture.ID {
		page.ParsedAs = parsed
	}
	problems, err := s.Archive.Catalog.Captures.Problems(r.Context(), parsed, run, int64(intParam(r, "skip")), size+1)
	page.Pager = pagerFor(r, "skip", size, len(problems) > size)
	for _, p := range problems[:min(size, len(problems))] {
		page.Problems = append(page.Problems, &problem{Problem: p})
	}
	return err
}

// readBody unpacks and decodes a capture as its parser did, and keeps the start of it and the text around each problem.
func (s *Site) readBody(ctx context.Context, page *capturePage) error {
	record, err := s.Archive.Original(ctx, page.Capture)
	if err != nil {
		return err
	}
	defer record.Close()
	for _, name := range slices.Sorted(maps.Keys(record.Header)) {
		if name != "Set-Cookie" { // it may hold a session that the crawl's credentials opened
			page.Headers = append(page.Headers, [2]string{name, truncate(strings.Join(record.Header[name], ", "), maxText)})
		}
	}
	input := filters.Input{Body: record.Body, Name: page.Capture.Document, MediaType: record.Header.Get("Content-Type"), Encoding: record.Header.Get("Content-Encoding")}
	reader := excerptReader{body: &page.Body, problems: slices.Clone(page.Problems)}
	return ignoreStop(filters.Unpack(ctx, input, filters.Options{TempDir: s.Archive.TempDir}, reader.read))
}
