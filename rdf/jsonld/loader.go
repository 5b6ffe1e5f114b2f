package jsonld

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/jsonld/internal/contexts"
)

// A Loader fetches a remote context, following redirects. It is the only way in
// which this package reaches a file or the network, and is given only http and
// https URLs. It is asked once by each document that names the URL, so it should
// keep what it has fetched. It should ask for application/ld+json.
type Loader func(ctx context.Context, url string) (Remote, error)

// MaxContextBytes is the size of the largest context.
const MaxContextBytes = contexts.MaxBytes

// Remote is a Loader's answer.
type Remote struct {
	// URL is where the redirects ended; "" means the URL that was asked for.
	URL string
	// MediaType is the Content-Type.
	MediaType string
	// Links are the values of the Link headers. If the reply is not JSON, a link
	// with rel="alternate" and type="application/ld+json" is followed.
	Links []string
	// Body is never changed.
	Body []byte
}

// A ContextUse records a remote context that a document was read with.
type ContextUse struct {
	// URL is the context's address as the document gave it, resolved; "" for the Reader's Default.
	URL string
	// Source is where its bytes came from; "" for a built-in context.
	Source string
	// Digest is "sha256:" and the hash of those bytes.
	Digest string
}

// fetch returns the JSON at url, or at the alternate that its reply links to.
func (l Loader) fetch(ctx context.Context, url string) (source string, body []byte, err error) {
	reply, err := l(ctx, url)
	if err != nil {
		return "", nil, err
	}
	source = cmp.Or(reply.URL, url)
	if text := bytes.TrimLeft(reply.Body, "\ufeff \t\r\n"); len(text) > 0 && (text[0] == '{' || text[0] == '[') {
		return source, reply.Body, nil
	}
	target, ok := alternate(reply.Links)
	url = rdf.Resolve(source, target)
	if !ok || !contexts.IsWebURL(url) {
		return "", nil, errors.New("the reply (" + cmp.Or(reply.MediaType, "no media type") + ") is not JSON, and links to none")
	}
	reply, err = l(ctx, url)
	return cmp.Or(reply.URL, url), reply.Body, err
}

var (
	link         = regexp.MustCompile(`<([^>]*)>((?:[^,"]|"[^"]*")*)`)
	relAlternate = regexp.MustCompile(`(?i);\s*rel\s*=\s*(?:"[^"]*)?\balternate\b`)
)

// alternate finds the JSON-LD form of a resource among its Link headers.
func alternate(headers []string) (string, bool) {
	for _, match := range link.FindAllStringSubmatch(strings.Join(headers, ","), -1) {
		if relAlternate.MatchString(match[2]) && strings.Contains(strings.ToLower(match[2]), rdf.JSONLD.MediaType()) {
			return match[1], true
		}
	}
	return "", false
}
