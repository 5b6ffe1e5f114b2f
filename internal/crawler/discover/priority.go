package discover

import (
	"regexp"
	"strings"
	"sync"

	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/base/weburl"
)

// A priority is roughly the chance, in thousandths, that a URL gives RDF or
// leads straight to it.
const (
	seedPriority   = 2000
	likelyPriority = 600
	// learnedLimit is the most that learning makes of a priority. If it crept on upwards,
	// the newest links would always go first, and their depths need correcting later.
	learnedLimit = 750
	// depthCost breaks ties in favour of shallow URLs, which also spares reading links twice.
	depthCost = 5
)

var byRelation = map[frontierdb.Relation]int{
	frontierdb.ByDump: 950, frontierdb.ByAlternate: 900, frontierdb.ByNextPage: 900, frontierdb.ByEndpoint: 900,
	frontierdb.ByLinkset: 800, frontierdb.BySitemap: 800, frontierdb.BySeeAlso: 750, frontierdb.ByVocabulary: 500, frontierdb.ByTerm: 500,
	frontierdb.BySitemapEntry: 300, frontierdb.ByAnchor: 100,
}

// dataWords are the words in a path or a host name with which publishers mark their data.
var dataWords = regexp.MustCompile(`(?i)(^|[^a-z])(rdf|turtle|ttl|jsonld|lod|ld|linked-?data|data(sets?)?|dumps?|downloads?|catalog(ue)?s?|` +
	`void|dcat|resources?|id|entit(y|ies)|ontolog(y|ies)|vocab(ulary|ularies|s)?|ns|def|terms|foaf|skos)($|[^a-z])`)

// initialPriority judges a link by how it was made and how its URL reads.
func initialPriority(l *frontierdb.Link, declaredType string) int {
	score := byRelation[l.Relation]
	switch ext, packed := extension(l.URL); {
	case rdfExtensions[ext] || declaredType != "" && rdfFormat.MatchString(declaredType):
		return max(score, 900)
	case packed && ext == "":
		score += 100
	case pageExtensions[ext] && score < likelyPriority:
		score /= 2
	}
	if score < likelyPriority && l.Relation != frontierdb.ByTerm && dataWords.MatchString(l.URL) {
		score += 150
	}
	return score
}

// Yields remembers how often URLs gave RDF: by host, and within a host by the
// shape of the URL. It is safe for concurrent use, and its memory is bounded.
type Yields struct {
	mu     sync.Mutex
	counts map[string]yield
}

type yield struct{ visits, worth int }

const maxYields = 200_000

// shapeOf gives URLs that one template made the same name: the host, the first
// two folders with numbers left out, and the extension.
func shapeOf(url string) string {
	path, _, hasQuery := strings.Cut(weburl.Target(url), "?")
	folders := strings.Split(path, "/")
	ext, _ := extension(url)
	shape := strings.Map(func(c rune) rune {
		if '0' <= c && c <= '9' {
			return -1
		}
		return c
	}, strings.Join(folders[:min(3, len(folders)-1)], "/")+"/"+ext)
	if hasQuery {
		shape += "?"
	}
	return weburl.Host(url) + shape
}

// learn records what a URL was worth, in thousandths.
func (y *Yields) learn(url string, worth int) {
	keys := [...]string{weburl.Host(url), shapeOf(url)}
	y.mu.Lock()
	defer y.mu.Unlock()
	if y.counts == nil || len(y.counts) >= maxYields {
		y.counts = map[string]yield{}
	}
	for _, key := range keys {
		y.counts[key] = yield{y.counts[key].visits + 1, y.counts[key].worth + worth}
	}
}

// Adjust moves a priority towards what the URL's host, and URLs of its shape, have yielded.
func (y *Yields) Adjust(url string, priority int) int {
	if priority >= likelyPriority {
		return priority
	}
	shapeKey := shapeOf(url)
	y.mu.Lock()
	host, shape := y.counts[weburl.Host(url)], y.counts[shapeKey]
	y.mu.Unlock()
	// The first guess counts as a few visits, and always keeps some weight.
	blend := func(guess int, seen yield, weight int) int {
		return (guess*weight + seen.worth) / (weight + seen.visits)
	}
	priority = (2*priority + blend(priority, host, 8)) / 3
	return min((priority+3*blend(priority, shape, 2))/4, learnedLimit)
}
