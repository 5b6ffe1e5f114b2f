package catalog

import (
	"context"
	"encoding/hex"
	"fmt"
	"strings"
	"time"
)

// A CaptureKind says how a capture came about.
type CaptureKind string

// The kinds of capture.
const (
	Fetched  CaptureKind = "fetch"
	Loaded   CaptureKind = "load"
	Pushed   CaptureKind = "push"
	Imported CaptureKind = "warc"    // a record of a loaded WARC file
	Context  CaptureKind = "context" // a remote JSON-LD context
	Pruned   CaptureKind = "prune"   // the finding that a document is no longer listed
)

// A Digest is the SHA-256 of a body. As text it reads "sha256:" and hex digits.
type Digest []byte

func (d Digest) String() string {
	if len(d) == 0 {
		return ""
	}
	return "sha256:" + hex.EncodeToString(d)
}

// MarshalText implements encoding.TextMarshaler.
func (d Digest) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Digest) UnmarshalText(text []byte) (err error) {
	*d, err = hex.DecodeString(strings.TrimPrefix(string(text), "sha256:"))
	return err
}

// A Capture is one HTTP exchange, loaded file or pushed graph. It never changes.
type Capture struct {
	ID       int64       `json:"id"`
	Kind     CaptureKind `json:"kind"`
	Document string      `json:"document"`
	Job      JobID       `json:"job,omitempty"`
	URL      URLID       `json:"-"`
	Status   int         `json:"status,omitempty"`
	// MediaType is the Content-Type that was declared.
	MediaType string `json:"media_type,omitempty"`
	// Size and Digest are those of the body as it was sent.
	Size   int64  `json:"size"`
	Digest Digest `json:"digest,omitempty"`
	// File and Offset are the place of the WARC record, if one was kept.
	File   string `json:"warc_file,omitempty"`
	Offset int64  `json:"warc_offset,omitempty"`
	// Original is the earlier capture that holds the body, if it had not changed.
	Original int64 `json:"original,omitempty"`
	// Note says what was unusual about getting it.
	Note string `json:"note,omitempty"`
	// Time is the event time, and Ingested when the catalog recorded the capture.
	Time     time.Time `json:"time"`
	Ingested time.Time `json:"ingested"`
}

// IsOf reports whether the capture is of a document, whose name the catalog may have had to clean.
func (c *Capture) IsOf(document string) bool { return c.Document == clean(document) }

const selectCaptures = `SELECT id, kind, document, job, url, status, media_type, size, digest, warc_file, warc_offset,
	original, note, event_time, ingested FROM captures `

func (c *Capture) fields() []any {
	return []any{&c.ID, &c.Kind, &c.Document, &c.Job, &c.URL, &c.Status, &c.MediaType, &c.Size, (*[]byte)(&c.Digest),
		&c.File, &c.Offset, &c.Original, &c.Note, timeField{&c.Time}, timeField{&c.Ingested}}
}

// NewCaptureID sets a number aside for a capture that is still being read.
func (tx *Tx) NewCaptureID() (int64, error) { return tx.reserve("capture", 1) }

// AddCaptures records captures, and numbers those that have no ID yet.
func (tx *Tx) AddCaptures(captures []*Capture, now time.Time) error {
	unnumbered := 0
	for _, c := range captures {
		if c.ID == 0 {
			unnumbered++
		}
	}
	next, err := tx.reserve("capture", unnumbered)
	if err != nil {
		return err
	}
	for _, c := range captures {
		if c.ID == 0 {
			c.ID = next
			next++
		}
		c.Ingested = now
		err := tx.exec(`INSERT INTO captures VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			c.ID, string(c.Kind), clean(c.Document), hashOf(c.Document), int64(c.Job), int64(c.URL), c.Status, clean(c.MediaType), c.Size,
			[]byte(c.Digest), c.File, c.Offset, c.Original, clean(c.Note), micros(c.Time), micros(now))
		if err != nil {
			return err
		}
	}
	return nil
}

// Capture returns a capture by its id.
func (r reader) Capture(ctx context.Context, id int64) (Capture, error) {
	var c Capture
	err := r.one(ctx, selectCaptures+`WHERE id = ?`, []any{id}, c.fields()...)
	return c, named(err, fmt.Sprintf("capture %d", id))
}

// CapturesOf returns the captures of a document, by event time.
func (r reader) CapturesOf(ctx context.Context, document string) ([]Capture, error) {
	return collect(ctx, r, (*Capture).fields, selectCaptures+`WHERE hash = ? AND document = ? ORDER BY event_time, id`,
		hashOf(document), clean(document))
}

// LatestContext returns the last capture of a remote JSON-LD context.
func (r reader) LatestContext(ctx context.Context, url string) (Capture, error) {
	var c Capture
	err := r.one(ctx, selectCaptures+`WHERE hash = ? AND document = ? AND kind = 'context' ORDER BY event_time DESC, id DESC LIMIT 1`,
		[]any{hashOf(url), clean(url)}, c.fields()...)
	return c, err
}

// CapturesAfter returns the n captures that follow the one with the given id.
func (r reader) CapturesAfter(ctx context.Context, id int64, n int) ([]Capture, error) {
	return collect(ctx, r, (*Capture).fields, selectCaptures+`WHERE id > ? ORDER BY id LIMIT ?`, id, n)
}
