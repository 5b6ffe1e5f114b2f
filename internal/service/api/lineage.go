package api

import (
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
)

// An Answer is SPARQL results in JSON, with the lineage of each row. A true ASK
// counts as one row, and a triple as a row of subject, predicate and object.
type Answer struct {
	Head struct {
		Vars []string `json:"vars"`
	} `json:"head"`
	Results struct {
		Bindings []Row `json:"bindings"`
	} `json:"results"`
	Boolean *bool     `json:"boolean"`
	Lineage []Lineage `json:"lineage"`
}

// A Lineage is one page of what a row came from.
type Lineage struct {
	Sources []Source `json:"sources"`
	// Reasons are those of the versions that Sources name, each version's once.
	Reasons []Reason `json:"reasons"`
	// Triples counts what the row came from, over all pages.
	Triples int `json:"triples"`
	// Next is the why-offset of the next page, or 0 on the last.
	Next int `json:"next,omitempty"`
}

// A Source is a quad as one document stated it.
type Source struct {
	// Quad is a line of N-Quads.
	Quad string `json:"quad"`
	Sighting
	// Path holds the URLs from the seed to the document, and Links how each was reached.
	Path  []string `json:"path"`
	Links []Link   `json:"links,omitempty"`
}

// A Link is one step from a seed towards a document.
type Link struct {
	URL       string `json:"url"`
	Link      string `json:"link"`
	Predicate string `json:"predicate,omitempty"`
	Depth     int    `json:"depth"`
}

// A Reason is a decision about a capture.
type Reason struct {
	capturedb.Decision
	Recipe   string `json:"recipe"`
	Document string `json:"document"`
	Capture  int64  `json:"capture"`
}

// An Account says why a URL is in the archive, or why it is not.
type Account struct {
	catalog.Explanation
	// Links lead from a seed to the URL, in the latest job that met it.
	Links []Link `json:"links"`
	// Reasons are the decisions about its latest capture.
	Reasons []Reason `json:"reasons"`
}
