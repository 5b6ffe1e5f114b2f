package fetch

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lodestone/lodestone/internal/testing/testweb"
)

// get makes a request through a proxy in memory, which answers with the given bytes and, unless it hangs, closes.
func get(t *testing.T, req Request, reply string, hangs bool) (sent *http.Request, r *Response, err error) {
	l := testweb.Listen()
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent = r
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = io.WriteString(conn, reply)
		if hangs {
			_, _ = io.Copy(io.Discard, conn)
		}
	})}
	go func() { _ = server.Serve(l) }()
	defer server.Close()
	c := New(Options{Proxy: &url.URL{Scheme: "http", Host: l.Addr().String()}, Dial: l.Dial, TempDir: t.TempDir()})
	defer c.Close()
	req.URL, req.Timeout = cmp.Or(req.URL, "http://a.test/"), time.Minute
	r, err = c.Get(t.Context(), req)
	return sent, r, err
}

func TestReplies(t *testing.T) {
	const ok = "HTTP/1.1 200 OK\r\n"
	isImage := func(_ int, h http.Header) bool { return h.Get("Content-Type") == "image/png" }
	for _, c := range []struct {
		name        string
		req         Request
		reply, want string
		hangs       bool
	}{
		{name: "no unzipping", reply: ok + "Content-Encoding: gzip\r\n\r\nraw", want: `200 map[Content-Encoding:[gzip]] "raw" <nil>`},
		{name: "no transcoding", reply: ok + "Content-Type: a/b;charset=latin1\r\n\r\n\xe9", want: `200 map[Content-Type:[a/b;charset=latin1]] "\xe9" <nil>`},
		{name: "an error", reply: "HTTP/1.1 404 No\r\nSet-Cookie: a=b\r\n\r\ngone", want: `404 map[] "gone" <nil>`},
		{name: "a redirect", reply: "HTTP/1.1 303 See\r\nLocation: /x\r\n\r\nsee", want: `303 map[Location:[/x]] "see" <nil>`},
		{name: "a bad redirect", reply: "HTTP/1.1 302 See\r\nLocation: /%\r\n\r\n", want: `302 map[Location:[/%]] "" <nil>`},
		{name: "too large", req: Request{MaxBytes: 2}, reply: ok + "\r\nabc", want: `200 map[] "ab" ` + ErrTooLarge.Error()},
		{name: "unwanted", req: Request{Unwanted: isImage}, reply: ok + "Content-Type: image/png\r\n\r\nabc", hangs: true,
			want: `200 map[Content-Type:[image/png]] "" ` + ErrUnwanted.Error()},
		{name: "cut off", reply: ok + "Content-Length: 9\r\n\r\nabc", want: `200 map[Content-Length:[9]] "abc" the server closed the connection early`},
		{name: "stalled", reply: ok + "\r\nabc", hangs: true, want: `200 map[] "abc" ` + (&Timeout{time.Minute}).Error()},
		{name: "silent", hangs: true, want: (&Timeout{time.Minute}).Error()},
		{name: "no reply", want: "the server closed the connection early"},
	} {
		synctest.Test(t, func(t *testing.T) {
			_, r, err := get(t, c.req, c.reply, c.hangs)
			got := fmt.Sprint(err)
			if err == nil {
				defer r.Body.Release()
				body, _ := io.ReadAll(r.Body.Reader())
				got = fmt.Sprintf("%d %v %q %v", r.Status, r.Header, body, r.Cut)
			}
			if got != c.want {
				t.Errorf("%s: got %s, want %s", c.name, got, c.want)
			}
		})
	}
}

func TestURLsGoOutAsSpelled(t *testing.T) {
	for _, want := range []string{"http://a.test/%7Ea/%2f/[1]?b=2&a=%2f", "http://a.test:81/it's?q='x'|y", "http://a.test/a/%2e%2e/b?"} {
		sent, _, err := get(t, Request{URL: want}, "HTTP/1.1 204 None\r\n\r\n", false)
		if err != nil || sent.RequestURI != want {
			t.Errorf("%s: sent %+v, %v", want, sent, err)
		}
	}
}

func setCookie(t *testing.T, c *Cookies, host, line string) {
	cookie, err := http.ParseSetCookie(line)
	if err != nil {
		t.Fatal(err)
	}
	c.SetCookies(&url.URL{Scheme: "http", Host: host, Path: "/"}, []*http.Cookie{cookie})
}

func cookiesOf(c *Cookies, host string) []*http.Cookie {
	return c.Cookies(&url.URL{Scheme: "http", Host: host, Path: "/"})
}

func TestCookiesStayWithTheirHost(t *testing.T) {
	var c Cookies
	setCookie(t, &c, "www.a.test", "kept=1; Domain=a.test")
	for i := range 1000 {
		setCookie(t, &c, "www.a.test", fmt.Sprint("renewed=", i))
	}
	for host, want := range map[string]string{"www.a.test": "[kept=1 renewed=999]", "a.test": "[]", "b.a.test": "[]", "www.a.test:81": "[]"} {
		if got := fmt.Sprint(cookiesOf(&c, host)); got != want {
			t.Errorf("%s gets %s, want %s", host, got, want)
		}
	}
}

func TestCookiesAreBounded(t *testing.T) {
	var c Cookies
	value := strings.Repeat("x", 4000)
	for i := range 2 * maxCookieBytes / len(value) {
		setCookie(t, &c, "greedy.test", fmt.Sprintf("c%d=%s", i, value))
		setCookie(t, &c, fmt.Sprintf("h%d.test", i), "c="+value)
	}
	if n := len(cookiesOf(&c, "greedy.test")); n == 0 || n*len(value) > maxHostBytes {
		t.Errorf("one host has %d cookies", n)
	}
	if n := len(c.recent) + len(c.older); n*len(value) > maxCookieBytes || cookiesOf(&c, "h0.test") != nil {
		t.Errorf("%d hosts have cookies", n)
	}
}
