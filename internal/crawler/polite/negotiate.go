package polite

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"path"
	"strings"

	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/base/weburl"
)

// The Accept headers. Their numbers are stored in the catalog.
const (
	acceptAny = iota
	acceptRDF
	acceptTurtle
	acceptWildcard
	acceptHTML
)

const rdfTypes = "text/turtle, application/n-triples, application/rdf+xml;q=0.9, application/ld+json;q=0.8, " +
	"application/n-quads;q=0.7, application/trig;q=0.7, text/n3;q=0.5"

// Only the last names text/html: many servers send HTML on sight of it, whatever its weight.
var accepts = [...]string{
	acceptAny: rdfTypes + ", */*;q=0.1", acceptRDF: rdfTypes, acceptTurtle: "text/turtle", acceptWildcard: "*/*",
	acceptHTML: "text/html, application/xhtml+xml, */*;q=0.1",
}

// maxMisses is how often in a row another Accept header may fail to help before a host is no longer asked twice.
const maxMisses = 5

// An Ask is a request for a document.
type Ask struct {
	URL      string
	Permit   Permit
	Priority int
	// Before is the last visit. If it kept a body, the request is conditional.
	Before capturedb.Document
	// Seed and Likely say how strongly RDF is expected.
	Seed, Likely bool
	// Retry is set if an earlier attempt failed.
	Retry bool
	// ReadsJSON is set if the job has a context for plain JSON, which is then data.
	ReadsJSON bool
	// Refetch makes the request unconditional.
	Refetch bool
	// Accept, if set, is the only Accept header to try.
	Accept string
	// Received, if set, hears of each piece of the body, and may end it with a fetch.Stop.
	Received func(n int) error
	MaxBytes int64
	Unwanted func(status int, h http.Header) bool
}

// An Answer is the best reply that a host gave.
type Answer struct {
	*Reply
	// Accept is the number of the Accept header that got it.
	Accept int
	// Notes say what it took, beyond one request.
	Notes []string
}

// Fetch asks for a document as RDF, and asks again in other ways while the
// reply suggests that the server did not understand. The caller releases the body.
func (hs *Hosts) Fetch(ctx context.Context, p *Policy, ask Ask) (*Answer, error) {
	h, release := hs.Hold(weburl.Host(ask.URL))
	defer release()
	h.mu.Lock()
	m := h.savedState
	h.mu.Unlock()

	first, err := h.ask(ctx, p, ask, m.firstAccept(ask))
	if err != nil || ask.Accept != "" {
		return first, err
	}
	others, complaint := m.otherAccepts(ask, first)
	ask.Refetch = true
	for _, other := range others {
		next, err := h.ask(ctx, p, ask, other)
		if ctx.Err() != nil {
			first.Body.Release()
			return nil, ctx.Err()
		}
		if err != nil {
			break
		}
		better := next.improvesOn(first)
		h.learn(other, better)
		if better {
			hs.discard(first.Reply)
			next.Notes = append(next.Notes, fmt.Sprintf("the first reply was %s, so it was asked for again with Accept: %s", complaint, accepts[other]))
			return next, nil
		}
		hs.discard(next.Reply)
		if !isRefusal(next.Status) {
			break
		}
	}
	return first, nil
}

// firstAccept returns the Accept header that last worked for the document, or else for its host.
func (m savedState) firstAccept(ask Ask) int {
	switch {
	case ask.Before.Capture != 0 && ask.Before.Accept < len(accepts) && (ask.Before.CurrentDigest != nil || !m.NeedsHTML):
		return ask.Before.Accept
	case m.NeedsHTML && !ask.Likely && !ask.ReadsJSON:
		return acceptHTML
	case m.Wildcard:
		return acceptWildcard
	case m.Narrow:
		return acceptTurtle
	}
	return acceptAny
}

func (a *Answer) improvesOn(first *Answer) bool {
	switch {
	case a.Status >= http.StatusBadRequest || a.Cut != nil:
		return false
	case first.Status != http.StatusOK:
		return true
	case a.Accept == acceptHTML:
		return IsRedirect(a.Status) || a.Status == http.StatusOK && isHTML(a.Header) && !isBare(a.Reply)
	}
	return IsRedirect(a.Status) || a.Status == http.StatusOK && !isHTML(a.Header)
}

// isRefusal reports whether a status is one that servers send for an Accept header that they dislike.
func isRefusal(status int) bool {
	return status == http.StatusNotAcceptable || status == http.StatusBadRequest ||
		status == http.StatusUnsupportedMediaType || status == http.StatusInternalServerError
}

func (h *Host) ask(ctx context.Context, p *Policy, ask Ask, accept int) (*Answer, error) {
	req := p.request(ask.URL, cmp.Or(ask.Accept, accepts[accept]))
	req.delay, req.priority, req.MaxBytes, req.Unwanted = ask.Permit.Delay, ask.Priority, ask.MaxBytes, ask.Unwanted
	req.Header["Accept-Encoding"] = []string{"gzip"}
	if ask.Received != nil {
		req.Received = func(ctx context.Context, n int) error {
			if err := ask.Received(n); err != nil || p.Received == nil {
				return err
			}
			return p.Received(ctx, n)
		}
	}
	conditional := ask.Before.Capture != 0 && !ask.Refetch && ask.Before.Accept == accept
	if d := ask.Before; conditional && d.ETag != "" {
		req.Header["If-None-Match"] = []string{d.ETag}
	} else if conditional && d.Modified != "" {
		req.Header["If-Modified-Since"] = []string{d.Modified}
	}
	r, resumed, err := h.get(ctx, p, req)
	if err != nil {
		return nil, err
	}
	a := &Answer{Reply: r, Accept: accept}
	if resumed > 0 {
		a.Notes = append(a.Notes, fmt.Sprintf("the download broke off, and was joined from %d parts with Range", resumed+1))
	}
	return a, nil
}

// otherAccepts returns further Accept headers to try in turn, and what was wrong with the reply.
func (m savedState) otherAccepts(ask Ask, a *Answer) (others []int, complaint string) {
	varies := false
	for name := range strings.SplitSeq(strings.Join(a.Header.Values("Vary"), ","), ",") {
		varies = varies || strings.EqualFold(strings.TrimSpace(name), "Accept")
	}
	mayNeedHTML := a.Accept != acceptHTML && (ask.Seed || m.NeedsHTML || m.HTMLMisses < maxMisses)
	switch {
	case isRefusal(a.Status) && a.Accept != acceptAny:
		return []int{acceptAny}, statusError(a.Status).Error()
	case isRefusal(a.Status) && !ask.Retry && (m.NarrowMisses < maxMisses || ask.Seed):
		others = []int{acceptTurtle, acceptWildcard}
		if a.Status == http.StatusNotAcceptable {
			others = append(others, acceptHTML)
		}
		return others, statusError(a.Status).Error()
	case a.Status == http.StatusNotFound && varies && mayNeedHTML:
		return []int{acceptHTML}, statusError(a.Status).Error()
	case a.Status != http.StatusOK || a.Cut != nil:
	case isHTML(a.Header) && a.Accept != acceptRDF:
		worthAsking := ask.Seed || m.HidesRDF || (ask.Likely || varies) && m.RDFMisses < maxMisses && a.Accept != acceptHTML
		if worthAsking && (varies || isBare(a.Reply)) {
			return []int{acceptRDF}, "HTML"
		}
	case mayNeedHTML && !ask.ReadsJSON && mayStandForPage(a.Reply, varies) && isBare(a.Reply):
		return []int{acceptHTML}, weburl.MediaType(a.Header.Get("Content-Type")) + " with no data"
	}
	return nil, ""
}

// mayStandForPage reports whether a reply is the JSON or XML that an API sends to those who do not ask for its page.
func mayStandForPage(r *Reply, varies bool) bool {
	t, ext := weburl.MediaType(r.Header.Get("Content-Type")), path.Ext(weburl.Path(r.URL))
	isData := strings.Contains(t, "ld+") || strings.Contains(t, "rdf") || strings.Contains(t, "linkset") || strings.Contains(r.Header.Get("Link"), "json-ld#context")
	return (strings.HasSuffix(t, "json") || strings.HasSuffix(t, "xml")) && !isData && (varies || ext != ".json" && ext != ".xml")
}

func (h *Host) learn(accept int, helped bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case accept == acceptTurtle && helped:
		h.Narrow, h.NarrowMisses = true, 0
	case accept == acceptTurtle:
		h.NarrowMisses++
	case accept == acceptRDF && helped:
		h.HidesRDF = true
	case accept == acceptRDF:
		h.RDFMisses++
	case accept == acceptWildcard && helped:
		h.Wildcard, h.NarrowMisses = true, 0
	case accept == acceptHTML && helped:
		h.NeedsHTML, h.HTMLMisses = true, 0
	case accept == acceptHTML:
		h.HTMLMisses++
	case helped:
		h.Narrow, h.Wildcard = false, false
	}
}

func isHTML(h http.Header) bool {
	t := weburl.MediaType(h.Get("Content-Type"))
	return t == "text/html" || t == "application/xhtml+xml"
}

// isBare guesses, without parsing it, that a reply has no data in it and lists no pages.
func isBare(r *Reply) bool {
	page, _ := warc.Decode(r.Body.Reader(), 1<<20) // what can be read is enough for a guess
	for _, sign := range []string{"ld+json", "itemscope", "typeof=", "@prefix", "<rdf:RDF", "<urlset", "sitemapindex", "<rss", "<feed", `"@context"`, "project-open-data", "> <http"} {
		if bytes.Contains(page, []byte(sign)) {
			return false
		}
	}
	return true
}
