package archive

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/rdfstore"
)

// A Write is a capture's effect on the archive. SetContent, Repeat, Retract or
// Decline gives it a Result, and Commit makes that take effect.
type Write struct {
	Capture capturedb.Capture
	Result  capturedb.ParseResult
	// Document is what the catalog knew of the document, and is brought up to
	// date. Commit saves it if its Checked is the capture's time.
	Document capturedb.Document

	// UnchangedSince, unless it is zero, is a precondition: the version is refused
	// if the document has gained another since that epoch.
	UnchangedSince rdfstore.Epoch

	// WithCapture, if set, runs in the transaction that records a new capture, and
	// WithResult in the one that records the result.
	WithCapture, WithResult func(*catalog.Tx) error

	// Commit sets Epoch to the first that has the version, if there is one, and
	// Changed if the store now shows something else than before. It sets Refused if the precondition failed.
	Epoch            rdfstore.Epoch
	Changed, Refused bool

	content    rdfstore.Content
	hasVersion bool // content goes to the store, even if it is empty
	// resultRecorded is set while the catalog has Result as it stands, but for the time of the commit.
	resultRecorded bool

	problems      []capturedb.Problem // those not yet in the catalog
	savedProblems int64
}

// HasVersion reports whether the write adds a version to its document.
func (w *Write) HasVersion() bool { return w.hasVersion }

// Version returns what the write adds to the store.
func (w *Write) Version() rdfstore.Version {
	c := &w.Capture
	return rdfstore.Version{Document: c.Document, Time: c.Time, Capture: c.ID, Run: w.Result.Run, Content: w.content, UnchangedSince: w.UnchangedSince}
}

// Discard frees what the store has staged for a write that will not be committed.
func (w *Write) Discard() { w.content.Discard() }

// SetContent makes the write a version with a new content, which may be empty.
func (w *Write) SetContent(content rdfstore.Content, operator, reason string) {
	var digest []byte
	if content.Digest != (rdfstore.Digest{}) {
		digest = content.Digest[:]
	}
	w.setVersion(content, digest)
	w.Conclude(operator, outcome.Stored, reason)
}

// Repeat makes the write a version with the content that an earlier capture gave.
func (w *Write) Repeat(content []byte, of int64, why string) {
	var digest rdfstore.Digest
	copy(digest[:], content)
	if bytes.Equal(content, w.Document.CurrentDigest) {
		w.Result.Rejected = w.Document.Rejected
	}
	w.setVersion(rdfstore.Content{Digest: digest}, content)
	w.Conclude("filter", outcome.Unchanged, fmt.Sprintf("%s as in capture %d", why, of))
}

// Retract makes the write an empty version of its document.
func (w *Write) Retract(o outcome.Outcome, reason string) {
	w.setVersion(rdfstore.Content{}, nil)
	w.Document = capturedb.Document{Checked: w.Capture.Time}
	w.Conclude("retract", o, reason)
}

// Decline ends the write with no version: whatever the store shows, stands.
func (w *Write) Decline(o outcome.Outcome, reason string) {
	if w.Document.CurrentDigest != nil && o != outcome.Redirect {
		reason += LastVersionStands
	}
	w.hasVersion = false
	w.Conclude("filter", o, reason)
}

func (w *Write) setVersion(content rdfstore.Content, digest []byte) {
	w.content, w.hasVersion, w.Result.Content = content, true, digest
	w.Document.Checked, w.Document.CurrentDigest, w.Document.Rejected = w.Capture.Time, digest, w.Result.Rejected
}

// Conclude sets the outcome, as the decision of an operator. It leaves the version as it is.
func (w *Write) Conclude(operator string, o outcome.Outcome, reason string) {
	w.Result.Outcome, w.Result.Reason, w.Result.Processed = o, reason, time.Now()
	output := string(o)
	if o.HasData() {
		output = "kept"
	}
	w.Decide(capturedb.Decision{Operator: operator, Input: "the capture", Output: output, Reason: reason})
}

// Decide adds a step to the write's lineage.
func (w *Write) Decide(d capturedb.Decision) { w.Result.Decisions = append(w.Result.Decisions, d) }

// problemsInMemory is how many problems wait for the commit. More go to the catalog at once.
const problemsInMemory = 2000

// AddProblem notes a rejected statement or a repair of a write.
func (a *Archive) AddProblem(ctx context.Context, w *Write, p capturedb.Problem) error {
	w.problems = append(w.problems, p)
	if len(w.problems) < problemsInMemory {
		return nil
	}
	return a.Catalog.Update(ctx, w.saveProblems)
}

// FirstRejection returns the first rejected statement, if all problems are still in memory.
func (w *Write) FirstRejection() (capturedb.Problem, bool) {
	i := slices.IndexFunc(w.problems, capturedb.Problem.Rejected)
	if i < 0 || w.savedProblems > 0 {
		return capturedb.Problem{}, false
	}
	return w.problems[i], true
}

func (w *Write) saveProblems(tx *catalog.Tx) (err error) {
	if len(w.problems) == 0 {
		return nil
	}
	if w.Capture.ID == 0 {
		if w.Capture.ID, err = tx.Captures.NewCaptureID(); err != nil {
			return err
		}
	}
	err = tx.Captures.AddProblems(w.Capture.ID, w.Result.Run, w.savedProblems, w.problems)
	w.savedProblems += int64(len(w.problems))
	w.problems = w.problems[:0]
	return err
}

func (w *Write) saveResult(tx *catalog.Tx) error {
	if err := w.saveProblems(tx); err != nil {
		return err
	}
	w.Result.Capture = w.Capture.ID
	return tx.Captures.SaveParseResult(&w.Result)
}
