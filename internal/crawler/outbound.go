package crawler

import (
	"cmp"
	"net/http"

	"github.com/lodestone/lodestone/internal/crawler/fetch"
	"github.com/lodestone/lodestone/internal/crawler/guard"
)

// Transport returns a way to make requests that are no part of a crawl, such as
// those to a webhook, behind the crawl's address guard and through its proxy.
// Of an Access it heeds AllowPrivate, Proxy, CAFile and Contact.
func (o Options) Transport(access Access) (http.RoundTripper, error) {
	address, contact := cmp.Or(access.Proxy, o.Proxy), cmp.Or(access.Contact, o.Contact)
	if err := checkAccess(address, contact); err != nil {
		return nil, err
	}
	proxy, _ := parseProxy(address)
	authorities, err := fetch.Authorities(cmp.Or(access.CAFile, o.CAFile))
	if err != nil {
		return nil, invalidError{err}
	}
	exempt := o.AllowPrivate || access.AllowPrivate
	transport := fetch.Options{Proxy: proxy, Authorities: authorities, Resolver: o.Resolver, Dial: o.Dial}.Transport(exempt)
	return outbound{transport, exempt, userAgent(contact)}, nil
}

// outbound adds the User-Agent, and the check of names that a proxy would resolve.
type outbound struct {
	*http.Transport
	exempt    bool
	userAgent string
}

func (o outbound) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := guard.CheckName(r.URL.Hostname()); err != nil && !o.exempt {
		if r.Body != nil {
			r.Body.Close()
		}
		return nil, err
	}
	r = r.Clone(r.Context())
	r.Header.Set("User-Agent", o.userAgent)
	return o.Transport.RoundTrip(r)
}
