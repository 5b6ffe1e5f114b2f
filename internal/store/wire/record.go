// Package wire defines what the store writes to the commit log: parts, which
// carry quads to one shard, and records, which every shard reads.
package wire

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/lodestone/lodestone/internal/base/weburl"
)

// The first byte of an entry is the lowest format version that can express it, so
// an older replica refuses exactly the records that it would apply wrongly.
const (
	formatVersion = 1
	// conditionalVersion adds Version.UnchangedSince and Record.Remove.
	conditionalVersion = 2
)

// An Attempt names one try at writing some parts.
type Attempt string

// NewAttempt returns a name that no other attempt has.
func NewAttempt() Attempt { return Attempt(rand.Text()) }

// A Digest identifies one of a document's contents by its quads. The zero Digest is that of no quads.
type Digest [16]byte

// MarshalText writes the digest in hexadecimal.
func (d Digest) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, d[:]), nil }

// UnmarshalText reads what MarshalText wrote.
func (d *Digest) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(d)) {
		return fmt.Errorf("%q is not a digest", text)
	}
	_, err := hex.Decode(d[:], text)
	return err
}

// A Record makes versions visible and ends the attempts that it names. What they
// staged and no version uses is discarded, so a record without versions is an abort.
type Record struct {
	Committed int64 `json:"committed"` // microseconds from 1970, as all times here
	// Parts gives, for each attempt, how many parts went to each shard.
	Parts map[Attempt][]int `json:"parts,omitempty"`
	// Final marks an abort that a record for the same attempts may still follow,
	// from a writer that was taken for dead. Every shard then ignores that record.
	Final    bool      `json:"final,omitempty"`
	Versions []Version `json:"versions,omitempty"`
	// Forget, in a record with nothing else, erases documents with all their history.
	Forget *weburl.Selection `json:"forget,omitempty"`
	// Remove, in a record with nothing else, drops the versions of these captures. Their contents stay.
	Remove []int64 `json:"remove,omitempty"`
}

// Abort returns a record that discards what some attempts staged. With none, it only marks a place in the log.
func Abort(attempts ...Attempt) *Record {
	record := &Record{Parts: make(map[Attempt][]int)}
	for _, attempt := range attempts {
		record.Parts[attempt] = nil
	}
	return record
}

// A Version is what a document said at one event time.
type Version struct {
	Document string `json:"document"`
	Time     int64  `json:"time"`
	Capture  int64  `json:"capture,omitempty"`
	Run      uint32 `json:"run,omitempty"`
	Digest   Digest `json:"digest"`
	Quads    int64  `json:"quads"` // distinct
	// Attempt and Slot say where the quads were staged. Without an attempt, the
	// digest is zero or names a content that the document had before.
	Attempt Attempt `json:"attempt,omitempty"`
	Slot    int     `json:"slot,omitempty"`
	// UnchangedSince, if set, has the version ignored if its document has one from a later position.
	UnchangedSince *uint64 `json:"unchangedSince,omitempty"`
}

// Encode returns the record's bytes.
func (r *Record) Encode() ([]byte, error) {
	body, err := json.Marshal(r)
	version := byte(formatVersion)
	if r.Remove != nil || slices.ContainsFunc(r.Versions, func(v Version) bool { return v.UnchangedSince != nil }) {
		version = conditionalVersion
	}
	return append([]byte{version}, body...), err
}

// DecodeRecord reads what Encode wrote.
func DecodeRecord(data []byte) (*Record, error) {
	body, err := cutVersion(data)
	if err != nil {
		return nil, err
	}
	r := new(Record)
	if err := json.Unmarshal(body, r); err != nil {
		return nil, fmt.Errorf("unreadable commit record: %w", err)
	}
	return r, nil
}

func cutVersion(data []byte) ([]byte, error) {
	if len(data) == 0 {
		return nil, errMalformed
	}
	if data[0] < formatVersion || data[0] > conditionalVersion {
		return nil, fmt.Errorf("the commit log has an entry of format version %d, and this program reads up to version %d: use a newer Lodestone",
			data[0], conditionalVersion)
	}
	return data[1:], nil
}
