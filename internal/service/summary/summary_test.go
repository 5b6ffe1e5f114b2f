package summary

import (
	"context"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lodestone/lodestone/internal/testing/storetest"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
)

func TestSummaryFollowsEventTime(t *testing.T) {
	store, day := storetest.New(t, 2), func(n int) time.Time { return time.Date(2020, 1, n, 0, 0, 0, 0, time.UTC) }
	const a, b = "<x:a> <" + rdf.NS + "type> <http://v.test/rocks#Basalt> .\n", "<x:b> <x:p> <x:c> .\n"
	storetest.Put(t, store, "http://a.test/1", day(3), storetest.Parse(t, a))
	storetest.Put(t, store, "http://a.test/1", day(1), storetest.Parse(t, a+b))
	storetest.Put(t, store, "http://a.test/1", day(9), storetest.Parse(t, a))
	storetest.Put(t, store, "http://gone.test/", day(2), storetest.Parse(t, b))
	storetest.Put(t, store, "http://gone.test/", day(4), nil)
	s, err := summarize(t.Context(), store.Now())
	if err != nil {
		t.Fatal(err)
	}
	name, _ := s.Prefixes.Shorten(s.Classes[0].Name)
	got := []any{s.Documents, s.Quads, s.Versions, s.Hosts, s.Predicates, name, s.Growth}
	want := []any{
		int64(1), int64(1), int64(3), []Count{{"a.test", 1}}, []Count{{rdf.NS + "type", 1}}, "rocks:Basalt",
		[]Size{{day(1), 2}, {day(2), 3}, {day(3), 2}, {day(4), 1}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSlowWorkTakesATenthOfTheTime(t *testing.T) {
	store := storetest.New(t, 1)
	synctest.Test(t, func(t *testing.T) {
		builds := 0
		view := NewView(store, func(context.Context, *rdfstore.Snapshot) (*int, error) {
			time.Sleep(time.Second)
			builds++
			return new(builds), nil
		}, func(rdfstore.Epoch, time.Time) bool { return false })
		if _, freshness := view.Get(t.Context()); !freshness.Taken.IsZero() {
			t.Error("the first caller waited for slow work")
		}
		for start := time.Now(); time.Since(start) < 95*time.Second; time.Sleep(10 * time.Millisecond) {
			if _, freshness := view.Get(t.Context()); freshness.Current {
				t.Fatal("a stale value passes for current")
			}
		}
		if n := *view.Latest(); n != 10 {
			t.Errorf("%d builds of a second in 95 s", n)
		}
	})
}
