package expire_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/datafolder"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/crawler"
	"github.com/lodestone/lodestone/internal/service/expire"
	"github.com/lodestone/lodestone/internal/service/upkeep"
	"github.com/lodestone/lodestone/internal/testing/storetest"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var start = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

// answers returns what the archive says at each of some epochs, as of each hour.
func answers(t *testing.T, a *archive.Archive, epochs []rdfstore.Epoch, hours int) (all []string) {
	for _, epoch := range epochs {
		for hour := range hours {
			snapshot, err := a.Store.At(start.Add(time.Duration(hour)*time.Hour), epoch)
			check(t, err)
			var quads []string
			check(t, snapshot.Quads(t.Context(), nil, func(q rdf.Quad) error { quads = append(quads, q.String()); return nil }))
			slices.Sort(quads)
			all = append(all, fmt.Sprint(epoch, hour, quads))
		}
	}
	return all
}

func verify(t *testing.T, a *archive.Archive) {
	check(t, upkeep.Check(t.Context(), a, func(e upkeep.Event) {
		if e.Finding != nil {
			t.Error(e.Finding)
		}
	}))
}

func open(t *testing.T, shards int) *archive.Archive {
	f, err := datafolder.Open(t.Context(), t.TempDir(), datafolder.Options{Shards: shards})
	check(t, err)
	t.Cleanup(func() { check(t, f.Close()) })
	return &f.Archive
}

func TestNoAnswerChangesAtAnyTimeOrEpoch(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			const hours = 40
			a, random := open(t, 1+int(seed%2)), rand.New(rand.NewPCG(seed, 0))
			if seed == 3 {
				clustered := *a
				clustered.Store = storetest.NewRemote(t, 2)
				a = &clustered
			}
			var epochs []rdfstore.Epoch
			var visits int64
			for i := range 2 * hours {
				hour, value := i/2, i/25
				if random.IntN(6) == 0 { // it comes late, or out of its turn
					hour, value = random.IntN(hours), random.IntN(3)
				}
				file := ingest.File{Document: fmt.Sprint("x:d", i%2), Time: start.Add(time.Duration(hour) * time.Hour), Body: strings.NewReader(fmt.Sprintf("<x:s> <x:p> %d .", value))}
				result, err := ingest.Load(t.Context(), a, file, ingest.LoadOptions{Push: true})
				check(t, err)
				if i%4 == 3 {
					epochs = append(epochs, result.Epoch)
				}
				if i%hours == hours-1 {
					before := answers(t, a, epochs, hours)
					expired, err := expire.Run(t.Context(), a, expire.Request{OlderThan: 1, Bodies: seed == 2})
					check(t, err)
					if after := answers(t, a, epochs, hours); !slices.Equal(before, after) {
						t.Fatalf("the answers were\n%v\nand are\n%v", before, after)
					}
					visits += expired.Visits
					verify(t, a)
				}
			}
			if stats, err := a.Store.Now().Stats(t.Context()); err != nil || visits < 10 || stats.Versions != 2*hours-visits {
				t.Errorf("%d visits expired, and %d versions are left (%v)", visits, stats.Versions, err)
			}
		})
	}
}

func TestACrawlKeepsItsChangesItsReferencesAndItsLineage(t *testing.T) {
	t.Parallel()
	ctx, a := t.Context(), open(t, 1)
	const replies = "AAAAA!!!!AAABBBB" // a content for each visit, or a failure
	var visit atomic.Int64
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch reply := replies[visit.Load()]; {
		case r.URL.Path == "/robots.txt":
		case reply == '!':
			w.WriteHeader(http.StatusForbidden)
		default:
			fmt.Fprintf(w, `<#it> <x:p> "%c" .`, reply)
		}
	}))
	defer web.Close()
	const url = "http://a.test/doc"
	crawlOnce := func() {
		spec := crawl.DefaultSpec()
		spec.Seeds, spec.Depth, spec.Delay = []string{url}, 0, 0
		job, _, err := crawler.NewJobs(a.Catalog).Submit(ctx, spec, crawl.Access{})
		check(t, err)
		worker, err := crawler.NewWorker(a, crawl.Options{Proxy: web.URL})
		check(t, err)
		check(t, worker.RunJob(ctx, job))
	}
	for i := range replies {
		visit.Store(int64(i))
		crawlOnce()
	}
	// kept gives each capture's number, how many after it have expired, and its body.
	kept := func() (text string) {
		captures, err := a.Catalog.Captures.CapturesOf(ctx, url)
		check(t, err)
		for _, c := range captures {
			body := []byte("expired")
			if record, err := a.Original(ctx, c); err == nil {
				body, err = io.ReadAll(record.Body)
				check(t, errors.Join(err, record.Close()))
			} else if !strings.Contains(err.Error(), "have expired") {
				t.Error(err)
			}
			if path, err := a.Catalog.Frontier.Path(ctx, c); err != nil || len(path) != 1 {
				t.Errorf("the way to capture %d is %v (%v)", c.ID, path, err)
			}
			text += fmt.Sprintf("%d+%d%s ", c.ID, c.ExpiredVisits, strings.Trim(strings.TrimPrefix(string(body), "<#it> <x:p>"), ` ."`))
		}
		verify(t, a)
		return text
	}
	run := func(request expire.Request) expire.Result {
		result, err := expire.Run(ctx, a, request)
		check(t, err)
		return result
	}

	all := kept()
	if young, dry := run(expire.Request{OlderThan: crawl.Duration(time.Hour)}), run(expire.Request{OlderThan: 1, DryRun: true}); young.Visits != 0 || dry.Visits != 8 || kept() != all {
		t.Errorf("%+v were too young, and a dry run gave %+v", young, dry)
	}
	result := run(expire.Request{OlderThan: 1})
	if got, want := kept(), "1+3A 5+0A 6+2 9+0 10+1A 12+0A 13+2B 16+0B "; got != want || result.Visits != 8 || result.LogEntries != 8 || result.Freed <= 0 {
		t.Errorf("%+v left %q, not %q", result, got, want)
	}
	result = run(expire.Request{OlderThan: 1, Bodies: true})
	if got, want := kept(), "1+3expired 5+0expired 6+2 9+0 10+1expired 12+0expired 13+2B 16+0B "; got != want || result.Bodies != 4 {
		t.Errorf("%+v left %q, not %q", result, got, want)
	}
	crawlOnce()
	run(expire.Request{OlderThan: 1})
	if got := kept(); !strings.HasSuffix(got, "13+3B 17+0B ") {
		t.Errorf("after another visit: %q", got)
	}
}
