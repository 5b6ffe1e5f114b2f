package polite

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/crawler/fetch"
)

func TestRobotsCopyExpires(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Cache-Control", "max-age=31536000")
		_, _ = io.WriteString(w, "User-agent: *\nDisallow: /")
	}))
	defer server.Close()
	p := &Policy{Client: fetch.New(fetch.Options{}), Timeout: time.Minute, Exempt: func(string) bool { return true }}
	defer p.Client.Close()
	for _, left := range []time.Duration{time.Hour, -time.Second} {
		var fresh frontierdb.RobotsFile
		hs := Hosts{
			LoadRobots: func(context.Context, string) (frontierdb.RobotsFile, error) {
				return frontierdb.RobotsFile{Fetched: time.Now().Add(left - robotsLife), Expires: time.Now().Add(left)}, nil
			},
			SaveRobots: func(f frontierdb.RobotsFile) { fresh = f },
		}
		_, err := hs.Permit(t.Context(), p, server.URL+"/x")
		var forbidden *Forbidden
		if errors.As(err, &forbidden) != (left < 0) || left < 0 && fresh.Expires.Sub(fresh.Fetched) != 24*time.Hour {
			t.Errorf("with a copy that has %v left: %v, %+v", left, err, fresh)
		}
	}
}

func TestBackOffGrowsShrinksAndGivesUp(t *testing.T) {
	h, p, strained := &Host{}, &Policy{MaxWait: time.Minute}, errors.New("HTTP 503")
	wait := func(strain error) time.Duration {
		h.finished(p, time.Second, time.Now(), 0, strain)
		return h.Ready(0).Sub(h.Last)
	}
	first, second := wait(strained), wait(strained)
	if eased := wait(nil); first <= time.Second || second <= first || eased >= second {
		t.Errorf("waits of %v, %v and %v", first, second, eased)
	}
	for range 20 {
		wait(nil)
	}
	if got := wait(nil); got != time.Second {
		t.Errorf("a healthy host waits %v", got)
	}
	for range 8 {
		if err := h.Unavailable(p); err != nil {
			t.Fatalf("gave up early: %v", err)
		}
		h.finished(p, time.Second, time.Now().Add(-30*time.Second), 0, strained)
	}
	if !errors.Is(h.Unavailable(p), strained) || h.Unavailable(&Policy{}) != nil {
		t.Error("the job, and it alone, should have given up")
	}
}

func TestAnAbandonedHostIsTakenToHaveJustBeenAsked(t *testing.T) {
	h := &Host{}
	before := time.Now()
	if h.Restore(frontierdb.Lease{Abandoned: true}); h.Ready(time.Hour).Before(before.Add(time.Hour)) {
		t.Errorf("ready at %v", h.Ready(time.Hour))
	}
}

func TestRetryAfter(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"7": 7 * time.Second, "-1": 0, "soon": 0, "1e30": longestPause, "Sun, 06 Nov 1994 08:50:07 GMT": 30 * time.Second,
	} {
		if got := RetryAfter(503, http.Header{"Retry-After": {value}, "Date": {"Sun, 06 Nov 1994 08:49:37 GMT"}}); got != want {
			t.Errorf("%s: got %v, want %v", value, got, want)
		}
	}
}
