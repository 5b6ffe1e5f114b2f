package api

import (
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
)

// A RecipeChange gives a job a recipe. The empty text takes its recipe away.
type RecipeChange struct {
	Recipe string `json:"recipe"`
}

// A Trial asks what a recipe makes of some links, and of a Capture or else of a Body.
type Trial struct {
	Recipe  string   `json:"recipe"`
	Links   []string `json:"links,omitempty"`
	Capture int64    `json:"capture,omitempty"`
	// Document is the URL that the Body stands for. Without a Body, its latest capture is taken.
	Document string `json:"document,omitempty"`
	Body     []byte `json:"body,omitzero"`
	// Name is a file's, as a hint of the Body's syntax.
	Name string `json:"name,omitempty"`
}

// A TrialResult is the answer to a Trial.
type TrialResult struct {
	Links    []TriedLink `json:"links,omitempty"`
	Document string      `json:"document,omitempty"`
	// Outcome is "stored", "filtered", "not-rdf" or "failed".
	Outcome   outcome.Outcome      `json:"outcome,omitempty"`
	Reason    string               `json:"reason,omitempty"`
	Decisions []capturedb.Decision `json:"decisions,omitempty"`
	// Triples are those that the recipe made, as lines of N-Triples.
	Triples []string `json:"triples,omitempty"`
	Printed []string `json:"printed,omitempty"`
}

// A TriedLink is a recipe's answer about a link.
type TriedLink struct {
	URL    string `json:"url"`
	Follow bool   `json:"follow"`
	Reason string `json:"reason,omitempty"`
}
