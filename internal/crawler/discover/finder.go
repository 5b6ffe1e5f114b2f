package discover

import (
	"errors"
	"fmt"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/crawler/listing"
)

// linksInMemory is how many links a Finder holds before it hands them on.
const linksInMemory = 2000

// A Finder gathers the links of one document. Every link that it has gathered
// must reach the catalog, for no other Finder of the Scout may report it again.
type Finder struct {
	// Links are those that have not been handed to spill.
	Links []frontierdb.Link
	// HasFreeLinks is set if the document has links that cost no depth, which are followed even at the job's last depth.
	HasFreeLinks bool
	// Lists is set if it lists documents, as a sitemap or a catalogue does.
	Lists bool
	// IsTree is set if it is a page of a TREE or an event stream, and Immutable if it says that it will never change.
	IsTree, Immutable bool
	// Refresh is where the page sends a browser at once, if it does.
	Refresh string

	scout *Scout
	from  frontierdb.Task
	spill func([]frontierdb.Link) error
	err   error

	alternates []filters.Link
	nextPages  []frontierdb.Link
	promising  bool // some link is likely to be RDF
	statements
}

// Finder returns a Finder for the document at a URL. It hands links to spill when it has too many.
func (s *Scout) Finder(from frontierdb.Task, spill func([]frontierdb.Link) error) *Finder {
	return &Finder{scout: s, from: from, spill: spill}
}

// CanGoDeeper reports whether links that cost a step are within the job's depth.
func (f *Finder) CanGoDeeper() bool { return f.from.Depth < f.scout.Depth }

// deeper returns a link that is one step deeper.
func (f *Finder) deeper(relation frontierdb.Relation) frontierdb.Link {
	return frontierdb.Link{Relation: relation, Depth: f.from.Depth + 1}
}

// sameDepth returns a link that costs no depth.
func (f *Finder) sameDepth(relation frontierdb.Relation, flags frontierdb.Flags) frontierdb.Link {
	f.HasFreeLinks = true
	return frontierdb.Link{Relation: relation, Depth: f.from.Depth, Hops: (f.from.Hops/pageHop + 1) * pageHop, Flags: flags}
}

// nextPart returns a link to the next part of a listing.
func (f *Finder) nextPart(relation frontierdb.Relation, flags frontierdb.Flags) frontierdb.Link {
	l := f.sameDepth(relation, flags|frontierdb.Chained)
	f.Lists, l.Listed = true, f.scout.Round
	return l
}

// add completes a link with an absolute IRI, and keeps it if it is within depth and new.
func (f *Finder) add(l frontierdb.Link, iri, declaredType string) {
	if l.Depth > f.scout.Depth {
		return
	}
	iri, _, _ = strings.Cut(iri, "#")
	kind := uint64(l.Relation)<<24 | uint64(l.Flags)<<8 | uint64(min(l.Listed, 1))<<2 |
		uint64(min(len(l.Refusal), 1))<<1 | uint64(min(len(declaredType), 1))
	if l.Listed > 0 {
		kind ^= uint64(f.from.ID) << 32 // each listing that names a URL must say so
	}
	fingerprint := xxh3.HashStringSeed(iri, kind)
	if iri == f.from.URL || f.scout.isSettled(fingerprint, l.Depth) || !f.scout.remember(fingerprint+uint64(l.Depth)) {
		return
	}
	var err error
	l.URL, err = weburl.Normalize(iri)
	if err != nil || l.URL == f.from.URL {
		return
	}
	l.Via = f.from.ID
	// Sites keep their sitemaps on other hosts, and a user who gives one as a seed wants what it lists.
	if l.Relation != frontierdb.BySitemap && (l.Relation != frontierdb.BySitemapEntry || !f.isUnderSeed()) {
		l.Scope = f.scout.ScopeOf(l.URL)
	}
	if l.Refusal == "" {
		l.Refusal = f.scout.refusal(&l)
	}
	if l.Refusal == "" && !f.scout.BreadthFirst {
		l.Priority = f.scout.Adjust(l.URL, initialPriority(&l, declaredType))
		f.promising = f.promising || l.Priority >= likelyPriority
	}
	if f.scout.BreadthFirst || l.Priority >= learnedLimit {
		f.scout.settle(fingerprint, l.Depth)
	}
	l.Priority -= depthCost * l.Depth
	f.Links = append(f.Links, l)
	if len(f.Links) >= linksInMemory && f.err == nil {
		f.err, f.Links = f.spill(f.Links), f.Links[:0]
	}
}

// Redirect takes the Location of a redirect, and returns the URL that it names.
// A redirect is followed out of scope too: the document that was wanted is there.
func (f *Finder) Redirect(location string) (target string, err error) {
	if strings.TrimSpace(location) == "" {
		return "", errors.New("a redirect with no Location")
	}
	if target, err = weburl.Resolve(f.from.URL, location); err != nil {
		return "", fmt.Errorf("a redirect to %q: %w", location, err)
	}
	if f.from.Hops%pageHop >= maxRedirects {
		return "", fmt.Errorf("more than %d redirects in a row", maxRedirects)
	}
	l := frontierdb.Link{
		URL: target, Via: f.from.ID, Relation: frontierdb.ByRedirect, Depth: f.from.Depth, Hops: f.from.Hops + 1,
		Priority: f.from.Priority + 1, Flags: f.from.Flags & frontierdb.KeptByRedirects, Hint: f.from.Hint, Listed: f.from.Listed,
	}
	l.Refusal = f.scout.refusal(&l)
	f.Links = append(f.Links, l)
	return target, nil
}

// RobotsSitemaps takes the sitemaps that the host's robots.txt names.
func (f *Finder) RobotsSitemaps(urls []string) {
	if f.scout.NoSitemaps || len(urls) == 0 {
		return
	}
	l := frontierdb.Link{Relation: frontierdb.BySitemap, Depth: f.from.Depth, Flags: frontierdb.IsSitemap}
	switch target, isSeed := weburl.Target(f.from.URL), f.from.Flags&frontierdb.Seed != 0; {
	case isSeed && target == "/robots.txt":
	case f.scout.AllSitemaps && (isSeed || f.from.Relation != frontierdb.ByRedirect):
	case isSeed && target == "/":
		l.Depth++
	default:
		return
	}
	for _, url := range urls {
		if url, err := weburl.Resolve(weburl.Origin(f.from.URL)+"/", url); err == nil {
			f.add(l, url, "")
		}
	}
}

// Entry takes an entry of a sitemap.
func (f *Finder) Entry(e listing.Entry) error {
	url, err := weburl.Resolve(f.from.URL, e.URL)
	if err != nil {
		return nil
	}
	l := frontierdb.Link{Relation: frontierdb.BySitemapEntry, Depth: f.from.Depth}
	if !e.Modified.IsZero() {
		l.Hint = e.Modified.UnixMicro()
	}
	switch {
	case e.Nested || namesSitemap(url):
		l = f.nextPart(frontierdb.BySitemap, frontierdb.IsSitemap)
		if f.isUnderSeed() {
			l.Flags |= frontierdb.UnderSeed
		}
	case !e.Recent:
		f.HasFreeLinks, f.Lists, l.Listed = true, true, f.scout.Round
	}
	f.add(l, url, "")
	return f.err
}

func (f *Finder) isUnderSeed() bool { return f.from.Flags&(frontierdb.Seed|frontierdb.UnderSeed) != 0 }

// Headers takes the values of a reply's Link headers.
func (f *Finder) Headers(values []string) {
	f.Typed(weburl.Links(f.from.URL, values))
}

// Typed takes the links of a Link header or a link set.
func (f *Finder) Typed(links []weburl.Link) {
	for _, l := range links {
		if l.HasRel("next") || l.HasRel("first") {
			f.nextPage(l.URL, "")
		} else {
			f.HTML(filters.Link{URL: l.URL, Element: "link", Rel: strings.Join(strings.Fields(l.Rel), " "), Type: l.Type})
		}
	}
}

// HTML takes a link of a page.
func (f *Finder) HTML(l filters.Link) {
	describes := l.HasRel("describedby") || l.HasRel("meta")
	switch isRDF := l.Type != "" && rdfFormat.MatchString(l.Type); {
	case l.Element == "meta" && l.HasRel("refresh") && f.Refresh == "":
		f.Refresh = l.URL
	case l.HasRel("linkset") && f.from.Relation != frontierdb.ByLinkset:
		f.add(f.sameDepth(frontierdb.ByLinkset, 0), l.URL, "")
	case describes && (isRDF || l.Type == "" || vagueFormat.MatchString(l.Type)),
		l.HasRel("alternate") && (isRDF || l.Type == "" && HasRDFExtension(l.URL)):
		f.HasFreeLinks = true
		if len(f.alternates) < linksInMemory {
			f.alternates = append(f.alternates, l)
		}
	case !f.CanGoDeeper() || len(f.scout.Follow) > 0:
	case l.HasRel("sitemap") && l.Element == "link":
		link := f.deeper(frontierdb.BySitemap)
		link.Flags = frontierdb.IsSitemap
		if !f.scout.NoSitemaps {
			f.add(link, l.URL, "")
		}
	case l.Element != "link" || isRDF || l.HasRel("next") || l.HasRel("item"):
		link := f.deeper(frontierdb.ByAnchor)
		if l.NoFollow {
			link.Refusal = "the link is marked nofollow"
		}
		f.add(link, l.URL, l.Type)
	}
}

func (f *Finder) nextPage(iri, predicate string) {
	l := f.nextPart(frontierdb.ByNextPage, frontierdb.IsListing)
	l.URL, l.Predicate = iri, predicate
	if len(f.nextPages) < linksInMemory {
		f.nextPages = append(f.nextPages, l)
	} else {
		f.add(l, iri, "")
	}
}

// Finish adds the links that depend on the whole document, and returns the first error of spill.
func (f *Finder) Finish(hasData bool) error {
	for _, alternate := range f.alternates {
		// A page with no data stands in for its alternates, as a redirect would, so they cost no depth.
		l := f.deeper(frontierdb.ByAlternate)
		if !hasData && f.from.Relation != frontierdb.ByAlternate {
			l = f.sameDepth(frontierdb.ByAlternate, 0)
		}
		f.add(l, alternate.URL, alternate.Type)
	}
	if hasData && f.Refresh != "" {
		f.add(f.deeper(frontierdb.ByAnchor), f.Refresh, "")
	}
	f.finishDistributions()
	for _, l := range f.nextPages {
		l.Hint = f.fingerprint()
		if !hasData {
			l.Depth++ // without data, the next page is an ordinary link
		} else if l.Hint == f.from.Hint && f.from.Flags&frontierdb.IsListing != 0 {
			l.Refusal = "endless paging: the two pages before it said the same"
		}
		f.add(l, l.URL, "")
	}
	return f.err
}

// Learn records what the document turned out to be worth.
func (f *Finder) Learn(hasData bool) {
	switch {
	case f.scout.BreadthFirst:
	case hasData:
		f.scout.learn(f.from.URL, 1000)
	case f.promising:
		f.scout.learn(f.from.URL, 500)
	default:
		f.scout.learn(f.from.URL, 0)
	}
}

// Statements returns how many the document has had.
func (f *Finder) Statements() int { return f.count }
