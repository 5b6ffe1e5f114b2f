// Package client has a typed method for each operation of the route table that commands call.
// A method that takes a visit function calls it for each line of the reply, as that arrives.
package client

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/route"
)

// A Client calls the operations of one server.
type Client struct{ HTTP *api.Client }

// request returns the call of a route, with values for the placeholders in its path.
func request(r *route.Route, p params, values ...string) api.Request {
	return api.Request{Method: r.Method, Path: r.Fill(values...), Params: url.Values(p)}
}

func withBody(call api.Request, mediaType string, body io.Reader) api.Request {
	call.Header, call.Body = http.Header{}, body
	if mediaType != "" {
		call.Header.Set("Content-Type", mediaType)
	}
	return call
}

// withJSON gives a call a value as its body. If that cannot be encoded, the call fails.
func withJSON[T any](call api.Request, value T) api.Request {
	body, err := json.Marshal(value)
	if err != nil {
		failed, pipe := io.Pipe()
		pipe.CloseWithError(err)
		return withBody(call, "", failed)
	}
	return withBody(call, "application/json", bytes.NewReader(body))
}

// params builds a request's parameters, and leaves out those that have no value.
type params url.Values

func (p params) text(name, value string) params {
	if value != "" {
		p[name] = append(p[name], value)
	}
	return p
}

func (p params) flag(name string, on bool) params {
	if on {
		p[name] = []string{"true"}
	}
	return p
}

func (p params) time(name string, t time.Time) params {
	if !t.IsZero() {
		p.text(name, t.UTC().Format(time.RFC3339Nano))
	}
	return p
}

func (p params) number(name string, n int64) params {
	if n > 0 {
		p.text(name, strconv.FormatInt(n, 10))
	}
	return p
}

func momentParams(at api.Moment) params {
	p := params{}.time("as-of", at.AsOf).text("source", at.Source)
	if at.Pinned() {
		p.text("epoch", at.Epoch.String())
	}
	return p
}

// accessParams grants one request what only the archive's owner may grant.
func accessParams(a crawl.Access) params {
	p := params{}.flag("trust-seeds", a.TrustSeeds).flag("allow-private", a.AllowPrivate).text("proxy", a.Proxy).text("contact", a.Contact).text("ca-file", a.CAFile)
	for name, address := range a.Models {
		p.text("model", name+"="+address)
	}
	return p
}
