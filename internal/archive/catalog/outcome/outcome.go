// Package outcome names what can become of a URL or a capture.
package outcome

// An Outcome says what became of a URL or a capture.
type Outcome string

// The outcomes.
const (
	Queued     Outcome = "queued" // none yet
	Stored     Outcome = "stored"
	Unchanged  Outcome = "unchanged"
	Redirect   Outcome = "redirect"
	Sitemap    Outcome = "sitemap"
	NotRDF     Outcome = "not-rdf"
	Filtered   Outcome = "filtered"
	Held       Outcome = "held" // a source's document has shrunk too much
	Robots     Outcome = "robots"
	Gone       Outcome = "gone"
	Failed     Outcome = "failed"
	OutOfScope Outcome = "out-of-scope"
	Skipped    Outcome = "skipped"
	OverBudget Outcome = "over-budget"
	Cancelled  Outcome = "cancelled"
)

// All lists every outcome, the best first.
func All() []Outcome {
	return []Outcome{Stored, Unchanged, Redirect, Sitemap, NotRDF, Filtered, Held, Robots, Gone, Failed,
		OutOfScope, Skipped, OverBudget, Cancelled, Queued}
}

// HasData reports whether the outcome left a version with statements.
func (o Outcome) HasData() bool { return o == Stored || o == Unchanged }
