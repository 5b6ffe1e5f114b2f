// Package weburl gives every address on the web one spelling, so that the
// crawler fetches it once and the catalog finds it again.
package weburl

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"

	"github.com/lodestone/lodestone/rdf"
)

// ErrScheme is the error for an address that is not http or https.
var ErrScheme = errors.New("it is not an http or https URL")

// Normalize returns the URL that is fetched for an absolute IRI: scheme and
// host in lower case and ASCII, no user, default port, dot segment or fragment,
// and escapes for what a request cannot carry. Existing escapes stay as they are.
func Normalize(iri string) (string, error) {
	iri, _, _ = strings.Cut(strings.TrimSpace(iri), "#")
	scheme, rest, _ := strings.Cut(iri, "://")
	scheme = strings.ToLower(scheme)
	if scheme != "http" && scheme != "https" {
		return "", ErrScheme
	}
	authority, target := splitAuthority(rest)
	host, err := normalHost(scheme, authority[strings.LastIndexByte(authority, '@')+1:])
	if err != nil {
		return "", err
	}
	if !strings.HasPrefix(target, "/") {
		target = "/" + target
	}
	origin := scheme + "://" + host
	target = Escape(target)
	if strings.Contains(target, "/.") {
		return rdf.Resolve(origin, "/."+target), nil // the dot keeps "//" from reading as a host
	}
	return origin + target, nil
}

// Resolve returns the normal form of a reference that was found at base.
func Resolve(base, ref string) (string, error) {
	return Normalize(rdf.Resolve(base, strings.TrimSpace(ref)))
}

func splitAuthority(s string) (authority, target string) {
	if i := strings.IndexAny(s, "/?#"); i >= 0 {
		return s[:i], s[i:]
	}
	return s, ""
}

func splitPort(host string) (name, port string) {
	if i := strings.LastIndexByte(host, ':'); i > strings.LastIndexByte(host, ']') {
		return host[:i], host[i+1:]
	}
	return host, ""
}

func normalHost(scheme, host string) (string, error) {
	name, port := splitPort(host)
	name, ok := normalName(name)
	if !ok {
		return "", fmt.Errorf("%q is not a host name", host)
	}
	if port == "" {
		return name, nil
	}
	n, err := strconv.ParseUint(port, 10, 16)
	if err != nil || n == 0 {
		return "", fmt.Errorf("%q is not a port", port)
	}
	if scheme == "http" && n == 80 || scheme == "https" && n == 443 {
		return name, nil
	}
	return name + ":" + strconv.FormatUint(n, 10), nil
}

func normalName(name string) (string, bool) {
	if strings.HasPrefix(name, "[") && strings.HasSuffix(name, "]") {
		addr, err := netip.ParseAddr(name[1 : len(name)-1])
		return "[" + addr.String() + "]", err == nil && addr.Is6() && addr.Zone() == ""
	}
	if strings.ContainsFunc(name, func(r rune) bool { return r >= 0x80 }) {
		var err error
		if name, err = idna.Lookup.ToASCII(name); err != nil {
			return "", false
		}
	}
	name = strings.TrimSuffix(strings.ToLower(name), ".")
	odd := strings.ContainsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-' && r != '.' && r != '_'
	})
	return name, !odd && name != "" && len(name) <= 253 && name[0] != '.' && !strings.Contains(name+".", "..")
}

// Escape percent-encodes the bytes that a request target or an IRI cannot
// hold. Tabs and line ends are dropped, as browsers drop them.
func Escape(target string) string {
	const hex = "0123456789ABCDEF"
	var b []byte
	done := 0
	for i := range len(target) {
		c := target[i]
		if c > ' ' && c < 0x7f && strings.IndexByte("\"<>\\^`{|}%", c) < 0 || c == '%' && isEscape(target[i:]) {
			continue
		}
		b, done = append(b, target[done:i]...), i+1
		if c != '\t' && c != '\n' && c != '\r' {
			b = append(b, '%', hex[c>>4], hex[c&15])
		}
	}
	if done == 0 {
		return target
	}
	return string(b) + target[done:]
}

func isEscape(s string) bool {
	const digits = "0123456789abcdefABCDEF"
	return len(s) >= 3 && strings.IndexByte(digits, s[1]) >= 0 && strings.IndexByte(digits, s[2]) >= 0
}

// Host returns the host of a URL in normal form, with its port if it has one.
// It is empty for a name that has no host.
func Host(url string) string {
	_, rest, _ := strings.Cut(url, "://")
	host, _ := splitAuthority(rest)
	return host
}

// Origin returns the scheme and host of a URL in normal form.
func Origin(url string) string { return url[:len(url)-len(Target(url))] }

// Target returns the path and query of a URL in normal form.
func Target(url string) string {
	_, rest, _ := strings.Cut(url, "://")
	_, target := splitAuthority(rest)
	return target
}

// Path returns the path of a URL in normal form.
func Path(url string) string {
	path, _, _ := strings.Cut(Target(url), "?")
	return path
}

// Domain returns the registrable domain of a host: example.co.uk for
// www.example.co.uk:8080. An address is its own domain.
func Domain(host string) string {
	name, _ := splitPort(host)
	if _, err := netip.ParseAddr(strings.Trim(name, "[]")); err == nil {
		return name
	}
	if domain, err := publicsuffix.EffectiveTLDPlusOne(name); err == nil {
		return domain
	}
	return name
}
