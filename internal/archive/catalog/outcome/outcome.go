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

// listing is what people read for Sitemap, which is also the outcome of feeds and of the replies of services.
const listing = "listing"

// Label returns the outcome's name in text for people.
func (o Outcome) Label() string {
	if o == Sitemap {
		return listing
	}
	return string(o)
}

// Named returns the outcome that has a name or a label. It may not be one of All.
func Named(name string) Outcome {
	if name == listing {
		return Sitemap
	}
	return Outcome(name)
}
