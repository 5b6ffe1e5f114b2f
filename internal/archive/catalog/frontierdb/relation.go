package frontierdb

// A Relation is the way in which one URL led to another. Its number is stored.
type Relation int

// The relations.
const (
	BySeed         Relation = iota
	ByRedirect              // a Location header
	ByAnchor                // a hyperlink in HTML
	ByAlternate             // a Link header or <link> that names data about the page
	ByTerm                  // the subject or object of a statement
	ByVocabulary            // a predicate, class or datatype
	BySeeAlso               // rdfs:seeAlso, owl:imports and the like
	ByDump                  // void:dataDump, or a DCAT distribution
	ByNextPage              // paging
	BySitemap               // a sitemap that robots.txt, an index or a page names
	BySitemapEntry          // a page that a sitemap lists
	ByEndpoint              // a page of a SPARQL endpoint
	ByLinkset               // a link set that a page names
	ByHarvest               // a further request to a service that is harvested
	ByRecord                // a record in such a service's reply
)

var relationNames = [...]string{"seed", "redirect", "anchor", "alternate", "term", "vocabulary", "see-also",
	"dump", "next-page", "sitemap", "sitemap-entry", "endpoint", "linkset", "harvest", "record"}

func (r Relation) String() string {
	if r < 0 || int(r) >= len(relationNames) {
		return "unknown"
	}
	return relationNames[r]
}
