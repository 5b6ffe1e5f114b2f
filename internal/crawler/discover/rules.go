// Package discover finds the links in a document, decides which of them a job
// follows, and guesses how likely each is to lead to RDF.
package discover

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/base/weburl"
)

// Rules say which links a job follows.
type Rules struct {
	Depth int
	// Anywhere lifts the scope. ByDomain widens it from hosts to registrable domains.
	Anywhere, ByDomain bool
	// Follow, if not empty, holds the only predicates to follow; NoFollow those not to.
	Follow, NoFollow map[string]bool
	Include, Exclude []*regexp.Regexp
	// AllSitemaps and NoSitemaps say whose sitemaps are taken from robots.txt.
	// With neither, it is those of the sites whose root is a seed.
	AllSitemaps, NoSitemaps bool
	// FollowEndpoints reads the SPARQL endpoints that void:sparqlEndpoint names.
	FollowEndpoints bool
	// PageSize is how many triples are asked of an endpoint at a time.
	PageSize     int
	BreadthFirst bool
	// Round is the job's present round.
	Round int
}

// ScopeOf returns the name under which a URL is in scope or not, or "" if all are.
func (r *Rules) ScopeOf(url string) string {
	switch {
	case r.Anywhere:
		return ""
	case r.ByDomain:
		return weburl.Domain(weburl.Host(url))
	}
	return weburl.Host(url)
}

// Seed returns the link for a seed in normal form.
func (r *Rules) Seed(url string) frontierdb.Link {
	l := frontierdb.Link{URL: url, Relation: frontierdb.BySeed, Flags: frontierdb.Seed, Priority: seedPriority}
	if namesSitemap(url) {
		l.Flags |= frontierdb.IsSitemap
	}
	return l
}

const serviceFlags = frontierdb.Harvested | frontierdb.IsListing

// ServiceSeed returns the link for the first request to a service that is a seed.
func ServiceSeed(first string, flags frontierdb.Flags) frontierdb.Link {
	return frontierdb.Link{URL: first, Relation: frontierdb.BySeed, Flags: frontierdb.Seed | serviceFlags | flags, Priority: seedPriority, Hint: rowid.Hash(first)}
}

// The guards against endless URL spaces. Link.Hops counts pages in units of
// pageHop, and in the remainder the redirects since the last page.
const (
	pageHop        = 32
	maxRedirects   = 20
	maxPages       = 1_000_000
	maxNesting     = 10 // of sitemap indexes
	maxURLBytes    = 8192
	maxSegments    = 32
	maxRepeats     = 3
	maxQueryFields = 16
)

// refusal returns why a link is not followed, or "".
func (r *Rules) refusal(l *frontierdb.Link) string {
	for _, pattern := range r.Exclude {
		if pattern.MatchString(l.URL) {
			return "it matches the exclude pattern " + pattern.String()
		}
	}
	switch {
	case len(l.URL) > maxURLBytes:
		return fmt.Sprintf("it is longer than %d bytes", maxURLBytes)
	case l.Hops/pageHop > maxPages:
		return fmt.Sprintf("the paging goes on for more than %d pages", maxPages)
	case l.Relation == frontierdb.BySitemap && l.Hops/pageHop > maxNesting:
		return fmt.Sprintf("sitemap indexes nest more than %d deep", maxNesting)
	}
	switch l.Relation {
	case frontierdb.ByRedirect, frontierdb.ByNextPage, frontierdb.BySitemap, frontierdb.ByEndpoint:
		return "" // they go on with something that was wanted
	}
	if len(r.Include) > 0 && !slices.ContainsFunc(r.Include, func(p *regexp.Regexp) bool { return p.MatchString(l.URL) }) {
		return "it matches no include pattern"
	}
	if kind := mediaKind(l); kind != "" {
		return "not downloaded: by its extension it is " + kind
	}
	return endlessSpace(l)
}

// endlessSpace recognises URLs that a site makes up without end.
func endlessSpace(l *frontierdb.Link) string {
	path, query, _ := strings.Cut(weburl.Target(l.URL), "?")
	if l.Relation == frontierdb.ByAnchor && strings.Count(query, "&") >= maxQueryFields {
		return fmt.Sprintf("a likely endless URL space: more than %d query parameters", maxQueryFields)
	}
	n := strings.Count(path, "/")
	if n > maxSegments {
		return fmt.Sprintf("a likely endless URL space: more than %d path segments", maxSegments)
	}
	if n <= maxRepeats {
		return ""
	}
	counts := map[string]int{}
	for segment := range strings.FieldsFuncSeq(path, func(c rune) bool { return c == '/' }) {
		// Numbers repeat in sound paths, such as /1/1/1/1.
		counts[segment]++
		if counts[segment] > maxRepeats && strings.Trim(segment, "0123456789") != "" {
			return fmt.Sprintf("a likely endless URL space: the path repeats %q", segment)
		}
	}
	return ""
}
