package crawler

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
)

// An Outcome says what became of a URL. docs/crawling.md explains each.
type Outcome = outcome.Outcome

// An Entry is one URL of a job: how it was found, and what became of it.
type Entry struct {
	Job   JobID  `json:"job"`
	URL   string `json:"url"`
	Depth int    `json:"depth"`
	// Via is the URL that led here, and is empty for a seed.
	Via string `json:"via"`
	// Link names the kind of link by which it did, and Predicate the property, if there was one.
	Link      string `json:"link"`
	Predicate string `json:"predicate,omitempty"`
	// Status is that of the HTTP reply, or 0.
	Status  int     `json:"status"`
	Outcome Outcome `json:"outcome"`
	Reason  string  `json:"reason"`
	// Target is where a redirect leads.
	Target  string    `json:"target,omitempty"`
	Time    time.Time `json:"time,omitzero"`
	Capture int64     `json:"capture,omitempty"`
	// MediaType is what the server declared, and Syntax what the body turned out to be.
	MediaType string `json:"media_type,omitempty"`
	Syntax    string `json:"syntax,omitempty"`
	Bytes     int64  `json:"bytes,omitempty"`
	Quads     int64  `json:"quads,omitempty"`
	Rejected  int64  `json:"rejected,omitempty"`
}

func entryOf(v frontierdb.Visit) Entry {
	return Entry{
		Job: v.Job, URL: v.URL, Depth: v.Depth, Via: v.Via, Link: v.Link, Predicate: v.Predicate,
		Status: v.Status, Outcome: v.Outcome, Reason: v.Reason, Target: v.Target, Time: v.Time, Capture: v.Capture,
		MediaType: v.MediaType, Syntax: v.Syntax, Bytes: v.Bytes, Quads: v.Quads, Rejected: v.Rejected,
	}
}

// A LogFilter picks entries. The zero LogFilter picks all.
type LogFilter struct {
	Outcomes []Outcome `json:"outcomes,omitempty"`
	// Host has its port, if that is not the default.
	Host string `json:"host,omitempty"`
}

// Log yields a job's URLs in the order in which they were found. An error ends it.
func (js *Jobs) Log(ctx context.Context, id JobID, f LogFilter) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		job, err := js.catalog.Frontier.Job(ctx, id)
		err = cmp.Or(err, f.normalize())
		if err != nil {
			yield(Entry{}, err)
			return
		}
		for visit, err := range js.catalog.Frontier.Log(ctx, job.ID, frontierdb.Filter{Outcomes: f.Outcomes, Host: f.Host}) {
			if !yield(entryOf(visit), err) {
				return
			}
		}
	}
}

func (f *LogFilter) normalize() (err error) {
	for _, o := range f.Outcomes {
		if !slices.Contains(outcome.All(), o) {
			return invalidError{fmt.Errorf("%q is not an outcome; they are %v", o, outcome.All())}
		}
	}
	if f.Host != "" {
		f.Host, err = NormalHost(f.Host)
		if err != nil {
			return invalidError{err}
		}
	}
	return nil
}
