package api

import (
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/rdfstore"
)

// A Sighting is one version of a document, and the capture that it was read from.
type Sighting struct {
	Document string `json:"document"`
	// Time is the event time, which reads go by. The capture was recorded at
	// Ingested, read at Processed, and its version stored at Committed.
	Time      time.Time `json:"time"`
	Ingested  time.Time `json:"ingested,omitzero"`
	Processed time.Time `json:"processed,omitzero"`
	Committed time.Time `json:"committed"`
	// Epoch is the first that has the version.
	Epoch rdfstore.Epoch `json:"epoch"`
	// Digest is that of the capture's bytes, and Content that of the version's quads.
	Digest  string `json:"digest"`
	Content string `json:"content"`

	Capture int64                 `json:"capture"`
	Run     int                   `json:"run"`
	Kind    capturedb.CaptureKind `json:"kind,omitempty"`
	Job     rowid.Job             `json:"job,omitempty"`
	Status  int                   `json:"status,omitempty"`
	Outcome outcome.Outcome       `json:"outcome,omitempty"`
	Reason  string                `json:"reason,omitempty"`
	Recipe  string                `json:"recipe,omitempty"`
	// WARC is the capture's own record, if one was kept.
	WARC Place `json:"warc,omitzero"`
	// Original is the earlier capture that holds the bytes, if they had not changed.
	Original int64 `json:"original,omitempty"`
	// Memento is the path at which the server replays the capture.
	Memento string `json:"memento,omitempty"`
}

// A Place is where a WARC record starts.
type Place struct {
	File   string `json:"file"`
	Offset int64  `json:"offset"`
}

// A Version is a line of /api/history.
type Version struct {
	Sighting
	Quads   int64 `json:"quads"`
	Added   int64 `json:"added"`
	Removed int64 `json:"removed"`
	// VersionInfo is the owl:versionInfo of its ontology.
	VersionInfo string `json:"version_info,omitempty"`
	// NoVersion marks a check that gave none, such as one that failed. Document is then the URL that was asked for, and Quads what stood.
	NoVersion bool `json:"no_version,omitempty"`
}

// A Change is a line of /api/diff in JSON.
type Change struct {
	// Change is "added" or "removed".
	Change string `json:"change"`
	// Quad is a line of N-Quads.
	Quad string `json:"quad"`
}

// A RowDiff is how a query's rows differ between two times. A row is listed
// once for each time that it has become more or less frequent.
type RowDiff struct {
	Vars    []string `json:"vars"`
	Removed []Row    `json:"removed"`
	Added   []Row    `json:"added"`
}

// A Fact is a line of /api/facts: a quad, a document, and when the one stated the other.
type Fact struct {
	Quad      string     `json:"quad"`
	Document  string     `json:"document"`
	Intervals []Interval `json:"intervals"`
	// Holds is set if the last interval has not ended.
	Holds bool `json:"holds"`
	// LastSeen is the event time of the last version that had the quad.
	LastSeen time.Time `json:"last_seen"`
}

// An Interval runs from one event time until just before another, or without end.
type Interval struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until,omitzero"`
}

// TruncatedHeader says why the bytes of a capture are not the whole body.
const TruncatedHeader = "Lodestone-Truncated"
