package fetch

import (
	"cmp"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"sync"
	"time"
)

const (
	// maxHostBytes bounds one host's cookies, and maxCookieBytes those of all hosts.
	maxHostBytes   = 32 << 10
	maxCookieBytes = 16 << 20
	// cookieOverhead is roughly the memory that a cookie takes beyond its text.
	cookieOverhead = 512
)

// Cookies is one job's cookie jar. A cookie goes back only to the host and port that
// set it, whatever its Domain says. When the jar is full, the hosts that have gone
// longest without a request lose theirs. The zero value is ready, and safe for concurrent use.
type Cookies struct {
	mu sync.Mutex
	// A host moves to recent when it is used. When that holds half the limit, it replaces older.
	recent, older map[string]*hostCookies
	recentBytes   int
}

type hostCookies struct {
	jar     *cookiejar.Jar
	sizes   map[[3]string]int // by name, domain and path
	bytes   int
	lastSet time.Time
}

// SetCookies implements http.CookieJar. A host that passes its limit loses its earlier cookies.
func (c *Cookies) SetCookies(u *url.URL, cookies []*http.Cookie) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, cookie := range cookies {
		// A parsed cookie points into its header line, so the jar keeps all of Raw.
		key, size := [3]string{cookie.Name, cookie.Domain, cookie.Path}, cookieOverhead+len(cookie.Raw)+len(u.Host)
		if !strings.HasPrefix(cookie.Path, "/") {
			key[2], size = u.Path[:strings.LastIndex(u.Path, "/")+1], size+len(u.Path) // it defaults to the folder
		}
		if size > maxHostBytes/4 {
			continue
		}
		h := c.take(u.Host)
		if h == nil || h.bytes+size-h.sizes[key] > maxHostBytes {
			jar, _ := cookiejar.New(nil) // it never fails
			h = &hostCookies{jar: jar, sizes: map[[3]string]int{}}
		}
		h.jar.SetCookies(u, []*http.Cookie{cookie})
		h.bytes += size - h.sizes[key]
		h.sizes[key], h.lastSet = size, time.Now()
		c.put(u.Host, h)
	}
}

// Cookies implements http.CookieJar.
func (c *Cookies) Cookies(u *url.URL) []*http.Cookie {
	c.mu.Lock()
	defer c.mu.Unlock()
	h := c.take(u.Host)
	if h == nil {
		return nil
	}
	c.put(u.Host, h)
	return h.jar.Cookies(u)
}

// SetSince reports whether a host has set a cookie at or after t.
func (c *Cookies) SetSince(host string, t time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	h := cmp.Or(c.recent[host], c.older[host])
	return h != nil && !h.lastSet.Before(t)
}

// take removes a host's cookies and returns them, or nil.
func (c *Cookies) take(host string) *hostCookies {
	h := c.older[host]
	if recent := c.recent[host]; recent != nil {
		h, c.recentBytes = recent, c.recentBytes-recent.bytes
	}
	delete(c.recent, host)
	delete(c.older, host)
	return h
}

func (c *Cookies) put(host string, h *hostCookies) {
	if c.recent == nil || c.recentBytes+h.bytes > maxCookieBytes/2 {
		c.older, c.recent, c.recentBytes = c.recent, map[string]*hostCookies{}, 0
	}
	c.recent[host] = h
	c.recentBytes += h.bytes
}
