package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/lodestone/lodestone/internal/base/spool"
	"github.com/lodestone/lodestone/internal/crawler/guard"
)

const (
	// minRate is the rate, in bytes a second, below which a body counts as stalled.
	minRate = 256
	// maxErrorBody bounds the body of a reply that is no success.
	maxErrorBody = 256 << 10
)

// An exchange is one request and what came of it.
type exchange struct {
	req     Request
	earlier *Response // the reply to go on from, if any

	tempDir     string
	transport   *http.Transport
	watchdog    *time.Timer // ends the exchange when the server has been silent too long
	badLocation []string    // a Location header that net/http cannot parse
	response    *Response
}

// run has colly send the request, with its cookies, and read the reply or drop it.
func (c *Client) run(ctx context.Context, x *exchange) (*Response, error) {
	spelled, err := url.Parse(x.req.URL)
	if err != nil {
		return nil, err
	}
	x.transport, x.tempDir = c.guarded, c.tempDir
	if x.req.Private {
		x.transport = c.open
	} else if err := guard.CheckName(spelled.Hostname()); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	x.watchdog = time.AfterFunc(x.req.Timeout, func() { cancel(&Timeout{x.req.Timeout}) })
	defer x.watchdog.Stop()

	start, collector := time.Now(), x.newCollector(ctx)
	collector.OnRequest(func(r *colly.Request) { *r.URL = *spelled }) // colly would re-encode it, so it is given a stand-in
	collector.OnResponseHeaders(func(r *colly.Response) {
		header := *r.Headers
		header.Del("Set-Cookie") // the jar has taken it
		if x.badLocation != nil {
			header["Location"] = x.badLocation
		}
		x.response = x.earlier
		if x.earlier == nil || !x.earlier.continuesIn(r.StatusCode, header) {
			x.response = &Response{Status: r.StatusCode, Header: header, Body: spool.New(c.tempDir), Time: start}
		}
		if x.req.Unwanted != nil && x.req.Unwanted(x.response.Status, x.response.Header) {
			r.Request.Abort()
		}
	})
	err = collector.Request(http.MethodGet, "http://a/", nil, nil, x.header(spelled.Host))
	if err != nil {
		err = explain(ctx, err)
	}
	if x.response == nil {
		return nil, err
	}
	x.response.Cut = err
	if errors.As(err, new(Stop)) {
		x.response.keepStart(c.tempDir)
	}
	return x.response, nil
}

// newCollector returns a collector for this exchange alone, since colly ties the context to the collector.
func (x *exchange) newCollector(ctx context.Context) *colly.Collector {
	c := &colly.Collector{}
	c.Init() // NewCollector would also read COLLY_* from the environment
	c.Context, c.AllowURLRevisit, c.ParseHTTPErrorResponse = ctx, true, true
	c.SetClient(&http.Client{Transport: x, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }})
	if x.req.Cookies != nil {
		c.SetCookieJar(x.req.Cookies)
	}
	return c
}

// header returns the headers to send. They are a copy, so no cookie gets into those that are archived.
func (x *exchange) header(host string) http.Header {
	h := http.Header{}
	maps.Copy(h, x.req.Header)
	maps.Copy(h, x.req.Secret)
	h.Set("Host", host)
	if x.earlier != nil {
		h.Del("If-None-Match")
		h.Del("If-Modified-Since")
		h.Set("Range", fmt.Sprintf("bytes=%d-", x.earlier.Body.Size()))
		h.Set("If-Range", x.earlier.validator())
	}
	return h
}

// RoundTrip passes on colly's request, and gives it the reply with the body diverted.
func (x *exchange) RoundTrip(req *http.Request) (*http.Response, error) {
	reply, err := x.transport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	// net/http would throw away a redirect whose Location it cannot parse, so that is hidden from it.
	if _, err := url.Parse(reply.Header.Get("Location")); err != nil {
		x.badLocation = reply.Header["Location"]
		reply.Header.Del("Location")
	}
	reply.Body, reply.Uncompressed = divertedBody{req.Context(), x, reply.Body}, true
	return reply, nil
}

// A divertedBody goes to the spool when colly reads it, and gives colly no bytes.
// Colly would hold them all in memory, unzip them and transcode them.
type divertedBody struct {
	ctx      context.Context
	exchange *exchange
	raw      io.ReadCloser
}

func (b divertedBody) Read([]byte) (int, error) { return 0, b.exchange.download(b.ctx, b.raw) }
func (b divertedBody) Close() error             { return b.raw.Close() }

var copyBuffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// download adds body to the response. It returns io.EOF if that is then whole.
func (x *exchange) download(ctx context.Context, body io.Reader) error {
	r, limit := x.response, x.req.MaxBytes
	if r.Status >= http.StatusMultipleChoices {
		limit = maxErrorBody
	}
	buf := copyBuffers.Get().(*[32 << 10]byte)
	defer copyBuffers.Put(buf)
	// Each byte extends the deadline, up to the timeout, so a very slow body times out as a silence does.
	for credit := x.req.Timeout; ; {
		start := time.Now()
		x.watchdog.Reset(credit)
		n, err := body.Read(buf[:])
		x.watchdog.Stop()
		credit = min(x.req.Timeout, credit-time.Since(start)+time.Duration(n)*time.Second/minRate)
		if limit > 0 && r.Body.Size()+int64(n) > limit {
			n, err = int(limit-r.Body.Size()), ErrTooLarge
		}
		if _, err := r.Body.Write(buf[:n]); err != nil {
			return err
		}
		if err := checkRoom(x.tempDir, r.Body.Size(), n); err != nil {
			return err
		}
		if x.req.Received != nil && n > 0 {
			if err := x.req.Received(ctx, n); err != nil {
				return err
			}
		}
		if err != nil {
			return err
		}
	}
}

// Resumable reports whether the rest of a reply that broke off can be asked for.
func (r *Response) Resumable() bool {
	return r.Status == http.StatusOK && (errors.As(r.Cut, new(*NetworkError)) || errors.As(r.Cut, new(*Timeout))) &&
		r.Body.Size() > 0 && r.validator() != "" && r.Header.Get("Accept-Ranges") != "none"
}

// validator returns what If-Range may carry: a strong ETag or, if there is no ETag, a date so far
// before the reply that the file cannot have changed twice within it (RFC 9110, 13.1.5 and 8.8.2.2).
func (r *Response) validator() string {
	if tag := r.Header.Get("ETag"); strings.HasPrefix(tag, "W/") {
		return ""
	} else if tag != "" {
		return tag
	}
	modified, err := http.ParseTime(r.Header.Get("Last-Modified"))
	sent, dateErr := http.ParseTime(r.Header.Get("Date"))
	if err != nil || dateErr != nil || sent.Sub(modified) < time.Minute {
		return ""
	}
	return r.Header.Get("Last-Modified")
}

// continuesIn reports whether a reply is all the rest of the same bytes.
func (r *Response) continuesIn(status int, header http.Header) bool {
	var first, last, size int64
	_, err := fmt.Sscanf(header.Get("Content-Range"), "bytes %d-%d/%d", &first, &last, &size)
	agrees := func(name string) bool { return header.Get(name) == "" || header.Get(name) == r.Header.Get(name) }
	length := r.Header.Get("Content-Length")
	return status == http.StatusPartialContent && err == nil && first == r.Body.Size() && last == size-1 &&
		header.Get("Content-Encoding") == r.Header.Get("Content-Encoding") && agrees("ETag") && agrees("Last-Modified") &&
		(length == "" || length == strconv.FormatInt(size, 10))
}
