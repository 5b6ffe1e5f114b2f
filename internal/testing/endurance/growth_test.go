//go:build linux

package endurance_test

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

var rounds = flag.Int("rounds", 0, "how many rounds TestAnUnchangedSiteTakesNoMoreRoom crawls; with 0, enough to see visits expire")

func folderSize(dir string) (bytes int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil
	})
	return bytes
}

func TestAnUnchangedSiteTakesNoMoreRoom(t *testing.T) {
	t.Parallel()
	const pages = 20
	var requests atomic.Int64
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/robots.txt" {
			requests.Add(1)
			fmt.Fprintf(w, "<#it> <x:name> %q .", r.URL.Path)
		}
	}))
	defer web.Close()
	var seeds []string
	for i := range pages {
		seeds = append(seeds, fmt.Sprintf(`"http://site.test/%d"`, i))
	}
	data := t.TempDir()
	s := confines{}.serve(t, "--data", data, "--proxy", web.URL, "--expire", "1s")
	s.must(t, "POST", "/api/jobs", `{"seeds":[`+strings.Join(seeds, ",")+`],"depth":0,"delay":"0s","every":"10ms","fixed_interval":true}`)
	eventually(t, "visits to expire", func() error {
		if capture, _, err := s.do(t.Context(), "GET", "/api/captures/1", ""); !strings.Contains(capture, "expired_visits") {
			return errors.Join(err, errors.New(capture))
		}
		return nil
	})
	var sizes []int64
	for requests.Load() < int64(*rounds*pages) {
		sizes = append(sizes, folderSize(data))
		time.Sleep(200 * time.Millisecond)
	}
	if quarter := len(sizes) / 4; quarter > 0 {
		largest := func(i int) int64 { return slices.Max(sizes[i*quarter : (i+1)*quarter]) }
		t.Logf("the most bytes in each quarter: %d, %d, %d, %d", largest(0), largest(1), largest(2), largest(3))
		if largest(3) > largest(1)*11/10 {
			t.Error("the folder grows")
		}
	}
	s.stop(t)
	if strings.Contains(s.stderr.String(), "expiring") || strings.Contains(s.stderr.String(), "held up") {
		t.Error(&s.stderr)
	}
	run(t, "check", "--data", data)
}
