package watch_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/service/upkeep"
	"github.com/lodestone/lodestone/internal/service/watch"
	"github.com/lodestone/lodestone/internal/service/watch/trend"
)

func TestPlantedSpikesAndDipsAreFoundInAnyOrderOfArrival(t *testing.T) {
	t.Parallel()
	const hours, spike, quiet, loss = 6 * 24, 4*24 + 3, 4*24 + 13, 5*24 + 10
	f, random := newFixture(t), rand.New(rand.NewPCG(3, 4))
	var files []ingest.File
	publish := func(document string, h, from, n int, class string) {
		var turtle strings.Builder
		for i := range n {
			fmt.Fprintf(&turtle, "<%s#%d> %s .\n", document, from+i, class)
		}
		files = append(files, f.file(document, minute(60*h+random.IntN(60)), turtle.String()))
	}
	for h := range hours {
		rate := 3
		if 8 <= h%24 && h%24 < 20 {
			rate = 50
		}
		publish(fmt.Sprint("http://steady.test/", h), h, 0, rate+random.IntN(rate/3+1), ":steady 1")
		switch h {
		case spike:
			rate = 50 // which is usual by day
		case quiet:
			rate = 2 // which is usual by night
		}
		publish(fmt.Sprint("http://news.test/", h), h, 0, rate+random.IntN(rate/3+1), "a :Article")
		if h < loss {
			publish("http://catalog.test/", h, h, 100, ":dataset 1")
		} else {
			publish("http://catalog.test/", h, h, 10, ":dataset 1")
		}
	}
	f.declare(origin)
	f.add(watch.Spec{Name: "hosts", Trends: true, By: trend.Host, From: origin})
	f.start()
	counter := trend.NewCounter(time.Hour)
	random.Shuffle(len(files), func(i, j int) { files[i], files[j] = files[j], files[i] })
	for part := range slices.Chunk(files, 100) {
		loader := ingest.NewLoader(t.Context(), f.Archive, ingest.LoadOptions{})
		for _, file := range part {
			check(t, loader.Add(t.Context(), file))
		}
		_, err := loader.Close()
		check(t, err)
		check(t, counter.Update(t.Context(), f.Store.Now()))
	}

	expect := func(findings []trend.Finding, want ...string) {
		t.Helper()
		var got []string
		for _, found := range findings {
			got = append(got, fmt.Sprintln(int(found.Start.Sub(origin).Hours()), found.Kind, found.Measure, found.Key))
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q\nwant %q", got, want)
		}
	}
	hosts := []string{fmt.Sprintln(spike, "spike changes news.test"), fmt.Sprintln(quiet, "dip changes news.test"), fmt.Sprintln(loss, "dip size catalog.test")}
	find := func(subject trend.Subject) []trend.Finding {
		return counter.Findings(trend.Selection{Subject: subject, From: origin, To: counter.Latest()})
	}
	expect(find(trend.Subject{By: trend.Host}), hosts...)
	expect(find(trend.Subject{By: trend.Class}), fmt.Sprintln(spike, "spike changes x:Article"), fmt.Sprintln(quiet, "dip changes x:Article"))
	expect(find(trend.Subject{By: trend.Predicate, Key: "x:dataset"}), fmt.Sprintln(loss, "dip size x:dataset"))
	expect(find(trend.Subject{Key: "x:steady"}))

	var delivered []trend.Finding
	f.declare(minute(60 * quiet))
	f.settle()
	f.start()
	f.declare(minute(60 * hours))
	for _, e := range f.events("hosts") {
		delivered = append(delivered, e.Findings...)
	}
	expect(delivered, hosts...)
}

// remembered is derived data that counts how often it is saved.
type remembered struct {
	archive.DerivedData
	saves int
}

func (r *remembered) Save(ctx context.Context, name string, data []byte) error {
	r.saves++
	return r.DerivedData.Save(ctx, name, data)
}

func TestCountsOutlastAProcessButNotAForget(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	derived := &remembered{DerivedData: f.Derived}
	f.Derived = derived
	expect := func(c *trend.Counter, saves int, want string) {
		t.Helper()
		_, err := c.Refresh(t.Context(), f.Archive)
		check(t, err)
		got := ""
		for _, s := range c.Busiest(trend.Selection{Subject: trend.Subject{By: trend.Host}, From: origin, To: c.Latest()}, 5) {
			got += fmt.Sprintf("%s+%d-%d ", s.Key, s.Added, s.Removed)
		}
		if got != want || derived.saves != saves {
			t.Errorf("got %q after %d saves, want %q after %d", got, derived.saves, want, saves)
		}
	}
	f.put("http://a.test/", minute(0), `:s :p 1, 2, 3, 4, 5, 6 .`)
	f.put("http://b.test/", minute(0), `:s :p 1, 2, 3 .`)
	running := trend.NewCounter(time.Hour)
	expect(running, 1, "a.test+6-0 b.test+3-0 ")

	f.put("http://b.test/", minute(90), `:s :p 1, 2 .`)
	expect(trend.NewCounter(time.Hour), 1, "a.test+6-0 b.test+3-1 ")      // counting it all again would have saved it again
	expect(trend.NewCounter(40*time.Minute), 2, "a.test+6-0 b.test+3-1 ") // which shares its file

	_, err := upkeep.Forget(t.Context(), f.Archive, upkeep.Request{Selection: weburl.Selection{Hosts: []string{"b.test"}}})
	check(t, err)
	if left, err := derived.Load(t.Context(), "trends-1-12"); left != nil || err != nil {
		t.Errorf("a forget left %d bytes of counts: %v", len(left), err)
	}
	expect(running, 3, "a.test+6-0 ")

	saved, err := derived.Load(t.Context(), "trends-1-12")
	check(t, err)
	saved[len(saved)/2] ^= 1
	check(t, derived.Save(t.Context(), "trends-1-12", saved))
	expect(trend.NewCounter(time.Hour), 5, "a.test+6-0 ")
}
