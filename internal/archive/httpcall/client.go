// Package httpcall calls the services that a user has named, models and destinations, with retries and credentials.
package httpcall

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/lodestone/lodestone/internal/base/retry"
)

const (
	// A request is tried this often, with waits that double from firstWait, or as a Retry-After of up to longestWait says.
	attempts    = 5
	firstWait   = 200 * time.Millisecond
	longestWait = 10 * time.Second
	// inFlight bounds a client's requests.
	inFlight = 16
)

// A Client makes requests that are safe to repeat, and repeats them after a temporary failure.
// It follows no redirect. A URL's user and password are sent as Basic or Digest credentials.
type Client struct {
	transport http.RoundTripper
	slots     *semaphore.Weighted
	// stalled is when a request last got no answer in time, in nanoseconds since 1970.
	stalled     atomic.Int64
	digestHosts sync.Map
}

// NewClient returns a Client.
func NewClient(transport http.RoundTripper) *Client {
	return &Client{transport: transport, slots: semaphore.NewWeighted(inFlight)}
}

// A Request is one call.
type Request struct {
	Method, URL, ContentType string
	// Body, unless it is nil, returns Size bytes from their start.
	Body func() io.Reader
	Size int64
	// Timeout bounds an attempt. One that runs out of time is the last.
	Timeout time.Duration
	// MaxReply is the size of the largest reply. With 0, the reply is not wanted.
	MaxReply int64
}

// A StatusError is a reply that is no success.
type StatusError struct {
	Status int
	Detail string
	header http.Header
}

func (e *StatusError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("HTTP %d %s: %s", e.Status, http.StatusText(e.Status), e.Detail), ": ")
}

var errStalled = errors.New("it did not answer in time")

// Do returns the body of a successful reply.
func (c *Client) Do(ctx context.Context, r Request) ([]byte, error) {
	for attempt := 1; ; attempt++ {
		reply, err := c.attempt(ctx, r)
		wait := firstWait << (attempt - 1)
		if refused := (*StatusError)(nil); errors.As(err, &refused) {
			if s := refused.Status; s < http.StatusInternalServerError && s != http.StatusTooManyRequests && s != http.StatusRequestTimeout {
				return nil, err
			}
			seconds, _ := strconv.ParseUint(refused.header.Get("Retry-After"), 10, 16)
			wait = min(max(wait, time.Duration(seconds)*time.Second), longestWait)
		}
		if err == nil || errors.Is(err, errStalled) {
			return reply, err
		}
		if attempt == attempts {
			return nil, fmt.Errorf("%w (tried %d times)", err, attempts)
		}
		if err := retry.Sleep(ctx, wait); err != nil {
			return nil, err
		}
	}
}

func (c *Client) attempt(ctx context.Context, r Request) ([]byte, error) {
	queued := time.Now()
	if err := c.slots.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.slots.Release(1)
	// Requests that have queued behind a stalled one fail with it, or a dead server would cost each its whole timeout.
	if c.stalled.Load() > queued.UnixNano() {
		return nil, errStalled
	}
	ctx, cancel := context.WithTimeoutCause(ctx, r.Timeout, errStalled)
	defer cancel()
	target, err := url.Parse(r.URL)
	if err != nil {
		return nil, errors.New("its URL cannot be used")
	}
	user := target.User
	target.User = nil
	reply, err := c.sendAs(ctx, user, r, target)
	if err != nil && errors.Is(context.Cause(ctx), errStalled) {
		c.stalled.Store(time.Now().UnixNano())
		return nil, errStalled
	}
	return reply, err
}

// sendAs sends Basic credentials, and Digest ones to a server that refuses those.
// Its challenge is asked for without credentials, since Virtuoso makes none otherwise.
func (c *Client) sendAs(ctx context.Context, user *url.Userinfo, r Request, target *url.URL) (reply []byte, err error) {
	var refused *StatusError
	unauthorized := func(err error) bool { return errors.As(err, &refused) && refused.Status == http.StatusUnauthorized }
	if _, wantsDigest := c.digestHosts.Load(target.Host); !wantsDigest || user == nil {
		if reply, err = c.send(ctx, r, target, basicCredentials(user)); user == nil || !unauthorized(err) {
			return reply, err
		}
	}
	if _, probe := c.send(ctx, Request{Method: http.MethodHead}, target, ""); unauthorized(probe) {
		if credentials := digestCredentials(refused.header, user, r.Method, target.RequestURI()); credentials != "" {
			c.digestHosts.Store(target.Host, true)
			return c.send(ctx, r, target, credentials)
		}
	} else if err == nil {
		err = probe
	}
	return nil, cmp.Or(err, errors.New("the server no longer asks for Digest credentials"))
}

func (c *Client) send(ctx context.Context, r Request, target *url.URL, credentials string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, target.String(), nil)
	if err != nil {
		return nil, err
	}
	if r.Body != nil {
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(r.Body()), nil }
		request.Body, request.ContentLength = io.NopCloser(r.Body()), r.Size
		request.Header.Set("Content-Type", r.ContentType)
	}
	if credentials != "" {
		request.Header.Set("Authorization", credentials)
	}
	reply, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	const detailBytes, drainedBytes = 200, 16 << 10
	body, err := io.ReadAll(io.LimitReader(reply.Body, max(r.MaxReply+1, drainedBytes)))
	switch {
	case reply.StatusCode/100 != 2:
		detail := strings.ToValidUTF8(string(body[:min(len(body), detailBytes)]), "")
		return nil, &StatusError{reply.StatusCode, strings.Join(strings.Fields(detail), " "), reply.Header}
	case r.MaxReply == 0:
		return nil, nil
	case int64(len(body)) > r.MaxReply:
		return nil, &StatusError{reply.StatusCode, fmt.Sprintf("the reply is larger than %d bytes", r.MaxReply), reply.Header}
	}
	return body, err
}

// CheckURL returns an error unless a Client can call the URL.
func CheckURL(target string) error {
	if u, err := url.Parse(target); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return errors.New("it is not an http or https URL")
	}
	return nil
}
