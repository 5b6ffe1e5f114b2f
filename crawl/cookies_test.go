package crawl_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

// gated answers with data if the request has the cookie, and otherwise as told.
func gated(otherwise http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if _, err := r.Cookie("session"); err == nil {
			turtle(`<> :name "data" .`)(w, r)
		} else {
			otherwise(w, r)
		}
	}
}

func setCookie(to string) http.HandlerFunc {
	return reply(302, "", "Location", to, "Set-Cookie", "session=t0ken; Path=/")
}

func TestARedirectThatSetsACookieIsNoLoop(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		a.handle("http://self.test/d", gated(setCookie("/d")))
		a.handle("http://gate.test/d", gated(redirect(302, "/login")))
		a.handle("http://gate.test/login", setCookie("/d"))
		a.handle("http://away.test/d", gated(setCookie("http://idp.test/check")))
		a.handle("http://idp.test/check", redirect(302, "http://away.test/d"))
		s := spec(0, "self.test/d", "gate.test/d", "away.test/d")
		s.MaxPages = 3
		equal(t, "documents", a.crawl(s).Documents, 3)
		a.expect("http://self.test/d stored", "http://gate.test/d stored", "http://away.test/d stored")

		// The next job starts with no cookies, and must not take the documents to have moved.
		status := a.crawl(s)
		equal(t, "documents, changes, quads and requests", fmt.Sprint(status.Documents, status.Changed, len(a.quads()), a.hits("http://self.test/d")), "3 0 3 4")
		equal(t, "cookies sent to another host", a.asked("http://idp.test/check")[0].header.Get("Cookie"), "")
		shown := fmt.Sprint(a.captured(), status, a.log(status.ID))
		equal(t, "a cookie is on record", strings.Contains(shown, "t0ken") || strings.Contains(shown, "Cookie:"), false)
	})
}

func TestALoopThatKeepsSettingCookiesEnds(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		var n atomic.Int64
		a.handle("http://self.test/d", setCookie("/d"))
		a.handle("http://fresh.test/d", func(w http.ResponseWriter, r *http.Request) { setCookie(fmt.Sprint("/gate/", n.Add(1)))(w, r) })
		a.handle("http://fresh.test/gate/*", setCookie("/d"))
		a.crawl(spec(0, "self.test/d", "fresh.test/d"))
		a.expect("http://self.test/d failed redirect loop", "http://fresh.test/gate/2 failed redirect loop")
		equal(t, "requests", fmt.Sprint(a.hits("http://self.test/d"), a.hits("http://fresh.test/d")), "2 2")
	})
}
