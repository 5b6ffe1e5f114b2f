package polite

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/base/retry"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/crawler/fetch"
	"github.com/lodestone/lodestone/internal/crawler/guard"
)

// Token is the name by which robots.txt addresses this crawler.
const Token = "Lodestone"

// A Policy is how one job fetches.
type Policy struct {
	Client    *fetch.Client
	UserAgent string
	// Delay is the least time from the end of one request to a host to the start of the next.
	Delay   time.Duration
	Timeout time.Duration
	// MaxWait is the longest Retry-After that is waited for.
	MaxWait time.Duration
	// Secrets holds further headers for single hosts, by name.
	Secrets map[string]http.Header
	// Cookies, if set, is the job's cookie jar.
	Cookies *fetch.Cookies
	// Exempt reports whether a host is exempt from the address guard.
	Exempt func(host string) bool
	// Since is the time before which a copy of robots.txt is too old.
	Since time.Time
	// Admit, if set, is asked before each request, and done is called after it.
	Admit func(ctx context.Context, priority int) (done func(), err error)
	// Confirm, if set, is asked again when the connection is open and the request
	// is about to leave. If it fails, nothing is sent.
	Confirm func(context.Context) error
	// Received, if set, hears of each piece of a body, and may hold up the next.
	Received func(ctx context.Context, n int) error
}

// A Reply is a response and what was asked to get it.
type Reply struct {
	*fetch.Response
	URL     string
	Request http.Header
}

// Capture returns the reply as it goes into WARC.
func (r *Reply) Capture() *warc.Capture {
	c := &warc.Capture{URL: r.URL, Time: r.Time, Request: r.Request, Status: r.Status, Header: r.Header, Body: r.Body}
	switch {
	case r.Cut == nil:
	case errors.Is(r.Cut, fetch.ErrUnwanted):
		c.Truncated = Unwanted
	case errors.Is(r.Cut, fetch.ErrTooLarge), errors.As(r.Cut, new(fetch.Stop)):
		c.Truncated = "length"
	case errors.As(r.Cut, new(*fetch.Timeout)):
		c.Truncated = "time"
	default:
		c.Truncated = "disconnect"
	}
	return c
}

// Unwanted is the WARC-Truncated value of a body that was not downloaded.
const Unwanted = "unspecified"

// A request is a fetch.Request that has yet to wait for its turn.
type request struct {
	fetch.Request
	delay    time.Duration
	priority int
}

func (p *Policy) request(url, accept string) request {
	host := weburl.Host(url)
	return request{delay: p.Delay, Request: fetch.Request{
		URL: url, Header: http.Header{"User-Agent": {p.UserAgent}, "Accept": {accept}},
		Secret: p.Secrets[host], Cookies: p.Cookies, Private: p.Exempt(host), Timeout: p.Timeout, Received: p.Received,
	}}
}

// send waits for the host's turn and makes one request, for the rest of cut if that is set.
func (h *Host) send(ctx context.Context, p *Policy, req request, cut *fetch.Response) (r *fetch.Response, err error) {
	select {
	case h.turn <- struct{}{}:
		defer func() { <-h.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if err := h.Unavailable(p); err != nil {
		return nil, err
	}
	if err := retry.Sleep(ctx, time.Until(h.Ready(req.delay))); err != nil {
		return nil, err
	}
	if p.Admit != nil {
		done, err := p.Admit(ctx, req.priority)
		if err != nil {
			return nil, err
		}
		defer done()
	}
	if p.Confirm != nil {
		ctx = withConfirm(ctx, p.Confirm)
	}
	started := time.Now()
	if cut == nil {
		r, err = p.Client.Get(ctx, req.Request)
	} else {
		r, err = p.Client.Resume(ctx, req.Request, cut)
	}
	var pause time.Duration
	if r != nil {
		pause = RetryAfter(r.Status, r.Header)
	}
	h.finished(p, req.delay, started, pause, overloadSign(r, err))
	return r, err
}

// withConfirm has net/http call confirm when it has a connection, and in HTTP/1 again
// between writing a request to its buffer and flushing that.
func withConfirm(ctx context.Context, confirm func(context.Context) error) context.Context {
	var conn atomic.Pointer[net.Conn]
	check := func() {
		if c := conn.Load(); c != nil && confirm(ctx) != nil {
			(*c).Close()
		}
	}
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(got httptrace.GotConnInfo) {
			conn.Store(&got.Conn)
			check()
		},
		WroteHeaders: check,
	})
}

// overloadSign returns the sign, if there is one, that a whole host is in trouble.
func overloadSign(r *fetch.Response, err error) error {
	var network *fetch.NetworkError
	switch {
	case errors.As(err, new(*fetch.Timeout)), errors.As(err, &network) && network.Unreachable:
		return err
	case err != nil:
		return nil
	}
	switch r.Status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return statusError(r.Status)
	}
	return nil
}

type statusError int

func (s statusError) Error() string {
	return fmt.Sprintf("HTTP %d %s", int(s), http.StatusText(int(s)))
}

// IsLasting reports whether a failure is known to come again if the request is repeated.
func IsLasting(err error) bool {
	var status statusError
	var network *fetch.NetworkError
	switch {
	case errors.As(err, &status):
		return status < http.StatusInternalServerError && status != http.StatusRequestTimeout && status != http.StatusTooManyRequests
	case errors.As(err, &network):
		return network.Lasting
	}
	return errors.Is(err, fetch.ErrTooLarge) || errors.As(err, new(*Forbidden)) || errors.As(err, new(*guard.Refusal))
}

// A download that breaks off is taken up again until it has made no progress
// this many times in a row, or has broken this many times in all.
const (
	maxStalls = 3
	maxBreaks = 100
)

// get makes a request, and goes on with Range where the body breaks off.
func (h *Host) get(ctx context.Context, p *Policy, req request) (reply *Reply, resumed int, err error) {
	r, err := h.send(ctx, p, req, nil)
	if err != nil {
		return nil, 0, err
	}
	for stalls, breaks := 0, 0; r.Resumable() && stalls < maxStalls && breaks < maxBreaks && ctx.Err() == nil; breaks++ {
		had := r.Body.Size()
		rest, err := h.send(ctx, p, req, r)
		stalls++
		switch {
		case err != nil:
		case rest == r && r.Body.Size() > had:
			stalls, resumed = 0, resumed+1
		case rest == r:
		case rest.Status == http.StatusOK: // the file has changed, or the server knows no ranges
			r.Body.Release()
			r, resumed = rest, 0
		default:
			rest.Body.Release()
		}
	}
	if err := ctx.Err(); err != nil {
		r.Body.Release()
		return nil, 0, err
	}
	return &Reply{Response: r, URL: req.URL, Request: req.Header}, resumed, nil
}

// discard ends a reply that no caller gets.
func (hs *Hosts) discard(r *Reply) {
	if hs.Archive != nil {
		hs.Archive(r.Capture())
	}
	r.Body.Release()
}

const (
	maxAttempts  = 3
	maxThrottled = 10
)

// ShouldRetry says whether a failed request is worth repeating, and after how long.
// attempts counts those made so far, this one included. A silent server is not
// asked again: it has had its time.
func (p *Policy) ShouldRetry(r *Reply, err error, attempts int) (after time.Duration, ok bool) {
	after = firstPenalty << min(2*(attempts-1), 4)
	if err == nil && r.Status < http.StatusMultipleChoices {
		err = r.Cut
	}
	if err != nil {
		var network *fetch.NetworkError
		return after, errors.As(err, &network) && !network.Lasting && attempts < maxAttempts
	}
	if pause := RetryAfter(r.Status, r.Header); pause > 0 || r.Status == http.StatusTooManyRequests {
		// The whole host waits, so the URL need not.
		return 0, attempts < maxThrottled && time.Duration(attempts)*pause <= p.MaxWait
	}
	transient := r.Status >= http.StatusInternalServerError && r.Status != http.StatusNotImplemented || r.Status == http.StatusRequestTimeout
	return after, transient && attempts < maxAttempts
}

// getWithRetries makes a request until it succeeds or is not worth repeating.
func (hs *Hosts) getWithRetries(ctx context.Context, p *Policy, req request) (*Reply, error) {
	h, release := hs.Hold(weburl.Host(req.URL))
	defer release()
	for attempts := 1; ; attempts++ {
		r, _, err := h.get(ctx, p, req)
		after, again := p.ShouldRetry(r, err, attempts)
		if !again {
			return r, err
		}
		if r != nil {
			hs.discard(r)
		}
		if err := retry.Sleep(ctx, after); err != nil {
			return nil, err
		}
	}
}

// IsRedirect reports whether a status sends the client to the Location header.
func IsRedirect(status int) bool { return status/100 == 3 && status != http.StatusNotModified }
