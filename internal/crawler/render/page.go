package render

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/network"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/lodestone/lodestone/internal/base/retry"
)

const (
	maxRequests = 100
	// maxTime includes the waits that politeness asks for. A page that does not answer for maxSilence hangs.
	maxTime    = 3 * time.Minute
	maxSilence = 20 * time.Second
	// A page has settled once it has made no request for this long: shortQuiet if it shows data, and else longQuiet.
	shortQuiet = 300 * time.Millisecond
	longQuiet  = 2 * time.Second
	// MaxBytes bounds a page, rendered or not, and each thing that it asks for.
	MaxBytes = 16 << 20
)

// A Resource is a reply with its body decoded.
type Resource struct {
	Status int
	Header http.Header
	Body   []byte
}

// A Page is HTML that has been fetched already.
type Page struct {
	URL string
	Resource
	// Get answers one of the page's requests. It follows no redirect.
	Get func(ctx context.Context, url, accept string, isScript bool) (Resource, error)
}

// A Result is a rendered page.
type Result struct {
	HTML     string
	Requests int
	// Refused counts the requests that got no reply, and FirstRefusal says why the first did not.
	Refused      int
	FirstRefusal string
}

// A tab is the rendering of one page.
type tab struct {
	Page
	ctx  context.Context
	fail context.CancelCauseFunc
	work sync.WaitGroup

	mu       sync.Mutex
	result   Result
	served   bool // the page itself has been
	ended    bool
	open     int
	lastSeen time.Time
}

func (b *browser) render(ctx context.Context, page Page) (Result, error) {
	target, closeTab := chromedp.NewContext(b.ctx, chromedp.WithNewBrowserContext()) // it shares no storage with other pages
	defer closeTab()
	t := &tab{Page: page, lastSeen: time.Now()}
	t.ctx, t.fail = context.WithCancelCause(target)
	defer t.end()
	defer context.AfterFunc(ctx, func() { t.fail(ctx.Err()) })()
	defer time.AfterFunc(maxTime, func() { t.fail(fmt.Errorf("it has not settled in %v", maxTime)) }).Stop()
	silence := time.AfterFunc(maxSilence, func() {
		t.fail(fmt.Errorf("its scripts have not paused for %v", maxSilence))
		b.stop()
	})
	defer silence.Stop()

	err := chromedp.Do(target)
	t.work.Go(func() {
		for retry.Sleep(t.ctx, 250*time.Millisecond) == nil {
			if b.memory(t.ctx) > maxMemory {
				t.fail(fmt.Errorf("it takes more than %d MiB of memory", maxMemory>>20))
			}
		}
	})
	if err == nil {
		err = t.run(func() { silence.Reset(maxSilence) })
	}
	if cause := context.Cause(t.ctx); cause != nil {
		err = cause
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.result, err
}

func (t *tab) end() {
	t.fail(nil)
	t.mu.Lock()
	t.ended = true
	t.mu.Unlock()
	t.work.Wait()
}

// run loads the page and waits for it to settle. It calls alive each time that the page answers.
func (t *tab) run(alive func()) error {
	if err := chromedp.Listen(t.ctx, t.notice); err != nil {
		return err
	}
	if _, err := chromedp.Call(t.ctx, fetch.Enable, fetch.EnableParams{}); err != nil {
		return err
	}
	if _, err := chromedp.Call(t.ctx, cdppage.Navigate, cdppage.NavigateParams{URL: t.URL}); err != nil {
		return err
	}
	for settled := false; !settled; {
		if err := retry.Sleep(t.ctx, 50*time.Millisecond); err != nil {
			return err
		}
		t.mu.Lock()
		busy, quiet := t.open > 0, time.Since(t.lastSeen)
		t.mu.Unlock()
		if !busy { // a page may be blocked on a request
			hasData, err := chromedp.Run(t.ctx, chromedp.Evaluate[bool](`!!document.querySelector('script[type*="ld+json"], [itemscope], [typeof]')`))
			if err != nil {
				return err
			}
			t.mu.Lock()
			settled = t.open == 0 && time.Since(t.lastSeen) >= quiet && (quiet >= longQuiet || hasData && quiet >= shortQuiet)
			t.mu.Unlock()
		}
		alive()
	}
	html, err := chromedp.Run(t.ctx, chromedp.Evaluate[string](fmt.Sprintf("document.documentElement.outerHTML.slice(0, %d)", MaxBytes+1)))
	if len(html) > MaxBytes {
		return fmt.Errorf("it grows to more than %d MiB", MaxBytes>>20)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.result.HTML = "<!DOCTYPE html>\n" + html
	return err
}

// notice takes the browser's events, and must not wait for it.
func (t *tab) notice(event any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended {
		return
	}
	switch e := event.(type) {
	case *inspector.EventTargetCrashed:
		t.fail(errors.New("it has crashed the browser"))
	case *cdppage.EventJavascriptDialogOpening:
		t.work.Go(func() {
			_, _ = chromedp.Call(t.ctx, cdppage.HandleJavaScriptDialog, cdppage.HandleJavaScriptDialogParams{})
		})
	case *fetch.EventRequestPaused:
		get := t.admit(e)
		if get == nil {
			t.work.Go(func() { t.answer(e.RequestID, nil) })
			return
		}
		t.open++
		t.work.Go(func() {
			r, err := get()
			if err != nil {
				t.answer(e.RequestID, nil)
			} else {
				t.answer(e.RequestID, &r)
			}
			t.mu.Lock()
			defer t.mu.Unlock()
			t.open, t.lastSeen = t.open-1, time.Now()
			if err != nil {
				t.refuse(e.Request.URL, err.Error())
			}
		})
	}
}

// wanted are the kinds of request that can bring data. Images, media, fonts, styles and frames are not among them.
var wanted = []network.ResourceType{network.ResourceTypeScript, network.ResourceTypeXHR, network.ResourceTypeFetch}

// admit returns the way to answer a request, or nil if it is to fail.
func (t *tab) admit(e *fetch.EventRequestPaused) func() (Resource, error) {
	switch {
	case e.ResourceType == network.ResourceTypeDocument && !t.served:
		t.served = true
		return func() (Resource, error) { return t.Resource, nil }
	case !slices.Contains(wanted, e.ResourceType):
	case e.Request.Method != http.MethodGet:
		t.refuse(e.Request.URL, "a crawler sends no "+e.Request.Method)
	case t.result.Requests >= maxRequests:
		t.refuse(e.Request.URL, fmt.Sprintf("a page may make %d requests", maxRequests))
	default:
		t.result.Requests++
		accept := "*/*"
		for name, value := range e.Request.Headers {
			if strings.EqualFold(name, "Accept") {
				accept = fmt.Sprint(value)
			}
		}
		return func() (Resource, error) {
			return t.Get(t.ctx, e.Request.URL, accept, e.ResourceType == network.ResourceTypeScript)
		}
	}
	return nil
}

func (t *tab) refuse(url, why string) {
	if t.result.Refused++; t.result.Refused == 1 {
		t.result.FirstRefusal = fmt.Sprintf("%.200s: %s", url, why)
	}
}

// answer gives the browser a reply, or fails its request. That goes wrong only if the page no longer wants one.
func (t *tab) answer(id fetch.RequestID, r *Resource) {
	if r == nil {
		// Aborted leaves the page as it is, where another reason would show an error page in its place.
		_, _ = chromedp.Call(t.ctx, fetch.FailRequest, fetch.FailRequestParams{RequestID: id, ErrorReason: network.ErrorReasonAborted})
		return
	}
	reply := fetch.FulfillRequestParams{RequestID: id, ResponseCode: int64(r.Status), ResponsePhrase: "-", Body: r.Body}
	for _, name := range []string{"Content-Type", "Location", "Link", "Access-Control-Allow-Origin", "Access-Control-Allow-Credentials"} {
		if value := r.Header.Get(name); value != "" {
			reply.ResponseHeaders = append(reply.ResponseHeaders, &fetch.HeaderEntry{Name: name, Value: value})
		}
	}
	_, _ = chromedp.Call(t.ctx, fetch.FulfillRequest, reply)
}
