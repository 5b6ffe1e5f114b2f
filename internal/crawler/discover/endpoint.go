package discover

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
)

// pageQuery has its ORDER BY in a subquery because Virtuoso, which runs most
// public endpoints, refuses to sort and skip past 10,000 rows in one step.
const pageQuery = "CONSTRUCT { ?s ?p ?o } WHERE { { SELECT DISTINCT ?s ?p ?o WHERE { ?s ?p ?o } ORDER BY ?s ?p ?o } } LIMIT %d OFFSET %d"

const endpointFlags = frontierdb.IsEndpoint | frontierdb.IsListing

// endpointPage returns the URL of a page of an endpoint. The offset ends it.
func (r *Rules) endpointPage(endpoint string, offset int) string {
	endpoint, _, _ = strings.Cut(endpoint, "#")
	separator := "?"
	if strings.Contains(endpoint, "?") {
		separator = "&"
	}
	return endpoint + separator + "query=" + url.QueryEscape(fmt.Sprintf(pageQuery, r.PageSize, offset))
}

// Endpoint returns the link for the first page of an endpoint that is a seed.
func (r *Rules) Endpoint(url string) frontierdb.Link {
	return frontierdb.Link{URL: r.endpointPage(url, 0), Relation: frontierdb.BySeed, Flags: frontierdb.Seed | endpointFlags, Priority: seedPriority}
}

// finishEndpointPage links to the next page, until one is empty. It moves on by
// the triples that came, since an endpoint may cap them below our limit.
func (f *Finder) finishEndpointPage() {
	f.HasFreeLinks, f.Lists = true, true
	start := strings.TrimRight(f.from.URL, "0123456789")
	offset, err := strconv.Atoi(f.from.URL[len(start):])
	if err != nil || f.count == 0 {
		return
	}
	l := f.nextPart(frontierdb.ByEndpoint, endpointFlags)
	l.Hint = f.fingerprint()
	if l.Hint == f.from.Hint {
		l.Refusal = "endless paging: the endpoint ignores OFFSET"
	}
	f.add(l, start+strconv.Itoa(offset+f.count), "")
}
