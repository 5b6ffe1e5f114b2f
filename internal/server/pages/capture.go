package pages

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
)

type capturePage struct {
	frame
	Capture  capturedb.Capture
	Parsed   capturedb.ParseResult
	Problems []problem
	Pager    pager
	Headers  [][2]string
	// Lines are the first of the body, which is Cut if it has more and Binary if it is no text.
	Lines                 []line
	Cut, Binary, Unpacked bool
	// Unreadable says why the body could not be read.
	Unreadable string
}

type problem struct {
	capturedb.Problem
	// Text is the line at fault, if it is within reach.
	Text string
}

type line struct {
	Text   string
	Faulty bool
}

func (s *Site) capture(w http.ResponseWriter, r *http.Request) error {
	const size = 50
	id, err := pathID(r, "capture")
	if err != nil {
		return err
	}
	ctx, page := r.Context(), &capturePage{frame: s.frame("browse", "Capture "+r.PathValue("id"))}
	if page.Capture, err = s.Archive.Catalog.Captures.Capture(ctx, id); err != nil {
		return err
	}
	run := intParam(r, "run")
	page.Parsed, err = s.Archive.Catalog.Captures.ParseResult(ctx, id, run)
	if err != nil && !errors.Is(err, catalog.ErrNotFound) {
		return err
	}
	problems, err := s.Archive.Catalog.Captures.Problems(ctx, id, run, int64(intParam(r, "skip")), size+1)
	if err != nil {
		return err
	}
	page.Pager = pagerFor(r, "skip", size, len(problems) > size)
	for _, p := range problems[:min(size, len(problems))] {
		page.Problems = append(page.Problems, problem{Problem: p})
	}
	if page.Capture.File != "" {
		if err := s.readBody(ctx, page); err != nil {
			page.Unreadable = err.Error()
		}
	}
	return render(w, http.StatusOK, "capture", page)
}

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
	body := bufio.NewReader(record.Body)
	if start, _ := body.Peek(2); string(start) == "\x1f\x8b" {
		plain, err := gzip.NewReader(body)
		if err != nil {
			return err
		}
		body, page.Unpacked = bufio.NewReader(plain), true
	}
	start, _ := body.Peek(512)
	page.Binary = bytes.ContainsFunc(start, func(c rune) bool { return c < '\t' })
	if page.Binary {
		return nil
	}
	return page.readLines(body)
}

// readLines keeps the first lines of a body, and those that the page's problems are on.
func (p *capturePage) readLines(body io.Reader) error {
	const shown, longest, maxScanned = 200, 500, 4 << 20
	last := shown
	for _, problem := range p.Problems {
		last = max(last, problem.Line)
	}
	limited := &io.LimitedReader{R: body, N: maxScanned}
	lines := bufio.NewScanner(limited)
	lines.Buffer(nil, maxScanned+1)
	for number := 1; number <= last+1 && lines.Scan(); number++ {
		var l line
		text := func() string { return strings.ToValidUTF8(truncate(lines.Text(), longest), "\uFFFD") }
		for i := range p.Problems {
			if problem := &p.Problems[i]; problem.Line == number && problem.Member == "" {
				problem.Text, l.Faulty = text(), true
			}
		}
		p.Cut = number > shown || limited.N == 0
		if number <= shown {
			l.Text = text()
			p.Lines = append(p.Lines, l)
		}
	}
	return lines.Err()
}
