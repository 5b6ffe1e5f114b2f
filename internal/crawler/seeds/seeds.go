// Package seeds reads lists of URLs as people keep them: one a line, or as a
// column of a spreadsheet's export.
package seeds

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/internal/base/weburl"
)

var (
	otherScheme = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*:(//|[^0-9])`)
	dottedName  = regexp.MustCompile(`\.[a-z][a-z0-9-]+$`)
	nextURL     = regexp.MustCompile(`(?i)^["<]?https?://`)
	urlHeading  = regexp.MustCompile(`(?i)(^|[^a-z])(url|uri|iri|seed|link|address|website|site|homepage|sitemap|domain|host)s?($|[^a-z])`)
)

// Complete turns a seed as it was typed into a URL. One without a scheme gets
// http, from which a site that prefers https redirects. A user and password stay.
func Complete(seed string) (string, error) {
	seed = strings.TrimSpace(seed)
	if len(seed) > 1 && slices.Contains([]string{"<>", `""`, "''"}, seed[:1]+seed[len(seed)-1:]) {
		seed = strings.TrimSpace(seed[1 : len(seed)-1])
	}
	if _, err := weburl.Normalize(seed); !errors.Is(err, weburl.ErrScheme) || otherScheme.MatchString(seed) {
		return seed, err
	}
	seed = "http://" + strings.TrimPrefix(seed, "//")
	url, err := weburl.Normalize(seed)
	if err != nil || strings.Contains(weburl.Host(seed), "@") || !isHostName(weburl.Host(url)) {
		return "", errors.New("it is not a URL")
	}
	return seed, nil
}

// isHostName tells a host from a word or a number that happens to be a valid one.
func isHostName(host string) bool {
	name := weburl.Domain(host)
	_, err := netip.ParseAddr(strings.Trim(name, "[]"))
	return err == nil || name == "localhost" || dottedName.MatchString(name)
}

// A Fault is a line that holds no seed.
type Fault struct {
	Line   int
	Text   string
	Reason string
}

// Read reads a list in UTF-8. The seeds of a table are in the column that its
// heading names, or else in the first that holds a URL.
func Read(r io.Reader, found func(url string) error, fault func(Fault)) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, 1<<20)
	lines.Split(splitLines)
	var t table
	number := 0
	for lines.Scan() {
		number++
		first, line := number, strings.Trim(lines.Text(), " \u00a0\u200b\uFEFF")
		// A quoted cell may hold line ends.
		for t.separator != 0 && t.endsInQuote(line) && number-first < 100 && lines.Scan() {
			number++
			line += "\n" + lines.Text()
		}
		url, err := t.seed(line)
		if err == nil && t.endsInQuote(line) && number > first {
			err = fmt.Errorf("a quote is not closed by line %d", number)
		}
		if err != nil {
			fault(Fault{first, line, err.Error()})
		} else if url != "" {
			if err := found(url); err != nil {
				return err
			}
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("line %d: %w", number+1, err)
	}
	return nil
}

// splitLines ends a line at LF, CR LF or CR.
func splitLines(data []byte, atEOF bool) (int, []byte, error) {
	switch i := bytes.IndexAny(data, "\r\n"); {
	case i >= 0 && data[i] == '\r' && i+1 < len(data) && data[i+1] == '\n':
		return i + 2, data[:i], nil
	case i >= 0 && (data[i] == '\n' || i+1 < len(data) || atEOF):
		return i + 1, data[:i], nil
	case atEOF && len(data) > 0:
		return len(data), data, nil
	}
	return 0, nil, nil
}

// A table is what the lines so far have shown of a list's shape.
type table struct {
	started   bool // a row with a seed has come
	separator byte // 0 for a plain list
	headings  []string
	column    int
	chosen    bool
}

// seed returns the URL in a line, or "" if the line is not meant to hold one.
func (t *table) seed(line string) (string, error) {
	bare := strings.Trim(line, "\t ,;\"")
	if bare == "" || bare[0] == '#' || strings.HasPrefix(bare, "// ") {
		return "", nil
	}
	if !t.started && t.preamble(line) {
		return "", nil
	}
	if t.separator == 0 {
		line, _, _ = strings.Cut(strings.ReplaceAll(line, "\t", " "), " #")
		if words := strings.Fields(line); len(words) > 1 && slices.ContainsFunc(words[1:], nextURL.MatchString) {
			return "", errors.New("it holds more than a URL")
		}
		return Complete(line)
	}
	cells, _ := t.cells(line)
	if !t.chosen {
		t.column, t.chosen = t.pick(cells)
	}
	if !t.chosen || t.column >= len(cells) || cells[t.column] == "" {
		return "", errors.New("it has no URL")
	}
	return Complete(cells[t.column])
}

// preamble learns from a line that no seed has come before, and reports whether
// it is a heading or a hint, and not a row.
func (t *table) preamble(line string) bool {
	if len(line) == 5 && strings.EqualFold(line[:4], "sep=") { // Excel's hint
		t.separator = line[4]
		return true
	}
	if t.separator == 0 {
		t.separator = separatorOf(line)
	}
	cells, _ := t.cells(line)
	t.started = slices.ContainsFunc(cells, isSeed)
	if t.started {
		return false
	}
	isHeading := urlHeading.MatchString(line) && !strings.Contains(line, "://") || len(cells) > 1 && t.headings == nil
	if isHeading {
		t.headings = cells
	}
	return isHeading
}

func isSeed(cell string) bool {
	_, err := Complete(cell)
	return err == nil
}

// pick returns the column of the seeds, judged by the first row that has one.
func (t *table) pick(cells []string) (column int, ok bool) {
	best := 0
	for i, cell := range cells {
		score := 0
		if i < len(t.headings) && urlHeading.MatchString(t.headings[i]) && (cell == "" || isSeed(cell)) {
			score += 3
		}
		if nextURL.MatchString(cell) {
			score += 2
		} else if isSeed(cell) {
			score++
		}
		if score > best {
			column, best = i, score
		}
	}
	return column, best > 0
}

// separatorOf returns the separator of a table's first line, or 0 for a plain
// list. A URL may hold commas and semicolons, so in a line that starts with one
// they only separate if something else gives the table away.
func separatorOf(line string) byte {
	line, _, _ = strings.Cut(strings.ReplaceAll(line, "\t#", " #"), " #")
	line = strings.TrimSpace(line)
	if strings.Contains(line, "\t") {
		return '\t'
	}
	best, most := byte(0), 1
	for _, separator := range []byte(";,|") {
		cells, _ := (&table{separator: separator}).cells(line)
		isTable := !isSeed(cells[0]) || line[0] == '"' || strings.ContainsAny(line, " \"") ||
			!strings.Contains(weburl.Target(cells[0]), "?") && slices.ContainsFunc(cells[1:], nextURL.MatchString) ||
			!isSeed(line) || endsLikeAFile(cells[0]) && separator != ';'
		if isTable && len(cells) > most {
			best, most = separator, len(cells)
		}
	}
	return best
}

// endsLikeAFile reports whether a URL is plainly complete: /data.ttl or /data/.
func endsLikeAFile(url string) bool {
	return !strings.Contains(url, "?") && (strings.HasSuffix(url, "/") || dottedName.MatchString(url))
}

func (t *table) endsInQuote(line string) bool {
	_, open := t.cells(line)
	return open && !strings.HasPrefix(line, "#")
}

// cells splits a row, and reports whether it ends inside a quoted cell.
func (t *table) cells(line string) (cells []string, open bool) {
	var cell []byte
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '"' && open && strings.HasPrefix(line[i+1:], `"`):
			cell, i = append(cell, c), i+1
		case c == '"' && (open || len(bytes.TrimSpace(cell)) == 0):
			open = !open
		case c == t.separator && !open:
			cells, cell = append(cells, string(bytes.TrimSpace(cell))), cell[:0]
		default:
			cell = append(cell, c)
		}
	}
	return append(cells, string(bytes.TrimSpace(cell))), open
}
