package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/cli/progress"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/client"
)

// listRejected writes the rejected statements of the latest version of some files or documents.
func (a *app) listRejected(ctx context.Context, c client.Client, w io.Writer, name string, asJSON bool) error {
	inputs := []input{{document: documentName(name), named: true}}
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		if inputs, err = a.listInputs([]string{name}); err != nil {
			return err
		}
	}
	for _, in := range inputs {
		var last api.Version
		err := c.History(ctx, in.document, true, api.Moment{}, func(v api.Version) error {
			last = v
			return nil
		})
		if err == nil {
			err = writeRejections(ctx, c, w, crawl.Entry{URL: last.Document, Capture: last.Capture, Rejected: 1}, asJSON)
		}
		if err != nil && (in.named || !api.HasStatus(err, http.StatusNotFound)) {
			return err
		}
	}
	return nil
}

// A rejectFile gets each rejected statement's place and reason as a comment, and then its original lines.
type rejectFile struct {
	file  *os.File
	found map[string][]filters.Problem // by path, or by the URL of a WARC record
}

// createRejectFile returns nil for no path. It refuses to overwrite an input.
func createRejectFile(path string, inputs []input) (*rejectFile, error) {
	if path == "" {
		return nil, nil
	}
	if slices.ContainsFunc(inputs, func(in input) bool { return fileURL(in.path) == fileURL(path) }) {
		return nil, usagef("--save-rejected would overwrite %s, which is to be read", path)
	}
	if i := slices.IndexFunc(inputs, func(in input) bool { return in.size < 0 }); i >= 0 {
		return nil, usagef("--save-rejected reads a file twice, which %q does not allow", inputs[i].path)
	}
	file, err := os.Create(path)
	return &rejectFile{file: file, found: map[string][]filters.Problem{}}, err
}

func (r *rejectFile) add(source string, p filters.Problem) {
	if r != nil && p.Rejected() {
		r.found[source] = append(r.found[source], p)
	}
}

// save writes what was added, and closes the file.
func (r *rejectFile) save(ctx context.Context, inputs []input) (err error) {
	if r == nil {
		return nil
	}
	out := bufio.NewWriter(r.file)
	for _, in := range inputs {
		if problems := r.found[in.path]; len(problems) > 0 && err == nil {
			err = copyRejected(ctx, out, in.path, problems)
			delete(r.found, in.path)
		}
	}
	for _, url := range slices.Sorted(maps.Keys(r.found)) { // 'lodestone why' leads to a record's text
		for _, p := range r.found[url] {
			writeReason(out, url, p)
		}
	}
	if err = errors.Join(err, out.Flush(), r.file.Close()); err != nil {
		return fmt.Errorf("saving the rejected statements: %w", err)
	}
	return nil
}

func writeReason(out *bufio.Writer, source string, p filters.Problem) {
	fmt.Fprintln(out, "#", progress.Printable(placeOf(source, p)+": "+p.Reason))
}

var skippedTo = regexp.MustCompile(`; skipped to line (\d+)(, column 1$)?`)

// lastLine returns the last line that a rejection covers.
func lastLine(p filters.Problem) int {
	match := skippedTo.FindStringSubmatch(p.Reason)
	if match == nil {
		return p.Line
	}
	line, _ := strconv.Atoi(match[1]) // it is digits
	if match[2] != "" {
		return line - 1
	}
	return line
}

func copyRejected(ctx context.Context, out *bufio.Writer, path string, problems []filters.Problem) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	slices.SortStableFunc(problems, func(a, b filters.Problem) int { return cmp.Compare(a.Line, b.Line) })
	byMember := map[string][]filters.Problem{}
	for _, p := range problems {
		byMember[p.Member] = append(byMember[p.Member], p)
	}
	return filters.Unpack(ctx, filters.Input{Body: file, Name: path}, filters.Options{}, func(f filters.File) error {
		lines := lineCopier{in: bufio.NewReader(f.Body), next: 1 + f.LinesBefore}
		for _, p := range byMember[f.Member] {
			writeReason(out, path, p)
			if err := errors.Join(lines.copyTo(nil, p.Line-1), lines.copyTo(out, lastLine(p))); err != nil {
				return err
			}
		}
		return nil
	})
}

// A lineCopier passes over lines that end in LF, CR LF or CR, of any length.
type lineCopier struct {
	in   *bufio.Reader
	next int // the number of the line that in is at
}

// copyTo copies up to the end of a line, or skips that far if out is nil.
func (l *lineCopier) copyTo(out *bufio.Writer, last int) error {
	for started := false; l.next <= last; {
		c, err := l.in.ReadByte()
		if errors.Is(err, io.EOF) {
			l.next, c = last, '\n'
			if !started {
				out = nil
			}
		} else if err != nil {
			return err
		}
		if ahead, _ := l.in.Peek(1); c == '\r' && string(ahead) == "\n" { // the next read meets any error again
			continue
		}
		started = c != '\n' && c != '\r'
		if !started {
			l.next, c = l.next+1, '\n'
		}
		if out != nil {
			_ = out.WriteByte(c) // Flush has the error
		}
	}
	return nil
}
