package pages_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/server/viewer"
	"github.com/lodestone/lodestone/internal/testing/testbrowser"
)

func (s *site) job(id int) (job crawl.Status) {
	s.t.Helper()
	if _, text := s.do("GET", fmt.Sprint("/api/jobs/", id), ""); json.Unmarshal([]byte(text), &job) != nil {
		s.t.Fatal(text)
	}
	return job
}

func TestJobsThatAreSteeredFromElsewhere(t *testing.T) {
	t.Parallel()
	web := newWeb(t)
	credentials := make(chan string, 10)
	web.handle("http://a.test/private", func(_ http.ResponseWriter, r *http.Request) {
		credentials <- r.Header.Get("Authorization")
		select {
		case <-time.After(time.Minute):
		case <-r.Context().Done():
		}
	})
	s := serve(t, t.TempDir(), web.URL, viewer.Config{})
	b := testbrowser.New(t, s.URL)

	b.Open("/jobs")
	s.expect(201, "", "POST", "/api/jobs", `{"seeds": ["http://me:hush@a.test/private"], "delay": "0s"}`, "Content-Type", "application/json")
	sent := <-credentials
	s.expect(200, "paused", "POST", "/jobs/1", "do=pause")
	worked := s.job(1).Worked
	b.Sees("#jobs tr", "a.test/private")

	// The form leaves that job alone.
	b.Set("[name=seeds]", "# http://a.test/old\nhttp://a.test/private # the new one")
	b.Follow("#crawl button")
	b.Sees("[role=alert]", "Job 1 asks the same, and is paused")
	b.Follow("[role=alert] a")
	b.Sees("h1 .tag", "paused")
	if job := s.job(1); job.Worked != worked || worked == 0 || len(job.Spec.Headers) != 1 {
		t.Errorf("it has worked for %s, and then for %s while paused, and has the headers %v", worked, job.Worked, job.Spec.Headers)
	}

	// The focus stays on its button while others come and go, and moves to no other when that goes.
	b.Eval("document.querySelector('[value=cancel]').focus()")
	s.expect(200, "Job 1", "POST", "/jobs/1", "do=resume")
	b.Until("document.querySelector('[value=pause]') && document.activeElement.value == 'cancel'")
	s.expect(200, "cancelled", "POST", "/jobs/1", "do=cancel")
	b.Until("document.querySelector('[value=again]') && document.activeElement.id == 'steering'")

	for len(credentials) > 0 {
		<-credentials
	}
	b.Follow("[value=again]")
	if again := <-credentials; again != sent || sent == "" {
		t.Errorf("the first crawl sent %q, and the second %q", sent, again)
	}
	s.expect(200, "cancelled", "POST", "/jobs/2", "do=cancel")

	b.Open("/jobs")
	b.Set("[name=oai-pmh]", "http://library.test/oai", "[name=oai-sets]", "maps", "[name=csw]", "http://maps.test/csw")
	b.Click("[name=tidy]")
	b.Follow("#crawl button")
	if spec := s.job(3).Spec; spec.OAIPMH == "" || spec.CSW == "" || !spec.Tidy || !slices.Equal(spec.OAISets, []string{"maps"}) {
		t.Errorf("the form asked for %+v", spec)
	}
}

func TestTheLogAndTheEditor(t *testing.T) {
	t.Parallel()
	web := newWeb(t)
	seeds := []string{"http://a.test/links"}
	for i := range 100 {
		seeds = append(seeds, fmt.Sprint("http://a.test/a/rather/long/path/", i))
	}
	web.set(seeds[0], "text/html", `<a href="http://elsewhere.test/">x</a>`)
	s := serve(t, t.TempDir(), web.URL, viewer.Config{})
	b := testbrowser.New(t, s.URL)
	s.expect(200, "101 seeds", "POST", "/jobs", form("seeds", strings.Join(seeds, "\n"), "delay", "0s"))
	s.await("/jobs/1", "Crawl again")
	s.expect(200, "101 seeds", "POST", "/jobs/1", "do=again")

	b.Open(at("/jobs/1", "q", "Outside the job's scope", "host", "ELSEWHERE.test"))
	b.Sees("#entries td", "http://elsewhere.test/")
	b.Open("/jobs/1")
	b.Follow("[rel=next]")
	second := b.Texts("#entries td a")
	b.Follow("[rel=next]")
	b.Follow("[rel=prev]")
	if back := b.Texts("#entries td a"); !slices.Equal(back, second) {
		t.Errorf("Back leads from page 3 to %q", back)
	}

	b.Open(at("/query", "query", "ASK {}", "as-of", "yesterday"))
	b.Sees("#count", "as of")
	b.Enter("#text", "?thing ?things ?th")
	b.Sees("#completions:not([hidden]) li", "?thing")
	b.Do(chromedp.KeyEvent(kb.Enter), chromedp.KeyEvent("?thi"), chromedp.KeyEvent(kb.ArrowDown), chromedp.KeyEvent(kb.Enter))
	// The driver types Enter's character even if the page has used the key.
	if text := b.Eval("document.querySelector('#text').value.trim()"); text != "?thing ?things ?th\n?things" {
		t.Errorf("the editor has %q", text)
	}

	// No style or template gives a capital to what a message quotes.
	b.Open(at("/query", "query", "ASK {}", "as-of", "http://a.test/"))
	b.Until("document.querySelector('#fault').innerText.startsWith('as-of: \"http://a.test/\"')")
}
