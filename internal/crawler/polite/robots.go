package polite

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/crawler/fetch"
	"github.com/lodestone/lodestone/internal/crawler/robots"
)

const (
	// RFC 9309 asks that five redirects be followed, and no copy be kept past a day.
	robotsRedirects = 5
	robotsLife      = 24 * time.Hour
	// longestDelay is the longest Crawl-delay that a job accepts, unless its MaxWait is longer.
	longestDelay = 5 * time.Minute
	// urgent is the priority of a request that others wait for.
	urgent = 1 << 30
)

// A site is the robots.txt of one origin, or the failure to get it.
type site struct {
	rules            robots.Rules
	fetched, expires time.Time
	err              error
	errFor           *Policy // another job may have other rights, or another proxy
}

func (s *site) isValidFor(p *Policy) bool {
	return s != nil && time.Now().Before(s.expires) && !s.fetched.Before(p.Since) && (s.err == nil || s.errFor == p)
}

// Forbidden is the error for a URL that robots.txt rules out.
type Forbidden struct{ Pattern string }

func (f *Forbidden) Error() string { return "robots.txt disallows " + f.Pattern }

// A Permit is robots.txt's permission to fetch a URL.
type Permit struct {
	// Delay is the job's, or the site's Crawl-delay if that is longer.
	Delay    time.Duration
	Sitemaps []string
}

// Permit consults robots.txt, fetching it if need be. While it cannot be had,
// nothing is permitted.
func (hs *Hosts) Permit(ctx context.Context, p *Policy, url string) (Permit, error) {
	h, release := hs.Hold(weburl.Host(url))
	defer release()
	select {
	case h.robotsTurn <- struct{}{}:
		defer func() { <-h.robotsTurn }()
	case <-ctx.Done():
		return Permit{}, ctx.Err()
	}
	origin := weburl.Origin(url)
	s := h.sites[origin]
	if !s.isValidFor(p) {
		s = hs.site(ctx, p, origin)
		if ctx.Err() != nil {
			return Permit{}, ctx.Err()
		}
		h.sites[origin] = s
	}
	if s.err != nil {
		return Permit{}, s.err
	}
	if ok, pattern := s.rules.Allows(weburl.Target(url)); !ok {
		return Permit{}, &Forbidden{pattern}
	}
	if limit := max(longestDelay, p.MaxWait, p.Delay); s.rules.Delay > limit {
		return Permit{}, fmt.Errorf("robots.txt asks for %v between requests, and the job waits at most %v", s.rules.Delay, limit)
	}
	return Permit{Delay: max(p.Delay, s.rules.Delay), Sitemaps: s.rules.Sitemaps}, nil
}

func (hs *Hosts) site(ctx context.Context, p *Policy, origin string) *site {
	parse := func(f frontierdb.RobotsFile) *site {
		return &site{rules: robots.Parse(f.Body, Token), fetched: f.Fetched, expires: f.Expires}
	}
	if hs.LoadRobots != nil {
		if f, err := hs.LoadRobots(ctx, origin); err == nil {
			if s := parse(f); s.isValidFor(p) {
				return s
			}
		}
	}
	f, err := hs.fetchRobots(ctx, p, origin)
	if err != nil {
		return &site{fetched: time.Now(), expires: time.Now().Add(downtime), err: err, errFor: p}
	}
	if hs.SaveRobots != nil {
		hs.SaveRobots(f)
	}
	return parse(f)
}

func (hs *Hosts) fetchRobots(ctx context.Context, p *Policy, origin string) (frontierdb.RobotsFile, error) {
	now := time.Now()
	f := frontierdb.RobotsFile{Origin: origin, Fetched: now, Expires: now.Add(robotsLife)}
	url := origin + "/robots.txt"
	for range robotsRedirects + 1 {
		req := p.request(url, "text/plain, */*;q=0.1")
		req.MaxBytes, req.priority = robots.MaxSize+1, urgent
		r, err := hs.getWithRetries(ctx, p, req)
		if err != nil {
			return f, fmt.Errorf("%w (asking for robots.txt)", err)
		}
		err = readRobots(r, &f)
		hs.discard(r)
		if err != nil {
			return f, fmt.Errorf("robots.txt cannot be read, so the site is off limits: %w", err)
		}
		url, err = weburl.Resolve(url, r.Header.Get("Location"))
		if err != nil || !IsRedirect(r.Status) {
			break
		}
	}
	return f, nil
}

var maxAge = regexp.MustCompile(`(?i)\bmax-age=(\d{1,9})\b`)

// readRobots fills in f from a reply. A 4xx means that there are no rules.
func readRobots(r *Reply, f *frontierdb.RobotsFile) (err error) {
	switch {
	case r.Status >= http.StatusInternalServerError || r.Status == http.StatusTooManyRequests:
		return statusError(r.Status)
	case r.Status >= http.StatusMultipleChoices:
		return nil
	case r.Cut != nil && !errors.Is(r.Cut, fetch.ErrTooLarge):
		return r.Cut
	}
	if match := maxAge.FindStringSubmatch(r.Header.Get("Cache-Control")); match != nil {
		seconds, _ := strconv.Atoi(match[1])
		f.Expires = f.Fetched.Add(min(max(time.Duration(seconds)*time.Second, 10*time.Minute), robotsLife))
	}
	f.Body, err = warc.Decode(r.Body.Reader(), robots.MaxSize+1)
	return err
}

// contextRedirects is how many redirects are followed for a JSON-LD context.
const contextRedirects = 10

// Context fetches a JSON-LD context, following redirects. Each hop meets
// robots.txt, the address guard and its host's delay.
func (hs *Hosts) Context(ctx context.Context, p *Policy, url string, maxBytes int64) (*warc.Capture, error) {
	for range contextRedirects + 1 {
		permit, err := hs.Permit(ctx, p, url)
		if err != nil {
			return nil, err
		}
		req := p.request(url, "application/ld+json, application/json;q=0.9, */*;q=0.1")
		req.MaxBytes, req.priority, req.delay = maxBytes, urgent, permit.Delay
		r, err := hs.getWithRetries(ctx, p, req)
		if err != nil {
			return nil, err
		}
		if r.Status == http.StatusOK && r.Cut == nil {
			return r.Capture(), nil
		}
		hs.discard(r)
		switch {
		case r.Status == http.StatusOK:
			return nil, r.Cut
		case !IsRedirect(r.Status):
			return nil, statusError(r.Status)
		}
		if url, err = weburl.Resolve(url, r.Header.Get("Location")); err != nil {
			return nil, fmt.Errorf("a redirect: %w", err)
		}
	}
	return nil, fmt.Errorf("more than %d redirects", contextRedirects)
}

// KnownSitemaps returns the sitemaps in the last copy of a URL's robots.txt, without fetching it.
func (hs *Hosts) KnownSitemaps(ctx context.Context, url string) []string {
	f, err := hs.LoadRobots(ctx, weburl.Origin(url))
	if err != nil {
		return nil
	}
	return robots.Parse(f.Body, Token).Sitemaps
}
