package watch_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/archive/ingest"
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
