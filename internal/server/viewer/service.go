package viewer

import (
	"net/http"
	"sync"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/base/weburl"
)

// A serviceTransport takes the calls of SERVICE through the crawl's proxy and address
// guard. Only endpoints that the operator has listed get this far. One that is
// listed by its address is meant, but a name's owner may point it anywhere.
type serviceTransport struct {
	guarded, exempt func() (http.RoundTripper, error)
}

func newServiceClient(network crawl.Options) *http.Client {
	with := func(access crawl.Access) func() (http.RoundTripper, error) {
		return sync.OnceValues(func() (http.RoundTripper, error) { return network.Transport(access) })
	}
	return &http.Client{Transport: serviceTransport{with(crawl.Access{}), with(crawl.Access{AllowPrivate: true})}}
}

func (s serviceTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	way := s.guarded
	if weburl.IsFixed(weburl.HostName(r.URL.Host)) {
		way = s.exempt
	}
	transport, err := way()
	if err != nil {
		return nil, err
	}
	return transport.RoundTrip(r)
}
