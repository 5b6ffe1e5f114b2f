package archive

import (
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// sizes returns a batcher that notes the size of each batch.
func sizes(flushed *[]int) *batcher[int] {
	return newBatcher(func(values []int) error {
		*flushed = append(*flushed, len(values))
		return nil
	}, nil)
}

func TestValuesThatNobodyWaitsForGoInFullOrOldBatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var flushed []int
		b := sizes(&flushed)
		for i := range batchValues + 5 {
			_, _ = b.add(i, 0, false)
			time.Sleep(time.Millisecond)
		}
		_, _ = b.add(0, batchQuads, false)
		_, _ = b.add(0, 1, false)
		time.Sleep(2 * batchAge)
		_, _ = b.add(0, 1, false)
		if err := b.close(); err != nil || !slices.Equal(flushed, []int{batchValues, 6, 1, 1}) {
			t.Errorf("batches of %v, and the error %v", flushed, err)
		}
	})
}

func TestALoneWaiterGoesAtOnceAndLaterOnesShareABatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var flushed []int
		b, start := sizes(&flushed), time.Now()
		_ = wait(b.add(0, 0, true))
		alone := time.Since(start)
		var waiters sync.WaitGroup
		for i := range 10 {
			waiters.Go(func() { _ = wait(b.add(i, 0, true)) })
		}
		waiters.Wait()
		if err := b.close(); err != nil || alone != 0 || !slices.Equal(flushed, []int{1, 10}) {
			t.Errorf("batches of %v, the first after %v, and the error %v", flushed, alone, err)
		}
	})
}

func TestBatchesAfterAFailureAreDiscarded(t *testing.T) {
	full, flushes := errors.New("the disk is full"), 0
	var discarded []int
	b := newBatcher(func([]int) error { flushes++; return full }, func(values []int) { discarded = values })
	first := wait(b.add(1, 0, true))
	_, earlier := b.add(2, 0, false)
	for _, err := range []error{first, earlier, b.close()} {
		if !errors.Is(err, full) {
			t.Errorf("the error is %v", err)
		}
	}
	if flushes != 1 || !slices.Equal(discarded, []int{2}) {
		t.Errorf("%d flushes, and %v discarded", flushes, discarded)
	}
}
