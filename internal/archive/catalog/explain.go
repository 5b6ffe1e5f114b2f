package catalog

import (
	"context"
	"fmt"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/base/weburl"
)

// An Explanation says why a URL is in the archive, or why it is not.
type Explanation struct {
	// Document is the name under which the URL would be stored.
	Document string `json:"document"`
	// Present is set if the latest version under that name has statements.
	Present bool `json:"present"`
	// Summary gives the answer in a sentence.
	Summary string `json:"summary"`
	// Visits holds the record of each job that met the URL, the latest first.
	Visits []frontierdb.Visit `json:"visits"`
	// Redirects holds the URLs that the latest of those was sent on to.
	Redirects []frontierdb.Visit `json:"redirects,omitempty"`
}

// Explain accounts for a URL, or for the name of a loaded document.
func (c *Catalog) Explain(ctx context.Context, name string) (Explanation, error) {
	doc, err := c.Captures.Document(ctx, name)
	if normal, bad := weburl.Normalize(name); err == nil && bad == nil && doc.Checked.IsZero() {
		name = normal
		doc, err = c.Captures.Document(ctx, name)
	}
	if err != nil {
		return Explanation{}, err
	}
	a := Explanation{Document: name, Present: doc.CurrentDigest != nil}
	a.Visits, err = c.Frontier.VisitsOf(ctx, name)
	if err == nil && len(a.Visits) > 0 {
		a.Redirects, err = c.Frontier.Redirects(ctx, a.Visits[0].Job, a.Visits[0].Target)
	}
	if err == nil {
		a.Summary, err = c.summarize(ctx, a, doc)
	}
	return a, err
}

func (c *Catalog) summarize(ctx context.Context, a Explanation, doc capturedb.Document) (string, error) {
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
	captures, err := c.Captures.CapturesOf(ctx, a.Document)
	if err != nil || len(captures) == 0 {
		return "nothing was loaded under this name, and no job met a link to it that was within its depth and of a kind that it follows", err
	}
	last := captures[len(captures)-1]
	reading, err := c.Captures.LatestParseResult(ctx, last.ID)
	if err != nil {
		return fmt.Sprintf("capture %d has not been read", last.ID), sqldb.IgnoreNotFound(err)
	}
	return fmt.Sprintf("capture %d (%s): %s, %s", last.ID, last.Kind, reading.Outcome, reading.Reason), nil
}
