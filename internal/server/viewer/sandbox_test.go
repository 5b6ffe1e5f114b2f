package viewer_test

import (
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lodestone/lodestone/internal/server/viewer"
	"github.com/lodestone/lodestone/internal/testing/testenv"
)

func TestABrowserRunsAndLoadsNothingOfAMemento(t *testing.T) {
	t.Parallel()
	chromium := testenv.Program(t, "chromium")
	s := newCrawledSite(t, 1, viewer.Config{})
	s.publish("/", 200, `<!DOCTYPE html><link rel="stylesheet" href="http://a.test/load"><p id="p" style="background: url(http://a.test/load)">as published</p>
		<img src="http://a.test/load"><iframe src="http://a.test/load"></iframe><script>p.textContent = "script" + "ed"</script>`, "Content-Type", "text/html")
	s.crawl("/", 0)
	var loads atomic.Int64
	s.pages.Store("http://a.test/load", http.HandlerFunc(func(http.ResponseWriter, *http.Request) { loads.Add(1) }))
	show := func(url string) (shown, scripted, loaded bool) {
		page, err := exec.CommandContext(t.Context(), chromium, "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
			"--user-data-dir="+t.TempDir(), "--proxy-server="+s.proxy, "--dump-dom", url).Output()
		if err != nil {
			t.Fatal(err)
		}
		return strings.Contains(string(page), "<iframe"), strings.Contains(string(page), "scripted"), loads.Swap(0) > 0
	}
	same(t, "the memento is shown, scripted, and loads", fmt.Sprint(show(s.URL+"/memento/1")), "true false false")
	same(t, "the live page is shown, scripted, and loads", fmt.Sprint(show("http://a.test/")), "true true true")
}
