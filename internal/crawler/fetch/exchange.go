package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/lodestone/lodestone/internal/base/spool"
	"github.com/lodestone/lodestone/internal/crawler/guard"
)

const (
	// slowest is the rate, in bytes a second, below which a body counts as stalled.
	slowest = 256
	// maxErrorBody bounds the body of a reply that is no success.
	maxErrorBody = 256 << 10
)

// An exchange is one request and what came of it.
type exchange struct {
	Request
	earlier  *Response // the reply to go on from, if any
	response *Response
	err      error
}

func (x *exchange) run(ctx context.Context, c *Client) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	req, err := x.httpRequest(ctx)
	if err != nil {
		return err
	}
	transport := c.guarded
	if x.Private {
		transport = c.open
	} else if err := guard.CheckName(req.URL.Hostname()); err != nil {
		return err
	}
	watchdog := time.AfterFunc(x.Timeout, func() { cancel(&Timeout{x.Timeout}) })
	defer watchdog.Stop()
	start := time.Now()
	reply, err := transport.RoundTrip(req)
	if err != nil {
		return explain(ctx, err)
	}
	defer reply.Body.Close()

	r := x.earlier
	if r == nil || !r.continuesIn(reply) {
		r = &Response{Status: reply.StatusCode, Header: reply.Header, Body: spool.New(c.opts.TempDir), Time: start}
	}
	if r.Cut = x.download(ctx, reply, r, watchdog); r.Cut != nil {
		r.Cut = explain(ctx, r.Cut)
	}
	x.response = r
	return nil
}

func (x *exchange) httpRequest(ctx context.Context) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, x.URL, nil)
	if err != nil {
		return nil, err
	}
	maps.Copy(req.Header, x.Header)
	maps.Copy(req.Header, x.Secret)
	if x.earlier != nil {
		req.Header.Del("If-None-Match")
		req.Header.Del("If-Modified-Since")
		req.Header.Set("Range", fmt.Sprintf("bytes=%d-", x.earlier.Body.Size()))
		req.Header.Set("If-Range", x.earlier.validator())
	}
	return req, nil
}

var copyBuffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// download adds the body of reply to r.
func (x *exchange) download(ctx context.Context, reply *http.Response, r *Response, watchdog *time.Timer) error {
	limit := x.MaxBytes
	if r.Status >= http.StatusMultipleChoices {
		limit = maxErrorBody
	}
	if x.Unwanted != nil && x.Unwanted(r.Status, r.Header) {
		return ErrUnwanted
	}
	buf := copyBuffers.Get().(*[32 << 10]byte)
	defer copyBuffers.Put(buf)
	// Bytes buy time, up to the timeout, so a trickle runs out of it as a silence does.
	for credit := x.Timeout; ; {
		start := time.Now()
		watchdog.Reset(credit)
		n, err := reply.Body.Read(buf[:])
		watchdog.Stop()
		credit = min(x.Timeout, credit-time.Since(start)+time.Duration(n)*time.Second/slowest)
		if limit > 0 && r.Body.Size()+int64(n) > limit {
			n, err = int(limit-r.Body.Size()), ErrTooLarge
		}
		if _, err := r.Body.Write(buf[:n]); err != nil {
			return err
		}
		if x.Received != nil && n > 0 {
			if err := x.Received(ctx, n); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// Resumable reports whether the rest of a reply that broke off can be asked for.
func (r *Response) Resumable() bool {
	var broken *NetworkError
	var timeout *Timeout
	return r.Status == http.StatusOK && (errors.As(r.Cut, &broken) || errors.As(r.Cut, &timeout)) &&
		r.Body.Size() > 0 && r.validator() != "" && r.Header.Get("Accept-Ranges") != "none"
}

// validator returns what If-Range may carry, which a weak ETag is not.
func (r *Response) validator() string {
	if tag := r.Header.Get("ETag"); tag != "" && !strings.HasPrefix(tag, "W/") {
		return tag
	}
	return r.Header.Get("Last-Modified")
}

// continuesIn reports whether reply is all the rest of the same bytes.
func (r *Response) continuesIn(reply *http.Response) bool {
	var first, last, size int64
	_, err := fmt.Sscanf(reply.Header.Get("Content-Range"), "bytes %d-%d/%d", &first, &last, &size)
	tag := reply.Header.Get("ETag")
	return reply.StatusCode == http.StatusPartialContent && err == nil && first == r.Body.Size() && last == size-1 &&
		reply.Header.Get("Content-Encoding") == r.Header.Get("Content-Encoding") && (tag == "" || tag == r.Header.Get("ETag"))
}
