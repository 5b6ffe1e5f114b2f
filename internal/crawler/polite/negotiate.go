package polite

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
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
)

const rdfTypes = "text/turtle, application/n-triples, application/rdf+xml;q=0.9, application/ld+json;q=0.8, " +
	"application/n-quads;q=0.7, application/trig;q=0.7, text/n3;q=0.5"

// None names text/html: many servers send HTML on sight of it, whatever its weight.
var accepts = [...]string{acceptAny: rdfTypes + ", */*;q=0.1", acceptRDF: rdfTypes, acceptTurtle: "text/turtle"}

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
	Retry    bool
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

// Fetch asks for a document as RDF, and asks once more in another way if the
// reply suggests that the server did not understand. The caller releases the body.
func (hs *Hosts) Fetch(ctx context.Context, p *Policy, ask Ask) (*Answer, error) {
	h, release := hs.Hold(weburl.Host(ask.URL))
	defer release()
	h.mu.Lock()
	m := h.savedState
	h.mu.Unlock()

	accept := acceptAny
	if ask.Before.Capture != 0 && ask.Before.Accept < len(accepts) {
		accept = ask.Before.Accept
	} else if m.Narrow {
		accept = acceptTurtle
	}
	first, err := h.ask(ctx, p, ask, accept)
	if err != nil {
		return nil, err
	}
	other, complaint := m.otherAccept(ask, first)
	if complaint == "" {
		return first, nil
	}
	ask.Before = capturedb.Document{}
	second, err := h.ask(ctx, p, ask, other)
	if ctx.Err() != nil {
		first.Body.Release()
		return nil, ctx.Err()
	}
	if err != nil {
		return first, nil
	}
	better := second.Status < http.StatusBadRequest && second.Cut == nil
	if first.Status == http.StatusOK {
		better = better && (IsRedirect(second.Status) || second.Status == http.StatusOK && !isHTML(second.Header))
	}
	h.learn(other, better)
	if !better {
		hs.discard(second.Reply)
		return first, nil
	}
	hs.discard(first.Reply)
	second.Notes = append(second.Notes, fmt.Sprintf("the first reply was %s, so it was asked for again with Accept: %s", complaint, accepts[other]))
	return second, nil
}

func (h *Host) ask(ctx context.Context, p *Policy, ask Ask, accept int) (*Answer, error) {
	req := p.request(ask.URL, accepts[accept])
	req.delay, req.priority, req.MaxBytes, req.Unwanted = ask.Permit.Delay, ask.Priority, ask.MaxBytes, ask.Unwanted
	req.Header["Accept-Encoding"] = []string{"gzip"}
	if d := ask.Before; d.Capture != 0 && d.ETag != "" {
		req.Header["If-None-Match"] = []string{d.ETag}
	} else if d.Capture != 0 && d.Modified != "" {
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

// otherAccept returns another Accept header to try, and what was wrong with the reply.
func (m savedState) otherAccept(ask Ask, a *Answer) (accept int, complaint string) {
	refused := a.Status == http.StatusNotAcceptable || a.Status == http.StatusBadRequest ||
		a.Status == http.StatusUnsupportedMediaType || a.Status == http.StatusInternalServerError
	switch {
	case refused && a.Accept == acceptAny && !ask.Retry && (m.NarrowMisses < maxMisses || ask.Seed):
		return acceptTurtle, statusError(a.Status).Error()
	case refused && a.Accept != acceptAny:
		return acceptAny, statusError(a.Status).Error()
	case a.Status != http.StatusOK || a.Accept == acceptRDF || !isHTML(a.Header):
		return 0, ""
	}
	varies := false
	for name := range strings.SplitSeq(strings.Join(a.Header.Values("Vary"), ","), ",") {
		varies = varies || strings.EqualFold(strings.TrimSpace(name), "Accept")
	}
	worthAsking := ask.Seed || m.HidesRDF || (ask.Likely || varies) && m.RDFMisses < maxMisses
	if worthAsking && (varies || isBarePage(a.Reply)) {
		return acceptRDF, "HTML"
	}
	return 0, ""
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
	case helped:
		h.Narrow = false
	}
}

func isHTML(h http.Header) bool {
	t := weburl.MediaType(h.Get("Content-Type"))
	return t == "text/html" || t == "application/xhtml+xml"
}

// isBarePage guesses, without parsing it, that a reply is markup with no data in it.
func isBarePage(r *Reply) bool {
	page, _ := warc.Decode(r.Body.Reader(), 1<<20) // what can be read is enough for a guess
	for _, sign := range []string{"ld+json", "itemscope", "typeof=", "@prefix", "<rdf:RDF", "<urlset", "<sitemapindex", "> <http"} {
		if bytes.Contains(page, []byte(sign)) {
			return false
		}
	}
	return true
}
