package viewer

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/lodestone/lodestone/internal/server/pages"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/sparql"
)

// routePages mounts the web pages, which answer every error with a page.
func (v *Viewer) routePages() {
	readOnly := v.Access.Public && v.Access.Token == ""
	site := pages.New(pages.Config{
		Archive: v.Archive, API: v.clientFor, Trace: v.trace, Limit: v.limit, Trends: v.trendsFor, Cluster: v.Cluster,
		// With private reads the browser has asked for the token, and sends it by itself.
		AskToken: v.Access.Token != "" && !v.Access.PrivateReads, ReadOnly: readOnly,
	})
	v.route(anyone, "GET /static/", pages.Static)
	for _, route := range site.Routes() {
		v.route(anyone, route.Pattern, func(w http.ResponseWriter, r *http.Request) error {
			err := v.admitToPage(route.Writes, w, r)
			if err == nil {
				err = route.Serve(w, r)
			}
			if err != nil {
				site.Fail(w, explain(err))
			}
			return nil
		})
	}
}

// admitToPage is admit, but also takes the token from the field "token" of a form that writes.
func (v *Viewer) admitToPage(writes bool, w http.ResponseWriter, r *http.Request) error {
	err := v.admit(reader, w, r)
	if err == nil && r.Method == http.MethodPost {
		r.Body = http.MaxBytesReader(w, r.Body, maxQueryBytes)
		if err = r.ParseForm(); err != nil {
			return badRequest(fmt.Errorf("the form cannot be read: %w", err))
		}
	}
	if err == nil && writes {
		if token := r.PostForm.Get("token"); token != "" {
			r.Header.Set("Authorization", "Bearer "+token)
		}
		err = v.admit(writer, w, r)
	}
	if err == nil {
		return v.Archive.Store.Sync(r.Context())
	}
	if explain(err).Status != http.StatusUnauthorized {
		return err
	}
	if v.Access.PrivateReads {
		return refuse(http.StatusUnauthorized, "sign in with any name, and the server's token as the password")
	}
	w.Header().Del("WWW-Authenticate")
	return refuse(http.StatusForbidden, "that is not the server's token: go back, and give the one that it was started with")
}

// clientFor returns a client of this viewer that has the rights of a request.
func (v *Viewer) clientFor(r *http.Request) *api.Client {
	handler := http.HandlerFunc(func(w http.ResponseWriter, call *http.Request) {
		call.Host, call.TLS = r.Host, r.TLS
		v.ServeHTTP(w, call)
	})
	return &api.Client{Transport: api.InProcess(handler), URL: "http://localhost", Token: tokenOf(r)}
}

func (v *Viewer) trendsFor(ctx context.Context, window string) (api.Trends, error) {
	client := &api.Client{Transport: api.InProcess(v.ForOwner()), URL: "http://localhost"}
	return api.Call[api.Trends](ctx, client, api.Request{Path: "/api/trends", Params: url.Values{"window": {window}, "top": {"3"}}})
}

func (v *Viewer) limit(r *http.Request, f func(context.Context) error) error {
	e := &evaluation{Viewer: v, r: r}
	return e.withinLimits(func(ctx context.Context, _ sparql.Options) error { return f(ctx) })
}

func (v *Viewer) trace(r *http.Request, params url.Values, read func(context.Context, *sparql.Result, *lineage.Tracer, *sparql.Graphs) error) error {
	request, err := parseQueryRequest(r, params)
	if err != nil {
		return err
	}
	query, err := sparql.Parse(request.text, origin(r)+"/sparql")
	if err != nil {
		return badRequest(err)
	}
	snapshot, err := v.Archive.Store.At(request.asOf, request.epoch)
	if err != nil {
		return err
	}
	e := &evaluation{Viewer: v, queryRequest: request, r: r}
	return e.withinLimits(func(ctx context.Context, options sparql.Options) error {
		options.Why = true
		dataset, err := e.dataset(ctx, query, snapshot, e.moment, &options)
		if err != nil {
			return err
		}
		result, err := query.Run(ctx, dataset, options)
		if err != nil {
			return err
		}
		return read(ctx, result, lineage.New(v.Archive, snapshot), cmp.Or(e.graphs, query.Graphs()))
	})
}
