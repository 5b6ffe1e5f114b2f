package watch

import (
	"encoding/json"
	"time"

	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/watch/trend"
	"github.com/lodestone/lodestone/rdfstore"
)

// An EventType says what an Event tells of.
type EventType string

// The types of event.
const (
	InitialEvent    EventType = "initial"    // the whole first answer
	ChangeEvent     EventType = "change"     // what a commit, or a past instant, did to the answer
	WindowEvent     EventType = "window"     // a window's result
	CorrectionEvent EventType = "correction" // what late data did to a window's result
	TrendEvent      EventType = "trend"      // a window's spikes and dips
	HealthEvent     EventType = "health"     // a named source's new health
)

// An Event is one step of a watch.
type Event struct {
	// ID counts a watch's events from 1, without gaps.
	ID    int64     `json:"id"`
	Watch string    `json:"watch"`
	Type  EventType `json:"type"`
	// Epoch and AsOf, if that is set, are the moment of the archive that was read.
	Epoch rdfstore.Epoch `json:"epoch"`
	AsOf  time.Time      `json:"as_of,omitzero"`
	// Time is the event time of the latest capture behind the event, or the end of its window.
	Time   time.Time `json:"time"`
	Window *Window   `json:"window,omitempty"`
	// Variables name the columns of the rows, and Boolean is the answer to an ASK.
	Variables []string        `json:"variables,omitempty"`
	Boolean   *bool           `json:"boolean,omitempty"`
	Changes   []Change        `json:"changes,omitempty"`
	Findings  []trend.Finding `json:"findings,omitempty"`
	Health    *HealthChange   `json:"health,omitempty"`
	// More is set if the next event goes on with the same step.
	More bool `json:"more,omitempty"`
	// Omitted counts the changes and findings that a NATS message had no room for. The API has the whole event.
	Omitted int `json:"omitted,omitempty"`
}

// A Window runs from one event time until just before another.
type Window struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	// Corrects is the epoch of the result that a correction applies to, if there was one.
	Corrects rdfstore.Epoch `json:"corrects,omitzero"`
}

// An Op says whether a row came or went.
type Op string

// The two ops.
const (
	Added   Op = "added"
	Removed Op = "removed"
)

// A Change is one row that came or went. A true ASK has one empty row, and a
// triple is a row of subject, predicate and object.
type Change struct {
	Op  Op      `json:"op"`
	Row api.Row `json:"row"`
	// Captures are those behind the change, and MoreCaptures counts the ones that are not listed.
	Captures     []Cause `json:"captures,omitempty"`
	MoreCaptures int     `json:"more_captures,omitempty"`
	// Lineage is there only when it is asked for.
	Lineage *api.Lineage `json:"lineage,omitempty"`
}

// A Cause names a capture.
type Cause struct {
	Capture  int64     `json:"capture"`
	Document string    `json:"document"`
	Time     time.Time `json:"time"`
}

// An event holds no more than this, which fits in a NATS message, unless a single row is larger.
const maxChanges, maxEventBytes = 1000, 512 << 10

// split returns the events that carry an event's changes.
func (e Event) split() (events []Event, err error) {
	first, size := 0, 0
	for i, c := range e.Changes {
		encoded, err := json.Marshal(c)
		if err != nil {
			return nil, err
		}
		if i-first == maxChanges || i > first && size+len(encoded) > maxEventBytes {
			part := e
			part.Changes, part.More = e.Changes[first:i], true
			events, first, size = append(events, part), i, 0
		}
		size += len(encoded)
	}
	e.Changes = e.Changes[first:]
	return append(events, e), nil
}

// withoutRows returns an event's JSON with a count in place of its changes and findings.
func withoutRows(body []byte) ([]byte, error) {
	var e Event
	if err := json.Unmarshal(body, &e); err != nil {
		return nil, err
	}
	e.Omitted, e.Changes, e.Findings = len(e.Changes)+len(e.Findings), nil, nil
	return json.Marshal(e)
}
