package cache_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/lodestone/lodestone/cache"
	"github.com/lodestone/lodestone/internal/testing/storetest"
)

func TestSimultaneousQueriesShareOneEvaluation(t *testing.T) {
	store := storetest.New(t, 1)
	c := cache.New(store, 1<<20)
	_, first, _ := c.Get(t.Context(), "q")
	var evaluations atomic.Int64
	var group sync.WaitGroup
	for range 50 {
		group.Go(func() {
			answer, ticket, err := c.Get(t.Context(), "q")
			if ticket != nil {
				evaluations.Add(1)
				answer = &cache.Answer{Body: []byte("whole"), Epoch: store.Now().Epoch()}
				ticket.Keep(answer)
			}
			if err != nil || string(answer.Body) != "whole" {
				t.Errorf("got %v, %v", answer, err)
			}
		})
	}
	first.Abandon() // its client left, so one of the others takes over
	group.Wait()
	if stats := c.Stats(); evaluations.Load() != 1 || stats.Hits != 49 {
		t.Errorf("%d evaluations; %+v", evaluations.Load(), stats)
	}
}

func TestTheCacheKeepsToItsSize(t *testing.T) {
	const size = 1 << 20
	store := storetest.New(t, 1)
	c := cache.New(store, size)
	for i := range 1000 {
		_, ticket, _ := c.Get(t.Context(), fmt.Sprint(i))
		if kept := ticket.Keep(&cache.Answer{Body: make([]byte, 10_000+i%2*size), Epoch: store.Now().Epoch()}); kept != (i%2 == 0) {
			t.Fatalf("answer %d: kept is %v", i, kept)
		}
	}
	if stats := c.Stats(); stats.Bytes > size || stats.Bytes < size/2 {
		t.Errorf("%+v", stats)
	}
}
