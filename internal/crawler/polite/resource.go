package polite

import (
	"context"
	"net/http"

	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/crawler/fetch"
)

// Resource fetches something that a page needs, within robots.txt, the address guard and its host's
// delay, and archives the exchange. It follows no redirect. The reply's own Body has been released.
func (hs *Hosts) Resource(ctx context.Context, p *Policy, url, accept string, maxBytes int64) (r *Reply, decoded []byte, err error) {
	permit, err := hs.Permit(ctx, p, url)
	if err != nil {
		return nil, nil, err
	}
	req := p.request(url, accept)
	req.MaxBytes, req.priority, req.delay = maxBytes, urgent, permit.Delay
	req.Unwanted = func(_ int, h http.Header) bool { return weburl.MediaType(h.Get("Content-Type")) == "text/event-stream" }
	if r, err = hs.getWithRetries(ctx, p, req); err != nil {
		return nil, nil, err
	}
	defer hs.discard(r)
	if r.Cut != nil {
		return nil, nil, r.Cut
	}
	decoded, err = warc.Decode(r.Body.Reader(), maxBytes+1)
	if int64(len(decoded)) > maxBytes {
		return nil, nil, fetch.ErrTooLarge
	}
	return r, decoded, err
}
