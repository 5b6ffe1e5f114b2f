package frontierdb

import "github.com/lodestone/lodestone/internal/archive/catalog/rowid"

// Flags are what a job knows about one of its URLs. Their values are stored.
type Flags int

// The flags.
const (
	// Seed marks a seed, and the URLs that it redirects through.
	Seed Flags = 1 << iota
	// IsSitemap marks a URL that should hold a sitemap.
	IsSitemap
	// IsEndpoint marks a page of a SPARQL endpoint.
	IsEndpoint
	// IsListing marks a URL without which a list of documents is incomplete.
	IsListing
	// Refused marks a URL that was turned away when it was found.
	Refused
	// Relink marks a URL that is queued only to have the links of its capture
	// followed again, because a shorter path to it has been found.
	Relink
	// Moved marks a redirect whose own earlier version has yet to be retracted.
	Moved
	// Unlisted marks a document that its source has stopped listing.
	Unlisted
	// Chained marks a next page, or a sitemap in an index. A later round fetches
	// it only if it is led to again.
	Chained

	// UnderSeed marks a sitemap that a seed's index leads to.
	UnderSeed Flags = 1 << 12

	// KeptByRedirects are the flags that a URL hands on to the target of its redirect.
	KeptByRedirects = Seed | IsSitemap | IsEndpoint | IsListing | Chained | UnderSeed | Harvested
)

// The values of urls.state. Statements spell them out, so that partial indexes apply.
const (
	stateQueued   = 0
	stateCaptured = 1
	stateDone     = 2
)

// A Link is a URL that a job has come across. The inbox stores it as JSON.
type Link struct {
	URL       string    `json:"url,omitempty"` // in normal form
	Via       rowid.URL `json:"via,omitempty"`
	Relation  Relation  `json:"relation,omitempty"`
	Predicate string    `json:"predicate,omitempty"`
	Depth     int       `json:"depth,omitempty"`
	// Hops counts the steps at no cost in depth that led here.
	Hops     int   `json:"hops,omitempty"`
	Priority int   `json:"priority,omitempty"`
	Flags    Flags `json:"flags,omitempty"`
	// Hint is a sitemap's lastmod in microseconds, or for a next page a
	// fingerprint of the page before it.
	Hint int64 `json:"hint,omitempty"`
	// Listed is the round in which a sitemap or catalogue listed the URL, or 0.
	Listed int `json:"listed,omitempty"`
	// Scope is the name that must be in the job's scope, if any.
	Scope string `json:"scope,omitempty"`
	// Refusal is why the URL is not to be fetched, if it is not.
	Refusal string `json:"refusal,omitempty"`
}
