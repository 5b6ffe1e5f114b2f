package weburl

import (
	"slices"
	"strings"
)

// A Selection picks documents by their names, or by their hosts as Host gives them.
type Selection struct {
	Documents []string `json:"documents,omitempty"`
	Hosts     []string `json:"hosts,omitempty"`
}

// Has reports whether a document is picked.
func (s Selection) Has(document string) bool {
	host := Host(document)
	return slices.Contains(s.Documents, document) ||
		host != "" && slices.ContainsFunc(s.Hosts, func(picked string) bool { return strings.EqualFold(picked, host) })
}

func (s Selection) String() string { return strings.Join(slices.Concat(s.Documents, s.Hosts), ", ") }
