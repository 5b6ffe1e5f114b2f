package watch_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/datafolder"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/service/watch"
	"github.com/lodestone/lodestone/internal/service/watch/watermark"
)

const (
	prefix = "PREFIX : <x:> "
	hour   = crawl.Duration(time.Hour)
)

var origin = time.Date(2020, 1, 6, 0, 0, 0, 0, time.UTC)

func minute(n int) time.Time { return origin.Add(time.Duration(n) * time.Minute) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A fixture is a real archive, and an engine that can be stopped and started.
type fixture struct {
	*archive.Archive
	t       testing.TB
	watches watch.Watches
	opts    watch.Options
	engine  *watch.Engine
	stop    func()
}

func newFixture(t testing.TB) *fixture {
	a, err := datafolder.Open(t.Context(), t.TempDir(), datafolder.Options{})
	check(t, err)
	t.Cleanup(func() { check(t, a.Close()) })
	return over(t, &a.Archive)
}

func over(t testing.TB, p *archive.Archive) *fixture {
	f := &fixture{Archive: p, t: t, watches: watch.Watches{Archive: p}, stop: func() {}}
	f.opts.Warn = func(err error) { t.Log(err) }
	t.Cleanup(func() { f.stop() })
	return f
}

func (f *fixture) start() {
	f.stop()
	engine, ended := watch.NewEngine(f.Archive, f.opts), make(chan error)
	ctx, cancel := context.WithCancel(context.Background())
	go func() { ended <- engine.Run(ctx) }()
	f.engine, f.stop = engine, sync.OnceFunc(func() {
		cancel()
		check(f.t, <-ended)
	})
}

func (f *fixture) settle() { f.engine.CatchUp(f.t.Context()) }

func (f *fixture) add(spec watch.Spec) watch.Status {
	f.t.Helper()
	if spec.Query != "" {
		spec.Query = prefix + spec.Query
	}
	status, err := f.watches.Add(f.t.Context(), spec, crawl.Access{})
	check(f.t, err)
	return status
}

func (f *fixture) file(document string, at time.Time, turtle string) ingest.File {
	return ingest.File{Body: strings.NewReader(prefix + turtle), Document: document, Time: at, Name: "data.ttl"}
}

func (f *fixture) put(document string, at time.Time, turtle string) {
	f.t.Helper()
	_, err := ingest.Load(f.t.Context(), f.Archive, f.file(document, at, turtle), ingest.LoadOptions{})
	check(f.t, err)
}

func (f *fixture) declare(at time.Time) {
	f.t.Helper()
	check(f.t, watermark.Declare(f.t.Context(), f.Catalog, "test", at))
}

func (f *fixture) status(name string) watch.Status {
	f.t.Helper()
	status, err := f.watches.Get(f.t.Context(), name)
	check(f.t, err)
	return status
}

// events returns all of a watch's events, once the engine has nothing more to do.
func (f *fixture) events(name string) (events []watch.Event) {
	f.t.Helper()
	var status watch.Status
	eventually(f.t, "watch "+name, func() bool {
		fault := status.Fault
		f.settle()
		if status = f.status(name); status.Fault != fault {
			f.t.Logf("watch %s has the fault %q", name, status.Fault)
		}
		return status.Fault == ""
	})
	for {
		batch, err := f.watches.Events(f.t.Context(), status, int64(len(events)))
		if check(f.t, err); len(batch) == 0 {
			return events
		}
		for _, stored := range batch {
			var e watch.Event
			if check(f.t, json.Unmarshal(stored.Body, &e)); e.ID != int64(len(events)+1) {
				f.t.Fatalf("watch %s: event %d has the id %d", name, len(events)+1, e.ID)
			}
			events = append(events, e)
		}
	}
}

func rowText(e watch.Event, c watch.Change) string {
	var cells []string
	for _, name := range e.Variables {
		if term, bound := c.Row[name]; bound {
			cells = append(cells, string(term.Value()))
		} else {
			cells = append(cells, "_")
		}
	}
	return strings.Join(cells, ",")
}

// changes returns an event's changes as sorted text: "+a,1 -a,2".
func changes(e watch.Event) string {
	var all []string
	for _, c := range e.Changes {
		all = append(all, map[watch.Op]string{watch.Added: "+", watch.Removed: "-"}[c.Op]+rowText(e, c))
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

// expect checks a watch's events, each as its type, its minute and its changes.
func (f *fixture) expect(name string, want ...string) {
	f.t.Helper()
	var got []string
	for _, e := range f.events(name) {
		got = append(got, strings.TrimSpace(fmt.Sprintf("%s %d %s", e.Type, e.Time.Sub(origin)/time.Minute, changes(e))))
	}
	if !slices.Equal(got, want) {
		f.t.Errorf("watch %s:\n got %q\nwant %q", name, got, want)
	}
}

// eventually waits for something that comes in its own time.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}
