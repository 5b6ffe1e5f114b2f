package crawl

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/lodestone/lodestone/internal/catalog"
	"github.com/lodestone/lodestone/internal/weburl"
)

// An Outcome says what became of a URL. docs/crawling.md explains each.
type Outcome = catalog.Outcome

// Outcomes lists every outcome, the best first.
func Outcomes() []Outcome { return catalog.Outcomes() }

// An Entry is one URL of a job: how it was found, and what became of it.
type Entry = catalog.Visit

// A LogFilter picks entries. The zero LogFilter picks all.
type LogFilter struct {
	Outcomes []Outcome `json:"outcomes,omitempty"`
	// Host has its port, if that is not the default.
	Host string `json:"host,omitempty"`
}

// Log yields a job's URLs in the order in which they were found. An error ends it.
func (js *Jobs) Log(ctx context.Context, id JobID, f LogFilter) iter.Seq2[Entry, error] {
	job, err := js.catalog.Job(ctx, id)
	if err == nil {
		err = f.normalize()
	}
	if err != nil {
		return func(yield func(Entry, error) bool) { yield(Entry{}, err) }
	}
	return js.catalog.Log(ctx, job.ID, catalog.Filter{Outcomes: f.Outcomes, Host: f.Host})
}

func (f *LogFilter) normalize() (err error) {
	for _, o := range f.Outcomes {
		if !slices.Contains(Outcomes(), o) {
			return invalid{fmt.Errorf("%q is not an outcome; they are %v", o, Outcomes())}
		}
	}
	if f.Host != "" {
		if f.Host, err = normalHost(f.Host); err != nil {
			return invalid{err}
		}
	}
	return nil
}

// RedirectLine returns an entry as a line of a redirect table, "<from> <to> .",
// or "" if it is no redirect.
func RedirectLine(e Entry) string {
	if e.Target == "" {
		return ""
	}
	return "<" + e.URL + "> <" + e.Target + "> ."
}

// AccessLine returns an entry as a line of an access log in Squid's native
// format, or "" if the URL got no reply. The time that a request took is not kept, and is 0.
func AccessLine(e Entry) string {
	if e.Status == 0 || e.Time.IsZero() {
		return ""
	}
	mediaType := "-"
	if t := weburl.MediaType(e.MediaType); t != "" {
		mediaType = weburl.Escape(t)
	}
	return fmt.Sprintf("%s 0 127.0.0.1 TCP_MISS/%03d %d GET %s - DIRECT/%s %s",
		strconv.FormatFloat(float64(e.Time.UnixMilli())/1000, 'f', 3, 64), e.Status, e.Bytes, e.URL, weburl.Host(e.URL), mediaType)
}
