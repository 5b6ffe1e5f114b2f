package worker

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestSlotsGoToTheJobWithFewestAndThenByPriority(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, busy, idle := &slots{free: 2}, new(share), new(share)
		_, _ = s.acquire(t.Context(), busy, 0)
		release, _ := s.acquire(t.Context(), busy, 0)
		var order []string
		for _, w := range []struct {
			name     string
			share    *share
			priority int
		}{{"low", busy, 1}, {"high", busy, 9}, {"later", busy, 9}, {"other", idle, 0}} {
			go func() {
				release, _ := s.acquire(t.Context(), w.share, w.priority)
				order = append(order, w.name)
				release()
			}()
			synctest.Wait()
		}
		release()
		synctest.Wait()
		if got := strings.Join(order, " "); got != "other high later low" {
			t.Error(got)
		}
	})
}

func TestASlowRequestLeavesItsWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, job, start := &slots{free: 2}, &share{window: 1}, time.Now()
		_, _ = s.acquire(t.Context(), job, 0)
		ctx, cancel := context.WithTimeout(t.Context(), windowTime/2)
		defer cancel()
		if _, err := s.acquire(ctx, job, 0); err == nil {
			t.Error("the window was full, and a slot was granted")
		}
		release, err := s.acquire(t.Context(), job, 0)
		if err != nil || time.Since(start) != windowTime {
			t.Fatalf("after %v: %v", time.Since(start), err)
		}
		release()
		if s.free != 1 {
			t.Errorf("%d slots are free", s.free)
		}
	})
}
