package weburl

import (
	"fmt"
	"net/url"
	"testing"
)

func TestNormalize(t *testing.T) {
	for iri, want := range map[string]string{
		" HTTP://A.Test:80#x ":           "http://a.test/",
		"https://me:p@ss@a.test.:443?q":  "https://a.test/?q",
		"http://a.test:0443/a/../b/./c":  "http://a.test:443/b/c",
		"http://a.test//x/../y?a/../b":   "http://a.test//y?a/../b",
		"http://a.test/.well-known/void": "http://a.test/.well-known/void",
		"http://bücher.test/é b|100%":    "http://xn--bcher-kva.test/%C3%A9%20b%7C100%25",
		"http://a.test/%7e%2F[1]\n":      "http://a.test/%7e%2F[1]",
		"http://[0:0::1]:8080/":          "http://[::1]:8080/",
		"urn:x":                          "", "ftp://a.test/": "", "http:///x": "", "http://a b/": "", "http://a.test:99999/": "", "http://a..test/": "", "http://a..": "",
	} {
		if got, err := Normalize(iri); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v; want %q", iri, got, err, want)
		}
	}
}

func FuzzNormalize(f *testing.F) {
	f.Add("http://a.test:80/a/../%zz?x#y")
	f.Fuzz(func(t *testing.T, iri string) {
		normal, err := Normalize(iri)
		if err != nil {
			return
		}
		if again, _ := Normalize(normal); again != normal {
			t.Errorf("%q became %q, and then %q", iri, normal, again)
		}
		if u, err := url.Parse(normal); err != nil || u.Host != Host(normal) {
			t.Errorf("net/url reads %q otherwise: %v", normal, err)
		}
	})
}

func TestDomain(t *testing.T) {
	for host, want := range map[string]string{"x.y.a.test:8080": "a.test", "x.a.co.uk": "a.co.uk", "127.0.0.1:80": "127.0.0.1", "[::1]": "[::1]", "localhost": "localhost"} {
		if got := Domain(host); got != want {
			t.Errorf("%s: got %s, want %s", host, got, want)
		}
	}
}

func TestLinks(t *testing.T) {
	got := Links("http://a.test/x/y", []string{`<a,b>; title="c, <d>; rel=no"; REL="Next Meta"; rel=late, </e>;type=text/turtle;rel=alternate`, "nonsense"})
	if want := "[{http://a.test/x/a,b next meta } {http://a.test/e alternate text/turtle}]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
