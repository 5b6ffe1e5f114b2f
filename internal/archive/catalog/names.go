package catalog

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/lodestone/lodestone/internal/base/weburl"
)

// The kinds of number that name rows.
type (
	// A JobID names a job.
	JobID int64
	// A URLID names one job's record of a URL.
	URLID int64
	// A HostID is a hash of a host's name.
	HostID int64
	// A WorkerID names one run of a worker.
	WorkerID int64
)

// A Queue is the URLs that one job wants from one host.
type Queue struct {
	Job  JobID
	Host HostID
}

// QueueOf returns the queue in which a job keeps a URL.
func QueueOf(job JobID, url string) Queue { return Queue{job, HostOf(weburl.Host(url))} }

// HostOf returns the id of a host, named as weburl.Host names it.
func HostOf(name string) HostID { return HostID(hashOf(name)) }

// hashOf is the first 8 bytes of a SHA-256 digest, so that no site can pick a
// name that collides with another site's. It is never 0.
func hashOf(s string) int64 {
	sum := sha256.Sum256([]byte(s))
	if n := int64(binary.BigEndian.Uint64(sum[:])); n != 0 {
		return n
	}
	return 1
}

// keyOf returns the pair that stands for a URL or a document in an index. The
// host comes first, so that the URLs of a host share pages.
func keyOf(name string) (HostID, int64) { return HostOf(weburl.Host(name)), hashOf(name) }

// An Outcome says what became of a URL or a capture.
type Outcome string

// The outcomes.
const (
	Queued     Outcome = "queued" // none yet
	Stored     Outcome = "stored"
	Unchanged  Outcome = "unchanged"
	Redirect   Outcome = "redirect"
	Sitemap    Outcome = "sitemap"
	NotRDF     Outcome = "not-rdf"
	Filtered   Outcome = "filtered"
	Robots     Outcome = "robots"
	Gone       Outcome = "gone"
	Failed     Outcome = "failed"
	OutOfScope Outcome = "out-of-scope"
	Skipped    Outcome = "skipped"
	OverBudget Outcome = "over-budget"
	Cancelled  Outcome = "cancelled"
)

// Outcomes lists every outcome, the best first.
func Outcomes() []Outcome {
	return []Outcome{Stored, Unchanged, Redirect, Sitemap, NotRDF, Filtered, Robots, Gone, Failed,
		OutOfScope, Skipped, OverBudget, Cancelled, Queued}
}

// HasData reports whether the outcome left a version with statements.
func (o Outcome) HasData() bool { return o == Stored || o == Unchanged }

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
)

var relationNames = [...]string{"seed", "redirect", "anchor", "alternate", "term", "vocabulary", "see-also",
	"dump", "next-page", "sitemap", "sitemap-entry", "endpoint"}

func (r Relation) String() string {
	if r < 0 || int(r) >= len(relationNames) {
		return "unknown"
	}
	return relationNames[r]
}
