package catalog

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/base/weburl"
)

// Path returns the chain of links and redirects that led to a capture, from
// the seed to the capture's own URL. It is empty for what no job fetched.
func (r reader) Path(ctx context.Context, c Capture) ([]Visit, error) {
	var path []Visit
	seen := map[URLID]bool{}
	for id := c.URL; id != 0 && !seen[id]; {
		seen[id] = true
		v, err := r.visit(ctx, `WHERE u.id = ?`, id)
		if err != nil {
			return nil, named(err, fmt.Sprintf("a link on the way to capture %d", c.ID))
		}
		path, id = append(path, v), v.ViaID
	}
	slices.Reverse(path)
	return path, nil
}

// An Explanation says why a URL is in the archive, or why it is not.
type Explanation struct {
	// Document is the name under which the URL would be stored.
	Document string `json:"document"`
	// Present is set if the latest version under that name has statements.
	Present bool `json:"present"`
	// Summary gives the answer in a sentence.
	Summary string `json:"summary"`
	// Visits holds the record of each job that met the URL, the latest first.
	Visits []Visit `json:"visits"`
	// Redirects holds the URLs that the latest of those was sent on to.
	Redirects []Visit `json:"redirects,omitempty"`
}

// Explain accounts for a URL, or for the name of a loaded document.
func (r reader) Explain(ctx context.Context, name string) (Explanation, error) {
	doc, err := r.Document(ctx, name)
	if normal, bad := weburl.Normalize(name); err == nil && bad == nil && doc.Checked.IsZero() {
		name = normal
		doc, err = r.Document(ctx, name)
	}
	if err != nil {
		return Explanation{}, err
	}
	a := Explanation{Document: name, Present: doc.CurrentDigest != nil}
	host, hash := keyOf(name)
	a.Visits, err = r.visits(ctx, `WHERE u.job IN (SELECT id FROM jobs) AND u.host = ? AND u.hash = ? ORDER BY u.job DESC`, host, hash)
	if err == nil && len(a.Visits) > 0 {
		a.Redirects, err = r.Redirects(ctx, a.Visits[0].Job, a.Visits[0].Target)
	}
	if err == nil {
		a.Summary, err = r.summarize(ctx, a, doc)
	}
	return a, err
}

func (r reader) summarize(ctx context.Context, a Explanation, doc Document) (string, error) {
	switch {
	case a.Present:
		return "it is in the archive, last checked at " + doc.Checked.Format(time.RFC3339), nil
	case len(a.Redirects) > 0:
		end := a.Redirects[len(a.Redirects)-1]
		return fmt.Sprintf("in job %d it redirected to %s: %s, %s", end.Job, end.URL, end.Outcome, end.Reason), nil
	case len(a.Visits) > 0 && !a.Visits[0].Outcome.HasData():
		v := a.Visits[0]
		return fmt.Sprintf("in job %d: %s, %s", v.Job, v.Outcome, v.Reason), nil
	}
	captures, err := r.CapturesOf(ctx, a.Document)
	if err != nil || len(captures) == 0 {
		return "nothing was loaded under this name, and no job met a link to it that was within its depth and of a kind that it follows", err
	}
	last := captures[len(captures)-1]
	reading, err := r.LatestParseResult(ctx, last.ID)
	if err != nil {
		return fmt.Sprintf("capture %d has not been read", last.ID), ignoreNotFound(err)
	}
	return fmt.Sprintf("capture %d (%s): %s, %s", last.ID, last.Kind, reading.Outcome, reading.Reason), nil
}
