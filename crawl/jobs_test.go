package crawl_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lodestone/lodestone/crawl"
)

func TestSpecFromJSON(t *testing.T) {
	for text, want := range map[string]string{
		`{"seeds": ["a.test"]}`:                                         "1 1s 0s 0",
		`{"seeds": ["a.test"], "depth": 0, "delay": "0s"}`:              "0 0s 0s 0",
		`{"seeds": ["a.test"], "every": "7d", "max_pages": 5}`:          "1 1s 7d 5",
		`{"seeds": ["a.test"], "delay": "250ms", "every": "1d12h"}`:     "1 250ms 36h0m0s 0",
		`{"seeds": ["a.test"], "allow_private": true}`:                  `unknown field "allow_private"`,
		`{"seeds": ["a.test"], "delay": ""}`:                            "not a duration",
		`{"seeds": ["a.test"], "delay": "5"}`:                           "not a duration",
		`{"seeds": ["a.test"], "delay": "-1s"}`:                         "cannot be negative",
		`{"depth": 2}`:                                                  "needs a seed",
		`{"seeds": ["ftp://me:pw@a.test/"]}`:                            `"ftp://a.test/" cannot be used: it is not an http`,
		`{"seeds": ["data.ttl x"]}`:                                     "not a URL",
		`{"seeds": ["a.test"], "depth": -1}`:                            "depth cannot be negative",
		`{"seeds": ["a.test"], "scope": "web"}`:                         "site, domain or any",
		`{"seeds": ["a.test"], "follow": ["nope:knows"]}`:               "common prefix",
		`{"seeds": ["a.test"], "exclude": ["*.pdf"]}`:                   "not a regular expression",
		`{"seeds": ["a.test"], "headers": {"a.test": {"X": "a\r\nb"}}}`: "does not allow",
	} {
		var s crawl.Spec
		err := json.Unmarshal([]byte(text), &s)
		if err == nil {
			if err = s.Validate(); err != nil && !errors.Is(err, crawl.ErrInvalid) {
				t.Errorf("%v is not ErrInvalid", err)
			}
		}
		got := fmt.Sprint(s.Depth, s.Delay, s.Every, s.MaxPages)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestSteering(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a, ctx := newArchive(t), t.Context()
		entered, left := make(chan bool, 10), make(chan bool, 10)
		a.data("http://a.test/1", "http://a.test/3")
		a.handle("http://a.test/2", func(_ http.ResponseWriter, r *http.Request) {
			entered <- true
			<-r.Context().Done()
			left <- true
		})
		s := spec(0, "a.test/1", "a.test/2", "a.test/3")
		s.Timeout = crawl.Duration(time.Hour)
		id := a.submit(s)
		equal(t, "before any worker", a.status(id).State, crawl.Queued)
		a.serve()

		<-entered
		check(t, a.jobs.Pause(ctx, id))
		<-left
		await(t, "what was fetched is stored", func() bool { return a.status(id).Documents == 1 })
		equal(t, "paused", a.status(id).State, crawl.Paused)
		check(t, a.jobs.Resume(ctx, id))
		<-entered
		check(t, a.jobs.Cancel(ctx, newest))
		<-left
		a.expect("http://a.test/1 stored", "http://a.test/2 cancelled", "http://a.test/3 cancelled")
		a.audit(a.status(id))
		equal(t, "requests", fmt.Sprint(a.hits("http://a.test/1"), a.hits("http://a.test/3")), "1 0")
		equal(t, "resuming a cancelled job", errors.Is(a.jobs.Resume(ctx, id), crawl.ErrState), true)
		equal(t, "pausing no job", errors.Is(a.jobs.Pause(ctx, 99), crawl.ErrNotFound), true)

		for filter, want := range map[*crawl.LogFilter]int{
			{Outcomes: []crawl.Outcome{"cancelled"}}: 2, {Outcomes: []crawl.Outcome{"stored", "failed"}, Host: "A.test"}: 1, {Host: "b.test"}: 0,
		} {
			n := 0
			for _, err := range a.jobs.Log(ctx, id, *filter) {
				check(t, err)
				n++
			}
			equal(t, fmt.Sprint("entries for ", *filter), n, want)
		}
	})
}

func TestJobsShareAHostFairly(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		a.data("http://a.test/*")
		big, small := spec(0), spec(0)
		for i := range 200 {
			big.Seeds = append(big.Seeds, fmt.Sprint("a.test/big/", i))
		}
		for i := range 10 {
			small.Seeds = append(small.Seeds, fmt.Sprint("a.test/small/", i))
		}
		first, second := a.submit(big), a.submit(small)
		a.serve()
		await(t, "both end", func() bool { return a.status(first).State.Ended() && a.status(second).State.Ended() })
		if i := slices.IndexFunc(a.asked("http://a.test/"), func(r request) bool { return r.url == "http://a.test/small/9" }); i > 23 {
			t.Errorf("the small job's last request was number %d", i)
		}
		status := a.status(first)
		equal(t, "seeds counted and shown", fmt.Sprint(status.SeedCount, len(status.Spec.Seeds)), "200 20")
	})
}

func TestMoreHostsThanLeases(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		a.opts.Hosts, a.opts.Connections = 3, 2
		s := spec(1)
		for i := range 12 {
			a.handle(fmt.Sprintf("http://h%d.test/", i), turtle(fmt.Sprintf("<> :next <http://h%d.test/x> .", (i+5)%12)))
			a.data(fmt.Sprintf("http://h%d.test/x", i))
			s.Seeds = append(s.Seeds, fmt.Sprintf("h%d.test", i))
		}
		equal(t, "documents and requests", fmt.Sprint(a.crawl(s).Documents, len(a.asked("http://"))), "24 36")
	})
}

func TestReadSeeds(t *testing.T) {
	read := func(list string) (urls []string, bad []crawl.BadSeed) {
		check(t, crawl.ReadSeeds(t.Context(), strings.NewReader(list), func(url string) error {
			urls = append(urls, url)
			return nil
		}, func(line crawl.BadSeed) { bad = append(bad, line) }))
		return urls, bad
	}
	utf16 := "\xff\xfe"
	for _, c := range "url\r\na.test\r\nnot one\r\n" {
		utf16 += string(c) + "\x00"
	}
	for _, file := range []string{utf16, gzipped("\uFEFFurl\na.test\nnot one")} {
		urls, bad := read(file)
		equal(t, "the list", fmt.Sprint(urls, bad), `[http://a.test] [line 3: "not one": it is not a URL]`)
	}
	urls, _ := read("<http://a.test/1>\n<http://a.test/2>\n")
	equal(t, "IRIs in brackets", fmt.Sprint(urls), "[http://a.test/1 http://a.test/2]")
}
