package crawler

import (
	"bytes"
	"encoding/json"
	"errors"
	"time"
)

// A Spec is one request to crawl. Start from DefaultSpec, since a depth and a
// delay of zero mean just that. JSON that leaves a field out gets its default.
type Spec struct {
	// Seeds are URLs, sitemaps among them. One without a scheme gets http.
	Seeds []string `json:"seeds,omitempty"`
	// Endpoints are SPARQL endpoints to read whole, PageSize triples at a time.
	Endpoints []string `json:"endpoints,omitempty"`
	PageSize  int      `json:"page_size,omitempty"`
	// FollowEndpoints also reads the endpoints that void:sparqlEndpoint names.
	FollowEndpoints bool `json:"follow_endpoints,omitempty"`
	// Construct, if set, is a CONSTRUCT query whose answer is read in place of all that the Endpoints have.
	Construct string `json:"construct,omitempty"`
	// OAIPMH and CSW are the URLs of services to harvest, a document for each record.
	OAIPMH string `json:"oai_pmh,omitempty"`
	CSW    string `json:"csw,omitempty"`
	// OAISets, if not empty, are the only sets to harvest, and OAIFormat is the metadataPrefix to ask for.
	OAISets   []string `json:"oai_sets,omitempty"`
	OAIFormat string   `json:"oai_format,omitempty"`
	// FullEvery is how often an OAI-PMH service that may forget its deletions is listed whole. The default is 7 days.
	FullEvery Duration `json:"full_every,omitempty"`

	// Depth is the number of links to follow from a seed.
	Depth int   `json:"depth"`
	Scope Scope `json:"scope"`
	// Follow, if not empty, lists the only predicates whose objects are followed,
	// and NoFollow those whose objects are not. Common prefixes may be used.
	Follow   []string `json:"follow,omitempty"`
	NoFollow []string `json:"no_follow,omitempty"`
	// Prefixes holds further namespaces for those two, by prefix.
	Prefixes map[string]string `json:"prefixes,omitempty"`
	// Include and Exclude are regular expressions, sought anywhere in a link's URL.
	Include  []string `json:"include,omitempty"`
	Exclude  []string `json:"exclude,omitempty"`
	Sitemaps Sitemaps `json:"sitemaps,omitempty"`
	// BreadthFirst fetches by depth alone, and not the likeliest RDF first.
	BreadthFirst bool `json:"breadth_first,omitempty"`

	// Delay is the least time between two requests to a host.
	Delay Duration `json:"delay"`
	// Timeout is how long a server may stay silent.
	Timeout Duration `json:"timeout,omitempty"`
	// MaxWait is the longest Retry-After that the job waits for.
	MaxWait Duration `json:"max_wait,omitempty"`
	// Headers holds further request headers, by host and then by name. They go
	// to that host alone, and into no WARC file, log or status.
	Headers map[string]map[string]string `json:"headers,omitempty"`

	// Budget is the whole job's, and the other two are each host's and each registrable domain's.
	Budget
	HostBudget   Budget `json:"host_budget,omitzero"`
	DomainBudget Budget `json:"domain_budget,omitzero"`
	// MaxDocumentBytes, if not 0, fails a larger document.
	MaxDocumentBytes int64 `json:"max_document_bytes,omitempty"`
	// MaxDownloadTime fails a document whose body takes longer. The default is 6 hours.
	MaxDownloadTime Duration `json:"max_download_time,omitempty"`
	// Refetch downloads every document, whatever validators and lastmod say.
	Refetch bool `json:"refetch,omitempty"`
	// Bandwidth, if not 0, caps the job's downloads in each worker, in bytes a second.
	Bandwidth int64 `json:"bandwidth,omitempty"`

	// KeepGraphs keeps the graph names that documents declare.
	KeepGraphs bool `json:"keep_graphs,omitempty"`
	// FoldSchema rewrites https://schema.org/ as http://schema.org/.
	FoldSchema bool `json:"fold_schema,omitempty"`
	// FoldSchemaTo is "http" or "https", to give all schema.org IRIs that spelling.
	FoldSchemaTo string `json:"fold_schema_to,omitempty"`
	// Tidy also makes the repairs that go against a specification to get what the publisher meant.
	Tidy bool `json:"tidy,omitempty"`
	// Context is the text of the JSON-LD context for JSON that has none.
	Context string `json:"context,omitempty"`
	// ContextFor holds the text to use for remote contexts, by their URLs.
	ContextFor map[string]string `json:"context_for,omitempty"`
	// Strict stores nothing of a document that has a fault.
	Strict bool `json:"strict,omitempty"`

	// Render runs the scripts of a page that has no data in Chromium. In a cluster, such a job's default Label is "render".
	Render bool `json:"render,omitempty"`

	// Label, if set, leaves the job to the workers that carry it. One machine's workers carry every label.
	Label string `json:"label,omitempty"`

	// Recipe is the text of a recipe; see docs/recipes.md. A Status gives its version in its place.
	Recipe string `json:"recipe,omitempty"`
	// Destinations get the job's documents besides the archive. By name, each is
	// the URL of a Graph Store, or the absolute path of a folder or a .nq file.
	Destinations map[string]string `json:"destinations,omitempty"`

	// Every, if not 0, repeats the job at that interval until it is cancelled.
	// Documents that do not change are visited less often, unless FixedInterval is set.
	Every         Duration `json:"every,omitempty"`
	FixedInterval bool     `json:"fixed_interval,omitempty"`
	// Prune retracts the documents that a sitemap or catalogue has stopped listing.
	Prune bool `json:"prune,omitempty"`
}

// A Budget bounds one round of a job. A zero field sets no bound.
type Budget struct {
	// MaxPages counts URLs that are fetched. A chain of redirects is one.
	MaxPages int64 `json:"max_pages,omitempty"`
	// MaxBytes counts bodies as they are sent. The download that passes it, or MaxTime,
	// goes on for up to 10 seconds or 16 MiB.
	MaxBytes int64 `json:"max_bytes,omitempty"`
	// MaxTime is, for a job, the time since it was started or resumed; for a host
	// or a domain, the time of its requests and the delays between them.
	MaxTime Duration `json:"max_time,omitempty"`
}

// A Scope says to which hosts links are followed.
type Scope string

// The scopes.
const (
	// ScopeSite is the hosts of the seeds, and those that the seeds redirect to.
	ScopeSite Scope = "site"
	// ScopeDomain is the registrable domains of those hosts.
	ScopeDomain Scope = "domain"
	// ScopeAny is every host.
	ScopeAny Scope = "any"
)

// Sitemaps says when the sitemaps that robots.txt names are read.
type Sitemaps string

// The choices.
const (
	// SitemapsAuto reads them if a seed is the site's root, as links of that page, or its robots.txt.
	SitemapsAuto Sitemaps = "auto"
	// SitemapsAlways reads those of every site in scope.
	SitemapsAlways Sitemaps = "always"
	// SitemapsNever reads none. A sitemap that is a seed, or is linked to, is still read.
	SitemapsNever Sitemaps = "never"
)

// DefaultSpec returns a Spec with every default, and no seeds.
func DefaultSpec() Spec {
	return Spec{
		Depth: 1, Scope: ScopeSite, Sitemaps: SitemapsAuto, PageSize: 10_000,
		Delay: Duration(time.Second), Timeout: Duration(20 * time.Second), MaxWait: Duration(time.Minute),
	}
}

// UnmarshalJSON fills in defaults, and refuses a field that it does not know.
func (s *Spec) UnmarshalJSON(text []byte) error {
	type plain Spec
	p := plain(DefaultSpec())
	d := json.NewDecoder(bytes.NewReader(text))
	d.DisallowUnknownFields()
	if err := d.Decode(&p); err != nil {
		return err
	}
	*s = Spec(p)
	return nil
}

// ErrInvalid is wrapped by the error for a Spec, an Access or Options that cannot be used.
var ErrInvalid = errors.New("invalid job")

// Validate returns an error that names the first thing wrong with s, or nil.
func (s Spec) Validate() error {
	_, err := s.normalize()
	return err
}

// Access is what the one who submits a job may grant it, beyond the worker's own
// Options. It is apart from Spec so that a request from the network cannot set it.
type Access struct {
	// TrustSeeds exempts the hosts of the seeds from the address guard.
	TrustSeeds bool `json:"trust_seeds,omitempty"`
	// AllowPrivate exempts every host.
	AllowPrivate bool `json:"allow_private,omitempty"`
	// Proxy and Contact, if set, are used in place of the worker's.
	Proxy   string `json:"proxy,omitempty"`
	Contact string `json:"contact,omitempty"`
	// CAFile, if set, is used in place of the worker's.
	CAFile string `json:"ca_file,omitempty"`
	// Models holds the URLs of models that its recipe may call, by name, besides the worker's.
	Models map[string]string `json:"models,omitempty"`
	// WriteFiles allows destinations on the worker's own disk.
	WriteFiles bool `json:"write_files,omitempty"`
}
