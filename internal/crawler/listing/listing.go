// Package listing is the seam for kinds of source. A Kind reads a reply and says
// what it yields; package process does the rest, the same for every kind. Each
// kind is a package in this folder, and knows nothing of the network or the catalog.
package listing

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/rdf"
)

// A Kind is one way in which publishers list what they have.
type Kind interface {
	// Read tells out what a reply holds. An error means that the listing is not whole.
	Read(r Reply, out Sink) (Result, error)
}

// ErrOther is the error of a Kind that is given a reply of another kind.
var ErrOther = errors.New("it is something else")

// A Service is a Kind that is asked one request at a time, each reply deciding the next.
type Service interface {
	Kind
	// First returns the URL of the first request, which is the same in every run.
	First() string
	// Accept returns the Accept header for a request.
	Accept(url string) string
}

// A Reply is the answer to a request, unpacked and in UTF-8.
type Reply struct {
	URL    string
	Header http.Header
	filters.File
	// Expected is set if the link to it promised a sitemap, and Named if it is a seed or its URL suggests one.
	Expected, Named bool

	// The rest is for a Service.
	Time time.Time
	// First is set for the first request of a run.
	First bool
	// State is the last Result's, which for a first request comes from the run before.
	State []byte
	// Failure is set if no whole reply came, or its status is an error. Status is 0 if none came at all.
	Failure error
	Status  int
	// Digest is equal for equal bodies.
	Digest []byte
}

// A Sink takes what a reply yields.
type Sink interface {
	// Entry takes a page to fetch.
	Entry(Entry) error
	// Links takes typed links, as in a Link header.
	Links([]weburl.Link) error
	// Record takes a document that came inside the reply.
	Record(Record) error
	// Document stores the reply itself as a document, and counts its statements.
	Document() (statements int, err error)
}

// An Entry is a URL that a listing names.
type Entry struct {
	// URL is as the listing spells it, and may be relative.
	URL string
	// Nested is set if the URL is another sitemap.
	Nested bool
	// Recent is set in a feed, which lists only its latest pages, so that one that leaves it is not gone.
	Recent bool
	// Modified is the latest time that lastmod can mean, or zero.
	Modified time.Time
}

// A Record is a document in a syntax that the filters read.
type Record struct {
	Name, MediaType string
	Body            []byte
	// Deleted is set if the service says that it is gone. Body then holds those words.
	Deleted bool
}

// A Result is what is left to say once a reply has been read.
type Result struct {
	// Summary is the reason in the log.
	Summary string
	// Next is the URL of a Service's next request, or "" if the listing is whole.
	Next string
	// State is kept for the next request, or the next run.
	State []byte
	// Partial is set if the run does not name all that there is, so that what it omits is not gone.
	Partial bool
	// Replaces is the first URL of an older form of the listing, which is to be removed.
	Replaces string
}

// maxReply bounds a reply that is held in memory.
const maxReply = 256 << 20

// Bytes returns the whole body.
func (r Reply) Bytes() ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(r.Body, maxReply+1))
	if len(text) > maxReply {
		return nil, errors.New("the reply is larger than 256 MiB")
	}
	return text, err
}

// WithQuery adds parameters, given as names and values, to a service's URL. Those with no value are left out.
func WithQuery(base string, pairs ...string) string {
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] == "" {
			continue
		}
		if !strings.Contains(base, "?") {
			base += "?"
		} else if !strings.HasSuffix(base, "?") && !strings.HasSuffix(base, "&") {
			base += "&"
		}
		base += pairs[i] + "=" + url.QueryEscape(pairs[i+1])
	}
	return base
}

// CutQuery takes parameters out of a URL, whatever the case of their names, and returns their values by the names given.
func CutQuery(address string, names ...string) (base string, values map[string]string) {
	base, query, _ := strings.Cut(address, "?")
	values = map[string]string{}
	var kept []string
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		if i := slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, name) }); i >= 0 {
			values[names[i]], _ = url.QueryUnescape(value) // a URL in normal form has no bad escape
		} else if pair != "" {
			kept = append(kept, pair)
		}
	}
	if len(kept) > 0 {
		base += "?" + strings.Join(kept, "&")
	}
	return base, values
}

// RecordName returns a record's identifier if a service may name a document so, and otherwise
// the fallback. No service can take the name of another host's page, a loaded file or a graph of our own.
func RecordName(service, identifier, fallback string) string {
	if normal, err := weburl.Normalize(identifier); err == nil {
		if normal == identifier && weburl.Host(normal) == weburl.Host(service) {
			return identifier
		}
		return fallback
	}
	lower := strings.ToLower(identifier)
	if !rdf.IsAbsolute(identifier) || weburl.Escape(identifier) != identifier || strings.Contains(identifier, "#") || len(identifier) > 2048 ||
		strings.HasPrefix(lower, "file:") || strings.HasPrefix(lower, "http") || strings.HasPrefix(lower, "urn:lodestone") {
		return fallback
	}
	return identifier
}
