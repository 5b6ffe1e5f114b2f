// Package fetch makes one HTTP exchange at a time, with colly, and keeps its body
// as it was sent. It follows no redirect and knows nothing of politeness.
package fetch

import (
	"context"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/lodestone/lodestone/internal/base/spool"
	"github.com/lodestone/lodestone/internal/crawler/guard"
)

// Options are the same for every request of a Client.
type Options struct {
	// Proxy, if set, carries every request, and no name but its own is resolved.
	Proxy    *url.URL
	Resolver guard.Resolver
	Dial     guard.DialFunc
	// Authorities, if set, are trusted in place of the system's.
	Authorities *x509.CertPool
	// TempDir is where large bodies are kept.
	TempDir string
	// IdleConnections is how many connections are kept open for later.
	IdleConnections int
}

// A Client is safe for concurrent use.
type Client struct {
	tempDir string
	// Connections are pooled apart, so that none that was opened for an exempt
	// request serves one that is not.
	guarded, open *http.Transport
}

// New returns a Client. The environment's proxy settings are ignored.
func New(opts Options) *Client {
	return &Client{tempDir: opts.TempDir, guarded: opts.crawlTransport(false), open: opts.crawlTransport(true)}
}

// Transport returns a transport that dials only public addresses or the proxy, unless private is set.
func (o Options) Transport(private bool) *http.Transport {
	dialer := guard.Dialer{Resolver: o.Resolver, Dial: o.Dial, Open: private || o.Proxy != nil}
	if o.Resolver == nil {
		dialer.Resolver = net.DefaultResolver
	}
	if o.Dial == nil {
		dialer.Dial = new(net.Dialer).DialContext
	}
	return &http.Transport{
		Proxy: http.ProxyURL(o.Proxy),
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			ctx, cancel := context.WithTimeout(ctx, connectTime)
			defer cancel()
			return dialer.DialContext(ctx, network, address)
		},
		TLSClientConfig:        o.tlsConfig(),
		TLSHandshakeTimeout:    connectTime,
		ForceAttemptHTTP2:      true,
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: 15 * time.Second}, // a request that times out leaves its connection in use
		MaxIdleConns:           o.IdleConnections,
		MaxIdleConnsPerHost:    o.IdleConnections, // a proxy is one host to the pool
		IdleConnTimeout:        30 * time.Second,
		MaxResponseHeaderBytes: maxHead,
	}
}

// Close closes the connections that are not in use.
func (c *Client) Close() {
	c.guarded.CloseIdleConnections()
	c.open.CloseIdleConnections()
}

// A Request is a GET of a URL in normal form.
type Request struct {
	URL    string
	Header http.Header
	// Secret holds further headers, which must not be archived.
	Secret http.Header
	// Cookies, if set, supplies the cookies to send and takes those of the reply.
	Cookies *Cookies
	// Private exempts the request from the address guard.
	Private bool
	// Timeout bounds the wait for the reply to start, and each silence within it.
	Timeout time.Duration
	// MaxBytes, if not 0, is where a body is cut.
	MaxBytes int64
	// Unwanted, if set, says from a reply's head that its body is not to be downloaded.
	Unwanted func(status int, h http.Header) bool
	// Received, if set, hears of each piece of the body, and may hold up the next, or end it with a Stop.
	Received func(ctx context.Context, n int) error
}

// A Response is a reply, whole or not. Whoever gets one releases its Body.
type Response struct {
	Status int
	// Header lacks Set-Cookie, so that no session can be archived or shown.
	Header http.Header
	Body   *spool.Buffer
	// Time is when the request was made.
	Time time.Time
	// Cut is why Body is not whole, if it is not.
	Cut error
}

// The reasons for Response.Cut that are not the network's.
var (
	ErrTooLarge = errors.New("the body is larger than the limit")
	ErrUnwanted = errors.New("the body was not wanted")
)

// Get makes a request. An error means that no reply came.
func (c *Client) Get(ctx context.Context, req Request) (*Response, error) {
	return c.run(ctx, &exchange{req: req})
}

// Resume asks for the rest of a reply that is Resumable. It returns that reply
// with more of its body, or another if the server starts again or refuses. If
// it fails, cut is as it was.
func (c *Client) Resume(ctx context.Context, req Request, cut *Response) (*Response, error) {
	return c.run(ctx, &exchange{req: req, earlier: cut})
}
