package pages_test

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/roles/node"
	"github.com/lodestone/lodestone/internal/server/viewer"
	"github.com/lodestone/lodestone/internal/testing/testenv"
)

const patience = 90 * time.Second

// A site is a viewer on loopback.
type site struct {
	*httptest.Server
	t testing.TB
}

// serve runs every role on a folder. Its jobs reach only the proxy.
func serve(t testing.TB, dir, proxy string, config viewer.Config) *site {
	if proxy == "" {
		nothing := httptest.NewServer(http.NotFoundHandler())
		t.Cleanup(nothing.Close)
		proxy = nothing.URL
	}
	n, err := node.Open(t.Context(), dir, node.Options{Serving: true, Viewer: config, Crawl: crawl.Options{Proxy: proxy}})
	if err != nil {
		t.Fatal(err)
	}
	s := &site{httptest.NewServer(n.Viewer), t}
	t.Cleanup(func() {
		s.Close()
		if err := n.Close(context.Background()); err != nil {
			t.Error(err)
		}
	})
	return s
}

// do makes a request, and follows redirects. Headers are names and values in turn.
func (s *site) do(method, path, body string, headers ...string) (int, string) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	reply, err := s.Client().Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer reply.Body.Close()
	content, err := io.ReadAll(reply.Body)
	if err != nil {
		s.t.Fatal(err)
	}
	return reply.StatusCode, string(content)
}

func (s *site) expect(status int, text, method, path, body string, headers ...string) {
	s.t.Helper()
	if got, content := s.do(method, path, body, headers...); got != status || !strings.Contains(content, text) {
		_, main, _ := strings.Cut(content, "<main")
		s.t.Errorf("%s %s: got %d, want %d with %q in %.1500s", method, path, got, status, text, main)
	}
}

// await returns a page once it has a text.
func (s *site) await(path, text string) string {
	s.t.Helper()
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		if _, content := s.do("GET", path, ""); strings.Contains(content, text) {
			return content
		} else if time.Since(start) > patience {
			s.t.Fatalf("%s never had %q: %s", path, text, content)
		}
	}
}

func (s *site) put(document, turtle string) {
	s.t.Helper()
	if status, content := s.do("PUT", at("/store", "graph", document), turtle, "Content-Type", "text/turtle"); status/100 != 2 {
		s.t.Fatalf("PUT: %d %s", status, content)
	}
}

func at(path string, params ...string) string {
	values := url.Values{}
	for i := 0; i < len(params); i += 2 {
		values.Add(params[i], params[i+1])
	}
	return path + "?" + values.Encode()
}

// A browser is a headless Chromium that can reach only loopback. Any script
// error, and anything that a page's policy has to block, fails the test.
type browser struct {
	ctx  context.Context
	t    *testing.T
	root string
}

func browse(t *testing.T, root string) *browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.DisableGPU, chromedp.WindowSize(1280, 900), chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, cancel := chromedp.NewContext(allocator)
	var listening sync.WaitGroup
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for m, err := range messages {
			if err == nil && (m.IsException() || m.Type == "error" && m.Source != "network") {
				t.Errorf("the console says: %v", m)
			}
		}
	})
	t.Cleanup(func() {
		cancel()
		stop()
		listening.Wait()
	})
	return &browser{ctx, t, root}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func (b *browser) open(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.root + path))
}

// until waits for an expression to hold in a loaded page, across navigations.
func (b *browser) until(expression string) {
	b.t.Helper()
	for start := time.Now(); ; time.Sleep(25 * time.Millisecond) {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("document.readyState == 'complete' && Boolean("+expression+")"))
		if holds {
			return
		}
		if time.Since(start) > patience {
			b.t.Fatalf("never true: %s (%v) in\n%s", expression, err, b.eval("document.body.innerText"))
		}
	}
}

func (b *browser) eval(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		b.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

// sees waits for an element that has a text.
func (b *browser) sees(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf("[...document.querySelectorAll(%q)].some(e => e.textContent.includes(%q))", selector, text))
}

// click finds and clicks in one step, since a live page may replace the element in between.
func (b *browser) click(selector string) {
	b.t.Helper()
	b.until(fmt.Sprintf("document.querySelector(%q)", selector))
	b.eval(fmt.Sprintf("document.querySelector(%q).click()", selector))
}

// enter types in a field, in place of what it holds.
func (b *browser) enter(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf("document.querySelector(%q)", selector))
	b.eval(fmt.Sprintf("(e => { e.focus(); e.select() })(document.querySelector(%q))", selector))
	b.do(chromedp.KeyEvent(text))
}

//go:embed testdata/audit.js
var auditScript string

// check sees that the page labels its controls, has sound contrast, fits its window, and runs nothing of the archive's.
func (b *browser) check(name string) {
	b.t.Helper()
	if faults := b.eval(auditScript); faults != "" {
		b.t.Errorf("%s: %s", name, faults)
	}
}

// audit checks the page on a dark phone and on a light desktop. If
// LODESTONE_SCREENSHOTS names a folder, it saves pictures there.
func (b *browser) audit(name string) {
	b.t.Helper()
	for _, view := range []struct {
		theme string
		width int64
	}{{"dark", 375}, {"light", 1280}} {
		media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: view.theme}}}
		if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, media); err != nil {
			b.t.Fatal(err)
		}
		b.do(chromedp.EmulateViewport(view.width, 800))
		b.check(name + ", " + view.theme)
		if dir := os.Getenv("LODESTONE_SCREENSHOTS"); dir != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			if err == nil {
				err = os.WriteFile(filepath.Join(dir, name+"-"+view.theme+".png"), picture, 0o644)
			}
			if err != nil {
				b.t.Fatal(err)
			}
		}
	}
}
