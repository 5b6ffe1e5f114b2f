package api

import "time"

// A Finding is one result of a validation. An IRI is given as it is, and any other term as in N-Triples.
type Finding struct {
	// Document is empty if the union of the documents was validated.
	Document string    `json:"document"`
	Capture  int64     `json:"capture,omitempty"`
	Time     time.Time `json:"time,omitzero"`

	Focus string `json:"focus"`
	Path  string `json:"path"`
	Value string `json:"value,omitempty"`
	// Severity is Violation, Warning, Info, or the IRI of another.
	Severity string `json:"severity"`
	Message  string `json:"message"`
	Shape    string `json:"shape"`
	// Constraint is the kind of constraint, such as MinCount, or the IRI of one that the shapes define.
	Constraint string `json:"constraint"`
}

// A ValidationSummary sums up findings by constraint.
type ValidationSummary struct {
	// Documents were validated, and Invalid of them have a violation.
	Documents  int64 `json:"documents"`
	Invalid    int64 `json:"invalid"`
	Violations int64 `json:"violations"`
	// Others are the findings of any other severity.
	Others      int64               `json:"others"`
	Constraints []ConstraintSummary `json:"constraints"`
}

// A ConstraintSummary counts the findings of one constraint, and keeps the first few.
type ConstraintSummary struct {
	Findings  int64     `json:"findings"`
	Documents int64     `json:"documents"`
	Examples  []Finding `json:"examples"`
}

// A ValidationEvent is a line of /api/validate: a finding or, on the last line, the summary.
type ValidationEvent struct {
	Finding *Finding           `json:"finding,omitempty"`
	Summary *ValidationSummary `json:"summary,omitempty"`
}
