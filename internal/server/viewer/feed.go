package viewer

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/watchdb"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/internal/service/watch"
)

const (
	eventStream = "text/event-stream"
	// keepAlive is the longest that a feed stays silent, so that proxies do not close it.
	keepAlive = 15 * time.Second
	maxFeeds  = 1024
)

// A feed sends a watch's events, as Server-Sent Events or as lines of JSON.
type feed struct {
	viewer *Viewer
	r      *http.Request
	out    *stream
	watch  watch.Status

	after, left            int64 // left is negative if there is no limit
	sse, follow, wait, why bool
	page                   lineage.Page
}

func (f *feed) readParams(params url.Values) error {
	number := func(name, text string) (int64, error) {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil || n < 0 {
			return 0, fmt.Errorf("%s is a whole number, not %q", name, text)
		}
		return n, nil
	}
	var errs [6]error
	f.sse = strings.Contains(f.r.Header.Get("Accept"), eventStream)
	f.follow, f.left = f.sse, -1
	if params.Has("follow") {
		f.follow, errs[0] = api.Flag(params, "follow")
	}
	f.wait, errs[1] = api.Flag(params, "wait")
	f.why, errs[2] = api.Flag(params, "why")
	f.page, errs[3] = sourcePage(params)
	if params.Has("limit") {
		f.left, errs[4] = number("limit", params.Get("limit"))
	}
	f.after = f.watch.Events
	if after := cmp.Or(f.r.Header.Get("Last-Event-ID"), params.Get("after"), "0"); after != "latest" {
		f.after, errs[5] = number("the id to start after", after)
	}
	if f.after > f.watch.Events {
		return fmt.Errorf("watch %s has no event %d: its last is %d", f.watch.Name, f.after, f.watch.Events)
	}
	return cmp.Or(errs[:]...)
}

func (v *Viewer) watchEvents(w http.ResponseWriter, r *http.Request) (err error) {
	f := &feed{viewer: v, r: r}
	if f.watch, err = v.watches().Get(r.Context(), r.PathValue("name")); err != nil {
		return err
	}
	if err := f.readParams(r.URL.Query()); err != nil {
		return badRequest(err)
	}
	defer v.feeds.open.Add(-1)
	if v.feeds.open.Add(1) > maxFeeds {
		return api.Errorf(http.StatusServiceUnavailable, "the server is sending %d feeds already: try again shortly", maxFeeds)
	}
	w.Header().Set("Cache-Control", "no-store")
	f.out = newStream(w, r, jsonLines)
	if f.sse {
		w.Header().Set("Content-Type", eventStream)
		w.Header().Set("X-Accel-Buffering", "no")
	}
	if f.follow {
		r.Header.Del("Accept-Encoding") // a compressor would cost each idle feed a megabyte
	}
	return f.out.end(f.run(r.Context()))
}

func (f *feed) run(ctx context.Context) error {
	if f.wait {
		if _, err := f.viewer.watches().CatchUp(ctx, f.watch.Name); err != nil {
			return err
		}
	}
	closing, start := f.viewer.feeds.shutdown(f.r), time.Now()
	for sent := (time.Time{}); f.left != 0; {
		events, err := f.viewer.watches().Events(ctx, f.watch, f.after)
		if err == nil {
			err = f.send(ctx, events)
		}
		if err == nil && f.follow && (len(events) > 0 || time.Since(sent) > keepAlive) {
			sent = time.Now()
			if f.sse && len(events) == 0 {
				fmt.Fprint(f.out, ":\n\n")
			}
			err = f.out.flush()
		}
		if err != nil || len(events) == 0 && !f.follow {
			return err
		}
		// A command that holds the folder cannot end while a client is on its socket, so such a feed ends early. The client asks again.
		if f.follow && isOwner(f.r) && time.Since(start) > keepAlive {
			return nil
		}
		if len(events) == 0 {
			select {
			case <-time.After(2 * watch.PollInterval):
			case <-closing:
				return nil
			case <-ctx.Done():
				return nil
			}
		}
	}
	return nil
}

func (f *feed) send(ctx context.Context, events []watchdb.WatchEvent) (err error) {
	for i := 0; err == nil && i < len(events) && f.left != 0; i++ {
		e := events[i]
		if f.why {
			if e.Body, err = f.withLineage(ctx, e.Body); err != nil {
				return err
			}
		}
		f.after, f.left = e.ID, f.left-1
		if f.sse {
			_, err = fmt.Fprintf(f.out, "id: %d\ndata: %s\n\n", e.ID, e.Body)
		} else {
			_, err = fmt.Fprintf(f.out, "%s\n", e.Body)
		}
	}
	return err
}

// withLineage adds lineage to an event, which costs as much as a query.
func (f *feed) withLineage(ctx context.Context, body []byte) ([]byte, error) {
	if err := f.viewer.queries.Reads.Enter(ctx); err != nil {
		return nil, err
	}
	defer f.viewer.queries.Reads.Leave()
	var e watch.Event
	if err := cmp.Or(json.Unmarshal(body, &e), f.viewer.Archive.Store.Sync(ctx)); err != nil {
		return nil, err
	}
	if err := f.viewer.watches().Explainer().Explain(ctx, f.watch, &e, f.page); err != nil {
		return nil, err
	}
	return json.Marshal(e)
}

// feeds counts a viewer's open feeds, and tells them when their server shuts down.
type feeds struct {
	open    atomic.Int64
	servers sync.Map // *http.Server to the channel that shutdown returns
}

// shutdown returns a channel that is closed when the server of a request shuts down.
func (fs *feeds) shutdown(r *http.Request) <-chan struct{} {
	server, ok := r.Context().Value(http.ServerContextKey).(*http.Server)
	if !ok {
		return nil
	}
	kept, known := fs.servers.LoadOrStore(server, make(chan struct{}))
	done := kept.(chan struct{})
	if !known {
		server.RegisterOnShutdown(sync.OnceFunc(func() { close(done) }))
	}
	return done
}
