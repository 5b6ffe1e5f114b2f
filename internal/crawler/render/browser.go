// Package render runs a page's scripts in Chromium. The browser has no network: each
// of its requests is put to the caller, and every name and address fails to resolve.
package render

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/systeminfo"
	"github.com/chromedp/chromedp"
)

const (
	// browsers is how many pages are rendered at a time. Each has a browser to itself, so that it can cost no other page.
	browsers = 2
	// maxMemory bounds one browser's processes, where the system tells their size, and maxHeapMiB a page's JavaScript heap.
	maxMemory  = 1 << 30
	maxHeapMiB = 512
	// idleTime is how long a browser is kept without a page.
	idleTime = time.Minute
)

// Find returns the path of the user's Chromium.
func Find() (string, error) {
	if setting := os.Getenv("LODESTONE_CHROMIUM"); setting != "" {
		path, err := exec.LookPath(setting)
		if err != nil {
			return "", fmt.Errorf("LODESTONE_CHROMIUM does not name Chromium: %w", err)
		}
		return path, nil
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome", "chrome", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("--render needs Chromium or Chrome: put it on PATH, or set LODESTONE_CHROMIUM to its path")
}

// A Pool starts browsers as they are needed. It is safe for concurrent use, and must be closed.
type Pool struct{ free chan *browser }

// NewPool returns a Pool that has started nothing.
func NewPool() *Pool {
	p := &Pool{make(chan *browser, browsers)}
	for range browsers {
		p.free <- nil
	}
	return p
}

// Close ends the browsers. No page may be at work.
func (p *Pool) Close() {
	for range browsers {
		if b := <-p.free; b != nil {
			b.idle.Stop()
			b.stop()
		}
	}
}

// Render returns a page's HTML once its scripts have settled.
func (p *Pool) Render(ctx context.Context, page Page) (_ Result, err error) {
	var b *browser
	select {
	case b = <-p.free:
	case <-ctx.Done():
		return Result{}, ctx.Err()
	}
	defer func() { p.free <- b }()
	if b == nil || !b.idle.Stop() || b.ctx.Err() != nil {
		if b != nil {
			b.stop()
		}
		if b, err = start(); err != nil {
			return Result{}, err
		}
	}
	result, err := b.render(ctx, page)
	if err != nil {
		b.stop() // it may hang
		b = nil
		return Result{}, err
	}
	b.idle.Reset(idleTime)
	return result, nil
}

type browser struct {
	ctx  context.Context
	stop func()
	idle *time.Timer
}

func start() (*browser, error) {
	program, err := Find()
	if err != nil {
		return nil, err
	}
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(program), chromedp.Headless, chromedp.DisableGPU, chromedp.NoFirstRun, chromedp.NoDefaultBrowserCheck,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium has no sandbox for root
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"),
		chromedp.Flag("webrtc-ip-handling-policy", "disable_non_proxied_udp"),
		chromedp.Flag("force-webrtc-ip-handling-policy", "disable_non_proxied_udp"),
		chromedp.Flag("disable-features", "WebRtcHideLocalIpsWithMdns,MediaRouter,Translate"),
		chromedp.Flag("js-flags", fmt.Sprint("--max-old-space-size=", maxHeapMiB)),
		chromedp.Flag("password-store", "basic"),
	}
	for _, name := range []string{
		"no-proxy-server", "disable-quic", "disable-background-networking", "disable-component-update", "disable-sync", "disable-extensions",
		"disable-breakpad", "disable-dev-shm-usage", "disable-background-timer-throttling", "block-new-web-contents", "use-mock-keychain",
	} {
		options = append(options, chromedp.Flag(name, true))
	}
	allocator, endProcess := chromedp.NewExecAllocator(context.Background(), options...)
	quiet := func(string, ...any) {}
	ctx, disconnect := chromedp.NewContext(allocator, chromedp.WithErrorf(quiet), chromedp.WithLogf(quiet))
	b := &browser{ctx: ctx, stop: sync.OnceFunc(func() {
		endProcess()
		disconnect()
	})}
	b.idle = time.AfterFunc(idleTime, b.stop)
	err = chromedp.Do(ctx)
	if b.idle.Stop(); err != nil {
		b.stop()
		return nil, fmt.Errorf("cannot start %s: %w", program, err)
	}
	return b, nil
}

// memory returns what the browser's processes hold that no file backs, or 0 on a system without /proc.
func (b *browser) memory(ctx context.Context) (bytes int64) {
	info, _ := chromedp.CallBrowser(ctx, systeminfo.GetProcessInfo, cdp.Empty{}) // a browser that does not answer is found out by its page
	for _, process := range info.ProcessInfo {
		var size, resident, shared int64
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", process.ID))
		if _, err := fmt.Sscan(string(text), &size, &resident, &shared); err == nil {
			bytes += (resident - shared) * int64(os.Getpagesize())
		}
	}
	return bytes
}
