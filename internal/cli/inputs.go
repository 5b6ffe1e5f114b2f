package cli

import (
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/cli/progress"
)

// An input is a file to read.
type input struct {
	path     string // "-" is standard input
	document string
	folder   string // the one that was given, or else the file's own
	size     int64  // -1 if it is a stream
	named    bool   // on the command line, rather than found in a folder
}

// listInputs expands folders, and leaves out what is hidden in them and the archive itself.
func (a *app) listInputs(args []string) (inputs []input, err error) {
	data, _ := os.Stat(a.data)
	for _, arg := range args {
		if arg == "-" {
			inputs = append(inputs, input{path: arg, document: "urn:lodestone:stdin:" + strings.ToLower(rand.Text()), size: -1, named: true})
			continue
		}
		info, err := os.Stat(arg)
		if os.IsNotExist(err) && strings.Contains(arg, "://") {
			return nil, fmt.Errorf("%s is not a file: to fetch a URL, use 'lodestone crawl --depth 0'", arg)
		} else if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			inputs = append(inputs, fileInput(arg, filepath.Dir(arg), info, true))
			continue
		}
		root := arg + string(filepath.Separator) // so that a link to a folder is followed
		err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			info, err := os.Stat(path)
			switch hidden := path != root && strings.HasPrefix(entry.Name(), "."); {
			case entry.IsDir() && (hidden || os.SameFile(info, data)):
				return filepath.SkipDir
			case hidden || entry.IsDir():
			case err != nil || !info.Mode().IsRegular():
				a.note("%s: skipped: it is not a plain file", path)
			default:
				inputs = append(inputs, fileInput(path, arg, info, false))
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return inputs, nil
}

// fileURL returns the name under which a file is loaded.
func fileURL(path string) string {
	absolute, err := filepath.Abs(path)
	if err != nil {
		absolute = path
	}
	name := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(absolute), "/")}
	return name.String()
}

func fileInput(path, folder string, info fs.FileInfo, named bool) input {
	in := input{path: path, document: fileURL(path), folder: folder, size: info.Size(), named: named}
	if !info.Mode().IsRegular() {
		in.size = -1
	}
	return in
}

// A byteCounter counts the bytes that are read from some inputs.
type byteCounter struct {
	read  atomic.Int64
	total int64
}

func newByteCounter(inputs []input) *byteCounter {
	g := new(byteCounter)
	for _, in := range inputs {
		if in.size < 0 {
			return new(byteCounter)
		}
		g.total += in.size
	}
	return g
}

func (g *byteCounter) state() progress.State {
	s := progress.State{Done: g.read.Load(), Total: g.total}
	s.Text = "read " + units.Bytes(s.Done)
	if s.Total > 0 {
		s.Text += " of " + units.Bytes(s.Total)
	}
	return s
}

type countingReader struct {
	io.Reader
	counter *byteCounter
}

func (r countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.counter.read.Add(int64(n))
	return n, err
}

// A problemList prints each rejected statement, and the first few of each kind of repair.
type problemList struct {
	meter   *progress.Meter
	repairs map[string]int
	saved   *rejectFile // nil unless they are to be saved
}

// placeOf says where in a file a problem is.
func placeOf(file string, p filters.Problem) string {
	if p.Member != "" {
		file += " (" + p.Member + ")"
	}
	if p.Line > 0 {
		file += ": " + p.Position.String()
	}
	return file
}

func (l *problemList) print(file string, p filters.Problem) {
	const shownRepairs = 3
	l.saved.add(file, p)
	file = placeOf(file, p)
	if p.Rejected() {
		l.meter.Printf("%s: rejected: %s", file, p.Reason)
		return
	}
	if l.repairs == nil {
		l.repairs = make(map[string]int)
	}
	l.repairs[p.Repair]++
	if l.repairs[p.Repair] <= shownRepairs {
		l.meter.Printf("%s: repaired (%s): %s", file, p.Repair, p.Reason)
	} else if l.repairs[p.Repair] == shownRepairs+1 {
		l.meter.Printf("Further repairs of the kind %q are only counted.", p.Repair)
	}
}

// problemCounts returns the numbers of rejections and repairs, as text to append to other counts.
func problemCounts(rejected, repaired int64) (text string) {
	if rejected > 0 {
		text += ", " + units.Count(rejected, "statement") + " rejected"
	}
	if repaired > 0 {
		text += ", " + units.Count(repaired, "repair")
	}
	return text
}
