package viewer_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/server/viewer"
)

// A fakeNet leads the one public address, which is set aside for documentation, to a server on loopback.
type fakeNet struct{ server string }

func (fakeNet) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	if host == "public.test" {
		return []netip.Addr{netip.MustParseAddr("192.0.2.1")}, nil
	}
	return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
}

func (n fakeNet) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if address != "192.0.2.1:80" && address != n.server {
		return nil, errors.New("the test refuses to dial " + address)
	}
	return new(net.Dialer).DialContext(ctx, network, n.server)
}

func TestServiceMeetsTheAddressGuard(t *testing.T) {
	t.Parallel()
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/moved" {
			http.Redirect(w, r, "http://inner.test/", http.StatusTemporaryRedirect)
			return
		}
		_, _ = io.WriteString(w, `{"head": {"vars": ["x"]}, "results": {"bindings": [{"x": {"type": "literal", "value": "answered"}}]}}`)
	}))
	defer endpoint.Close()
	n := fakeNet{endpoint.Listener.Addr().String()}
	s := newSite(t, viewer.Config{
		Network:  crawl.Options{Resolver: n, Dial: n.dial},
		Services: []string{"http://public.test/", "http://public.test/moved", "http://inner.test/", endpoint.URL},
	})
	call := func(url string) reply {
		return s.do("GET", queryPath("SELECT * { SERVICE <"+url+"> { ?x ?y ?z } }"), "")
	}
	s.expect(call("http://public.test/"), 200, "answered")
	s.expect(call(endpoint.URL), 200, "answered")
	s.expect(call(endpoint.URL+"/other"), 403, "--allow-service")
	s.expect(call("http://inner.test/"), 500, "loopback")
	s.expect(call("http://public.test/moved"), 500, "loopback")
}
