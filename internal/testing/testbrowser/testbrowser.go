// Package testbrowser drives the web pages in a headless Chromium that can reach only loopback.
package testbrowser

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/lodestone/lodestone/internal/testing/testenv"
)

const patience = 90 * time.Second

// shared is the one browser that all tests use. It runs while it has tabs.
var shared struct {
	sync.Mutex
	ctx  context.Context
	stop func()
	tabs int
}

func joinBrowser(t *testing.T) context.Context {
	program := testenv.Program(t, "chromium")
	shared.Lock()
	defer shared.Unlock()
	if shared.tabs == 0 {
		options := append(chromedp.DefaultExecAllocatorOptions[:],
			chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WindowSize(1280, 900), chromedp.WSURLReadTimeout(patience),
			chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
			chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
		allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
		ctx, cancel := chromedp.NewContext(allocator)
		shared.ctx, shared.stop = ctx, func() {
			cancel()
			stopAllocator()
		}
		if err := chromedp.Do(ctx); err != nil {
			shared.stop()
			t.Fatal(err)
		}
	}
	shared.tabs++
	t.Cleanup(func() {
		shared.Lock()
		defer shared.Unlock()
		shared.tabs--
		if shared.tabs == 0 {
			shared.stop()
		}
	})
	return shared.ctx
}

// A Tab shows the pages of one server. Any script error, and anything that a page's policy has to block, fails the test.
type Tab struct {
	ctx  context.Context
	t    *testing.T
	root string
}

// New opens a Tab for the server at a URL, until the test ends.
func New(t *testing.T, root string) *Tab {
	ctx, cancel := chromedp.NewContext(joinBrowser(t))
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
		listening.Wait()
	})
	// Every tab must behave as the one in front.
	if _, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true}); err != nil {
		t.Fatal(err)
	}
	return &Tab{ctx, t, root}
}

func awaitPromise(p *runtime.EvaluateParams) { p.AwaitPromise = new(true) }

// Follow clicks a link or a button, and waits for the page that it leads to.
func (b *Tab) Follow(selector string) {
	b.t.Helper()
	b.Until(fmt.Sprintf("document.querySelector(%q)", selector))
	b.Eval(fmt.Sprintf("(window.left = true, document.querySelector(%q).click())", selector))
	b.Until("!window.left")
}

// Set gives fields their values without typing them. They are selectors and values in turn.
func (b *Tab) Set(fields ...string) {
	b.t.Helper()
	for i := 0; i < len(fields); i += 2 {
		b.Until(fmt.Sprintf("document.querySelector(%q)", fields[i]))
		b.Eval(fmt.Sprintf("document.querySelector(%q).value = %q", fields[i], fields[i+1]))
	}
}

// Texts returns the text of each element that a selector finds.
func (b *Tab) Texts(selector string) (texts []string) {
	b.t.Helper()
	texts, err := chromedp.Run(b.ctx, chromedp.Evaluate[[]string](fmt.Sprintf("[...document.querySelectorAll(%q)].map(e => e.textContent.trim())", selector)))
	if err != nil {
		b.t.Fatal(err)
	}
	return texts
}

// Fetch returns what a link leads to.
func (b *Tab) Fetch(selector string) string {
	b.t.Helper()
	return b.Eval(fmt.Sprintf("fetch(document.querySelector(%q).href).then(reply => reply.text())", selector))
}

// Do takes some steps.
func (b *Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// Open loads a page of the server.
func (b *Tab) Open(path string) {
	b.t.Helper()
	b.Do(chromedp.Navigate(b.root + path))
}

// Until waits for an expression to hold in a loaded page, across navigations.
func (b *Tab) Until(expression string) {
	b.t.Helper()
	for start := time.Now(); ; time.Sleep(25 * time.Millisecond) {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("document.readyState == 'complete' && Boolean("+expression+")"))
		if holds {
			return
		}
		if time.Since(start) > patience {
			b.t.Fatalf("never true: %s (%v) in\n%s", expression, err, b.Eval("document.querySelector('main').innerText.slice(0, 2000)"))
		}
	}
}

// Eval returns the value of an expression, or of the promise that it gives, as text.
func (b *Tab) Eval(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("Promise.resolve("+expression+").then(String)", awaitPromise))
	if err != nil {
		b.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

// Sees waits for an element that has a text.
func (b *Tab) Sees(selector, text string) {
	b.t.Helper()
	b.Until(fmt.Sprintf("[...document.querySelectorAll(%q)].some(e => e.textContent.includes(%q))", selector, text))
}

// Click finds and clicks in one step, since a live page may replace the element in between.
func (b *Tab) Click(selector string) {
	b.t.Helper()
	b.Until(fmt.Sprintf("document.querySelector(%q)", selector))
	b.Eval(fmt.Sprintf("document.querySelector(%q).click()", selector))
}

// Enter types in a field, in place of what it holds.
func (b *Tab) Enter(selector, text string) {
	b.t.Helper()
	b.Until(fmt.Sprintf("document.querySelector(%q)", selector))
	b.Eval(fmt.Sprintf("(e => { e.focus(); e.select() })(document.querySelector(%q))", selector))
	b.Do(chromedp.KeyEvent(text))
}

//go:embed audit.js
var auditScript string

// Check sees that the page labels its controls, has sound contrast, fits its window, and runs nothing of the archive's.
func (b *Tab) Check(name string) {
	b.t.Helper()
	if faults := b.Eval(auditScript); faults != "" {
		b.t.Errorf("%s: %s", name, faults)
	}
}

// Audit checks the page on a dark phone and on a light desktop. If
// LODESTONE_SCREENSHOTS names a folder, it saves pictures there.
func (b *Tab) Audit(name string) {
	b.t.Helper()
	for _, view := range []struct {
		theme string
		width int64
	}{{"dark", 375}, {"light", 1280}} {
		media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: view.theme}}}
		if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, media); err != nil {
			b.t.Fatal(err)
		}
		b.Do(chromedp.EmulateViewport(view.width, 800))
		b.Check(name + ", " + view.theme)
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
