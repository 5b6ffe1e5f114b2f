package api

// A SubjectChange is a line of /api/diff/subjects in JSON: what one document changed about one subject.
type SubjectChange struct {
	Document string `json:"document"`
	// Subject is an IRI or, for a record that is a blank node, its key or class in brackets.
	Subject string `json:"subject"`
	// Change is "created", "changed" or "removed".
	Change     string           `json:"change"`
	Label      string           `json:"label,omitempty"`
	Classes    []string         `json:"classes,omitempty"`
	Properties []PropertyChange `json:"properties"`
}

// A PropertyChange has the values that a predicate lost and gained. They are in Turtle, with blank nodes and lists nested.
type PropertyChange struct {
	Predicate string   `json:"predicate"`
	Removed   []string `json:"removed,omitempty"`
	Added     []string `json:"added,omitempty"`
}
