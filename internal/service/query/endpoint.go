package query

import (
	"net/http"
	"sync"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/base/weburl"
)

// An endpointTransport takes the calls of SERVICE through the crawl's proxy and address
// guard. Only endpoints that the operator has listed get this far. One that is
// listed by its address is exempt from the guard; one listed by name is not, since
// the name's owner may point it anywhere.
type endpointTransport struct {
	guarded, exempt func() (http.RoundTripper, error)
}

func newEndpointClient(network crawl.Options) *http.Client {
	with := func(access crawl.Access) func() (http.RoundTripper, error) {
		return sync.OnceValues(func() (http.RoundTripper, error) { return network.Transport(access) })
	}
	return &http.Client{Transport: endpointTransport{with(crawl.Access{}), with(crawl.Access{AllowPrivate: true})}}
}

func (s endpointTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	choose := s.guarded
	if weburl.IsFixed(weburl.HostName(r.URL.Host)) {
		choose = s.exempt
	}
	transport, err := choose()
	if err != nil {
		return nil, err
	}
	return transport.RoundTrip(r)
}
