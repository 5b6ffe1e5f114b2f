package ingest

import (
	"fmt"
	"net/http"

	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
)

// An Item is a capture on its way to the store.
type Item struct {
	archive.Write
	// Fault is set by Read if the capture's bytes, or the recipe, made it fail.
	Fault error
	// Holding is set by Read for a page with only incidental statements, which was not let replace real data.
	Holding bool
	// Untidy counts the repairs that Read would have made with the option Tidy.
	Untidy int64
	// KeptSourceLabels is set if its blank nodes were too many to be labelled by their statements.
	KeptSourceLabels bool

	delivery     *delivery // nil unless there are destinations
	routed       bool      // the recipe chose among them
	destinations []string
}

// NewItem returns the item of a capture.
func NewItem(c capturedb.Capture) *Item { return &Item{Write: archive.Write{Capture: c}} }

// JudgeStatus ends an item whose HTTP status says that its body is not the
// document, and reports whether it did.
func (it *Item) JudgeStatus(status int) bool {
	reason := fmt.Sprintf("HTTP %d %s", status, http.StatusText(status))
	switch {
	case status == http.StatusNotFound || status == http.StatusGone:
		it.Retract(outcome.Gone, reason)
	case status == http.StatusOK || status == http.StatusNonAuthoritativeInfo:
		return false
	case status/100 == 2 && status != http.StatusPartialContent:
		it.Decline(outcome.NotRDF, reason)
	case status/100 == 3 && status != http.StatusNotModified:
		it.Decline(outcome.Redirect, reason)
	default:
		it.Decline(outcome.Failed, reason)
	}
	return true
}

// FailForRetry fails an item that has its reading, so that it can be retried. Any version that it has is still stored.
func (it *Item) FailForRetry(cause error) {
	it.Document.ParseFingerprint = 0
	it.Conclude("park", outcome.Failed, fmt.Sprintf("parked: %v; for the archive: %s, %s", cause, it.Result.Outcome, it.Result.Reason))
}
