package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/rdf/jsonld"
)

const (
	// MaxContextBytes is the size of the largest remote context.
	MaxContextBytes = jsonld.MaxContextBytes
	// The contexts in memory are dropped when they pass this size.
	contextMemory = 32 << 20
	// A context is used for a day, and a failure to get one stands for a minute.
	contextLife = 24 * time.Hour
	failureLife = time.Minute
)

// A ContextFetcher gets a remote JSON-LD context, following redirects. It
// returns the last exchange, which is a whole 200, and the caller releases it.
type ContextFetcher func(ctx context.Context, url string) (*warc.Capture, error)

// A TemporaryError is a ContextFetcher's failure that a later try may not meet.
type TemporaryError struct{ Err error }

func (e TemporaryError) Error() string { return e.Err.Error() }
func (e TemporaryError) Unwrap() error { return e.Err }

// Contexts returns a loader that fetches each context once, and keeps it in the
// archive. If fetch is nil, or fails, the copy that was last kept is used. An
// Archive with no Catalog keeps nothing, and only fetches.
func Contexts(a *archive.Archive, fetch ContextFetcher) jsonld.Loader {
	c := &contexts{archive: a, fetch: fetch, loaded: map[string]loadedContext{}}
	return c.load
}

type contexts struct {
	archive *archive.Archive
	fetch   ContextFetcher
	flights singleflight.Group

	mu     sync.Mutex
	loaded map[string]loadedContext
	bytes  int
}

type loadedContext struct {
	remote  jsonld.Remote
	err     error
	expires time.Time
}

func (c *contexts) load(ctx context.Context, iri string) (jsonld.Remote, error) {
	url, err := weburl.Normalize(iri)
	if err != nil {
		return jsonld.Remote{}, err
	}
	result, _, _ := c.flights.Do(url, func() (any, error) {
		c.mu.Lock()
		l := c.loaded[url]
		c.mu.Unlock()
		if time.Now().After(l.expires) {
			l = c.refresh(ctx, url)
		}
		return l, nil
	})
	l := result.(loadedContext)
	return l.remote, l.err
}

func (c *contexts) refresh(ctx context.Context, url string) loadedContext {
	l := loadedContext{err: errors.New("it is not in the archive"), expires: time.Now().Add(contextLife)}
	if c.fetch != nil {
		l.remote, l.err = c.download(ctx, url)
	}
	if l.err != nil {
		l.expires = time.Now().Add(failureLife)
		if kept, err := c.recall(ctx, url); err == nil {
			l.remote, l.err = kept, nil
		}
	}
	if ctx.Err() == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.bytes += len(l.remote.Body) + len(url) + 256
		if c.bytes > contextMemory {
			clear(c.loaded)
			c.bytes = len(l.remote.Body)
		}
		c.loaded[url] = l
	}
	return l
}

func (c *contexts) download(ctx context.Context, url string) (jsonld.Remote, error) {
	reply, err := c.fetch(ctx, url)
	if err != nil {
		return jsonld.Remote{}, err
	}
	defer reply.Body.Release()
	if c.archive.Catalog != nil {
		if err := keepContext(ctx, c.archive, url, reply); err != nil {
			return jsonld.Remote{}, err
		}
	}
	return remote(ctx, reply.URL, reply.Header, reply.Body.Reader())
}

// keepContext archives a context under the URL that was asked for. Its record has the one at which the redirects ended.
func keepContext(ctx context.Context, a *archive.Archive, url string, reply *warc.Capture) error {
	capture, err := a.Keep(capturedb.Context, reply)
	if err = cmp.Or(err, a.Captures.Sync()); err != nil {
		return err
	}
	capture.Document = url
	return a.Catalog.Update(ctx, func(tx *catalog.Tx) error { return tx.Captures.AddCaptures([]*capturedb.Capture{&capture}, time.Now()) })
}

func (c *contexts) recall(ctx context.Context, url string) (jsonld.Remote, error) {
	if c.archive.Catalog == nil {
		return jsonld.Remote{}, catalog.ErrNotFound
	}
	capture, err := c.archive.Catalog.Captures.LatestContext(ctx, url)
	if err != nil {
		return jsonld.Remote{}, err
	}
	return keptContext(ctx, c.archive, capture)
}

func keptContext(ctx context.Context, a *archive.Archive, capture capturedb.Capture) (jsonld.Remote, error) {
	record, err := a.Original(ctx, capture)
	if err != nil {
		return jsonld.Remote{}, err
	}
	defer record.Close()
	return remote(ctx, record.URL, record.Header, record.Body)
}

func remote(ctx context.Context, url string, header http.Header, body io.Reader) (jsonld.Remote, error) {
	var text []byte
	limits := filters.UnpackLimits{Bytes: 2 * MaxContextBytes, Members: 1}
	err := filters.Unpack(ctx, Reply(url, header, body), filters.Options{Unpacking: limits}, func(f filters.File) (err error) {
		text, err = io.ReadAll(io.LimitReader(f.Body, MaxContextBytes+1))
		return err
	})
	if err == nil && len(text) > MaxContextBytes {
		err = fmt.Errorf("it is larger than %d bytes", MaxContextBytes)
	}
	return jsonld.Remote{URL: url, MediaType: header.Get("Content-Type"), Links: header.Values("Link"), Body: text}, err
}

// linkedContext returns the context that a Link header attaches to plain JSON.
func linkedContext(url string, header http.Header) string {
	if t := weburl.MediaType(header.Get("Content-Type")); t == "application/ld+json" || t != "application/json" && !strings.HasSuffix(t, "+json") {
		return ""
	}
	for _, link := range weburl.Links(url, header.Values("Link")) {
		if link.HasRel("http://www.w3.org/ns/json-ld#context") {
			return link.URL
		}
	}
	return ""
}
