package ingest

import (
	"bytes"
	"fmt"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/rdfstore"
)

// An Item is a capture on its way to the store. Read, Repeat, Retract or
// Decline gives it a Reading, and Commit makes that take effect.
type Item struct {
	Capture catalog.Capture
	Result  catalog.ParseResult
	// Document is what the catalog knew of the document, and is brought up to
	// date. Commit saves it if its Checked is the capture's time.
	Document catalog.Document
	// Changed is set by Commit if the store now shows something else than before.
	Changed bool

	content   rdfstore.Content
	versioned bool // content goes to the store, even if it is empty

	problems []catalog.Problem // those not yet in the catalog
	recorded int64

	delivery     *delivery // nil unless there are destinations
	routed       bool      // the recipe chose among them
	destinations []string
}

// eventTime cuts a time to what the catalog keeps, so that a capture that is
// read again after a crash has the same time.
func eventTime(t time.Time) time.Time { return t.UTC().Truncate(time.Microsecond) }

// Decline ends an item with no version: whatever the store shows, stands.
func (it *Item) Decline(outcome catalog.Outcome, reason string) {
	if it.Document.CurrentDigest != nil && outcome != catalog.Redirect {
		reason += "; the last good version stands"
	}
	it.versioned = false
	it.conclude("filter", outcome, reason)
}

// Retract makes the item an empty version of its document.
func (it *Item) Retract(outcome catalog.Outcome, reason string) {
	it.stand(rdfstore.Content{}, nil)
	it.Document = catalog.Document{Checked: it.Capture.Time}
	it.conclude("retract", outcome, reason)
}

// Repeat makes the item a version with the content that an earlier reading gave.
func (it *Item) Repeat(content []byte, of int64, why string) {
	var digest rdfstore.Digest
	copy(digest[:], content)
	if bytes.Equal(content, it.Document.CurrentDigest) {
		it.Result.Rejected = it.Document.Rejected
	}
	it.stand(rdfstore.Content{Digest: digest}, content)
	it.conclude("filter", catalog.Unchanged, fmt.Sprintf("%s as in capture %d", why, of))
}

func (it *Item) stand(content rdfstore.Content, digest []byte) {
	it.content, it.versioned, it.Result.Content = content, true, digest
	it.Document.Checked, it.Document.CurrentDigest, it.Document.Rejected = it.Capture.Time, digest, it.Result.Rejected
}

func (it *Item) conclude(operator string, outcome catalog.Outcome, reason string) {
	it.Result.Outcome, it.Result.Reason, it.Result.Processed = outcome, reason, time.Now()
	output := string(outcome)
	if outcome.HasData() {
		output = "kept"
	}
	it.Decide(catalog.Decision{Operator: operator, Input: "the capture", Output: output, Reason: reason})
}

// Decide adds a step to the item's lineage.
func (it *Item) Decide(d catalog.Decision) { it.Result.Decisions = append(it.Result.Decisions, d) }
