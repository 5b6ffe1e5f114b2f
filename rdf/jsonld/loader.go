package jsonld

import "context"

// A Loader fetches a remote context, following redirects. It is the only way in
// which this package reaches a file or the network, and is given only http and
// https URLs. It is asked once by each document that names the URL, so it should
// keep what it has fetched. It should ask for application/ld+json.
type Loader func(ctx context.Context, url string) (Remote, error)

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
	// URL is the context's address as the document gave it, resolved.
	URL string
	// Source is where its bytes came from; "" for the built-in schema.org context.
	Source string
	// Digest is "sha256:" and the hash of those bytes.
	Digest string
}
