package capturedb

import (
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/base/weburl"
)

// SampleFetches returns when a job's captures between two times were recorded:
// at most n of them, evenly picked, each standing for weight captures.
func (r Reader) SampleFetches(ctx context.Context, job rowid.Job, from, until time.Time, n int64) (times []time.Time, weight int64, err error) {
	first, err := r.firstCaptureSince(ctx, from)
	if err != nil {
		return nil, 0, err
	}
	end, err := r.firstCaptureSince(ctx, until)
	if err != nil {
		return nil, 0, err
	}
	weight = max(1, (end-first+n-1)/n)
	times, err = sqldb.Collect(ctx, r.db, func(t *time.Time) []any { return []any{sqldb.Time(t)} },
		`WITH RECURSIVE picks (id) AS (SELECT CAST(? AS BIGINT) UNION ALL SELECT id + ? FROM picks WHERE id + ? < ?)
		SELECT c.ingested FROM picks CROSS JOIN captures c WHERE c.id = picks.id AND c.job = ? AND c.kind = ?`,
		first, weight, weight, end, job, Fetched)
	return times, weight, err
}

// firstCaptureSince bisects the captures, whose numbers rise with the time of their recording.
func (r Reader) firstCaptureSince(ctx context.Context, t time.Time) (int64, error) {
	low, high := int64(1), int64(0)
	if err := r.db.One(ctx, `SELECT COALESCE(MAX(id), 0) + 1 FROM captures`, nil, &high); err != nil {
		return 0, err
	}
	for low < high {
		middle, ingested := (low+high)/2, int64(0)
		if err := r.db.One(ctx, `SELECT ingested FROM captures WHERE id >= ? ORDER BY id LIMIT 1`, []any{middle}, &ingested); err != nil {
			return 0, err
		}
		if ingested < sqldb.Micros(t) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low, nil
}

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
	Derived  CaptureKind = "derive"  // the answer to a watch's CONSTRUCT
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

// A Capture is one HTTP exchange, loaded file or pushed graph.
type Capture struct {
	ID       int64       `json:"id"`
	Kind     CaptureKind `json:"kind"`
	Document string      `json:"document"`
	Job      rowid.Job   `json:"job,omitempty"`
	URL      rowid.URL   `json:"-"`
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
	// ExpiredVisits counts the visits just after this one that found the same, and have expired.
	ExpiredVisits int64 `json:"expired_visits,omitempty"`
	// BodyExpired is set if its WARC record has expired.
	BodyExpired bool `json:"body_expired,omitempty"`
}

// IsOf reports whether the capture is of a document, whose name the catalog may have had to clean.
func (c *Capture) IsOf(document string) bool { return c.Document == sqldb.Clean(document) }

const selectCaptures = `SELECT id, kind, document, job, url, status, media_type, size, digest, warc_file, warc_offset,
	original, note, event_time, ingested, expired_visits, body_expired FROM captures `

var captureByID = sqldb.NewLookup("id", selectCaptures+`WHERE id = @id`, (*Capture).fields)

func (c *Capture) fields() []any {
	return []any{&c.ID, &c.Kind, &c.Document, &c.Job, &c.URL, &c.Status, &c.MediaType, &c.Size, (*[]byte)(&c.Digest),
		&c.File, &c.Offset, &c.Original, &c.Note, sqldb.Time(&c.Time), sqldb.Time(&c.Ingested), &c.ExpiredVisits, &c.BodyExpired}
}

// AddCaptures records captures, and numbers those that have no ID yet.
func (tx *Tx) AddCaptures(captures []*Capture, now time.Time) error {
	unnumbered := 0
	for _, c := range captures {
		if c.ID == 0 {
			unnumbered++
		}
	}
	ids, err := tx.newIDs(unnumbered)
	if err != nil {
		return err
	}
	for _, c := range captures {
		if c.ID == 0 {
			c.ID, ids = ids[0], ids[1:]
		}
		c.Ingested = now
		if err := tx.insert(insertCaptures, c); err != nil {
			return err
		}
	}
	return tx.checkFilesInUse(captures)
}

// RestoreCapture records a capture under its own ID, unless the catalog has that.
func (tx *Tx) RestoreCapture(c *Capture) error { return tx.insert(restoreCaptures, c) }

const captureColumns = `id, kind text, document text, hash, job, url, status, media_type text, size, digest bytes,
	warc_file text, warc_offset, original, note text, event_time, ingested`

var (
	insertCaptures  = sqldb.Insert("captures", captureColumns, "")
	restoreCaptures = sqldb.Insert("captures", captureColumns, "ON CONFLICT DO NOTHING")
)

func (tx *Tx) insert(set *sqldb.Set, c *Capture) error {
	return tx.db.Add(set,
		c.ID, string(c.Kind), sqldb.Clean(c.Document), rowid.Hash(c.Document), int64(c.Job), int64(c.URL), c.Status, sqldb.Clean(c.MediaType), c.Size,
		[]byte(c.Digest), c.File, c.Offset, c.Original, sqldb.Clean(c.Note), sqldb.Micros(c.Time), sqldb.Micros(c.Ingested))
}

// Capture returns a capture by its id.
func (r Reader) Capture(ctx context.Context, id int64) (Capture, error) {
	c, err := captureByID.Find(ctx, r.db, id)
	return c, sqldb.Named(err, fmt.Sprintf("capture %d", id))
}

// Captures is Capture for several ids. It leaves nil for one that does not exist.
func (r Reader) Captures(ctx context.Context, ids []int64) ([]*Capture, error) {
	return captureByID.FindAll(ctx, r.db, sqldb.Keys(ids))
}

// CapturesOf returns the captures of a document, by event time.
func (r Reader) CapturesOf(ctx context.Context, document string) ([]Capture, error) {
	return sqldb.Collect(ctx, r.db, (*Capture).fields, selectCaptures+`WHERE hash = ? AND document = ? ORDER BY event_time, id`,
		rowid.Hash(document), sqldb.Clean(document))
}

// LatestContext returns the last capture of a remote JSON-LD context.
func (r Reader) LatestContext(ctx context.Context, url string) (Capture, error) {
	var c Capture
	err := r.db.One(ctx, selectCaptures+`WHERE hash = ? AND document = ? AND kind = 'context' ORDER BY event_time DESC, id DESC LIMIT 1`,
		[]any{rowid.Hash(url), sqldb.Clean(url)}, c.fields()...)
	return c, err
}

// CapturesAfter returns the n captures that follow the one with the given id.
func (r Reader) CapturesAfter(ctx context.Context, id int64, n int) ([]Capture, error) {
	return sqldb.Collect(ctx, r.db, (*Capture).fields, selectCaptures+`WHERE id > ? ORDER BY id LIMIT ?`, id, n)
}

// keptReplies is the condition for a capture that is an HTTP reply in WARC.
// The acceptance of a held version has no record of its own, but points at one.
const keptReplies = `kind IN ('fetch', 'warc') AND (warc_file <> '' OR original <> 0 AND body_expired = 0)`

// ReplyBefore returns the kept reply for the same document that precedes a capture by event time.
func (r Reader) ReplyBefore(ctx context.Context, c Capture) (before Capture, err error) {
	err = r.db.One(ctx, selectCaptures+`WHERE hash = ? AND document = ? AND (event_time, id) < (?, ?) AND `+keptReplies+`
		ORDER BY event_time DESC, id DESC LIMIT 1`, []any{rowid.Hash(c.Document), sqldb.Clean(c.Document), sqldb.Micros(c.Time), c.ID}, before.fields()...)
	return before, err
}

// RepliesAfter returns the n kept replies that follow a capture, or the first n
// if that has no ID. Those of a document come together, by event time.
func (r Reader) RepliesAfter(ctx context.Context, c Capture, n int) ([]Capture, error) {
	const order = keptReplies + ` ORDER BY hash, event_time, id LIMIT ?`
	if c.ID == 0 {
		return sqldb.Collect(ctx, r.db, (*Capture).fields, selectCaptures+`WHERE `+order, n)
	}
	return sqldb.Collect(ctx, r.db, (*Capture).fields, selectCaptures+`WHERE (hash, event_time, id) > (?, ?, ?) AND `+order,
		rowid.Hash(c.Document), sqldb.Micros(c.Time), c.ID, n)
}

// CapturesIn returns the captures of the documents that a selection picks.
func (r Reader) CapturesIn(ctx context.Context, s weburl.Selection) (all []Capture, err error) {
	var c Capture
	if len(s.Hosts) > 0 {
		err = r.db.Each(ctx, selectCaptures+`ORDER BY id`, nil, c.fields(), func() {
			if s.Has(c.Document) {
				all = append(all, c)
			}
		})
		return all, err
	}
	for _, document := range slices.Compact(slices.Sorted(slices.Values(s.Documents))) {
		some, err := r.CapturesOf(ctx, document)
		if err != nil {
			return nil, err
		}
		all = append(all, some...)
	}
	return all, nil
}
