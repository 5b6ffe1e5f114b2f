package api

// A Match is a line of /api/search: a resource, and the statement of it that matched best.
type Match struct {
	// Resource is an IRI, or a blank node as in N-Triples.
	Resource string `json:"resource"`
	// Label is the resource's label or, if it has none, the snippet.
	Label     string  `json:"label"`
	Score     float64 `json:"score"`
	Predicate string  `json:"predicate"`
	Language  string  `json:"language,omitempty"`
	Snippet   string  `json:"snippet"`
	// Highlights are where the search's words start and end in the snippet, in characters.
	Highlights [][2]int `json:"highlights"`
}

// Indexing is a line of /api/search/index: how many terms have been indexed, of how many.
type Indexing struct {
	Done  int64 `json:"done"`
	Total int64 `json:"total"`
}
