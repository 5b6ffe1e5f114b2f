package viewer

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/lodestone/lodestone/cache"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/rdfstore"
	"github.com/lodestone/lodestone/sparql"
	"github.com/lodestone/lodestone/sparql/results"
)

// The values of Cache-Status (RFC 9211).
const (
	cacheHit    = "lodestone; hit"
	cacheMiss   = "lodestone; fwd=miss"
	cacheStale  = "lodestone; fwd=stale"
	cacheBypass = "lodestone; fwd=bypass"
)

func (v *Viewer) query(w http.ResponseWriter, r *http.Request) (err error) {
	params, err := protocolParams(w, r)
	if err != nil {
		return err
	}
	if r.Method != http.MethodPost && !params.Has("query") && !params.Has("update") {
		return v.describe(w, r)
	}
	request, err := parseQueryRequest(r, params)
	if err != nil {
		return err
	}
	setRevalidation(w)
	e := &evaluation{Viewer: v, queryRequest: request, w: w, r: r, key: request.key(r)}
	if v.cache != nil && !request.explain && !request.why {
		key, now := e.key, v.Archive.Store.Now().Epoch()
		if acceptsGzip(r) {
			key += "gzip"
		}
		var answer *cache.Answer
		if answer, e.ticket, err = v.cache.Get(r.Context(), key); err != nil {
			return err
		}
		if answer != nil {
			e.sendCached(answer, now)
			return nil
		}
		defer e.ticket.Abandon()
	}
	start := time.Now()
	defer func() { v.metrics.observeQuery(time.Since(start), e.err) }()
	if err = e.run(); err != nil {
		if e.err = err; e.ticket != nil && r.Context().Err() == nil {
			e.ticket.Pass()
		}
	}
	return err
}

// An evaluation is a query on its way to an answer.
type evaluation struct {
	*Viewer
	queryRequest
	w      http.ResponseWriter
	r      *http.Request
	key    string
	ticket *cache.Ticket // nil if the answer is not for the cache
	err    error
}

// sendCached sends an answer that is known to hold at the epoch now, or at its own if that is later.
func (e *evaluation) sendCached(a *cache.Answer, now rdfstore.Epoch) {
	if a.Reading.Pinned || a.Epoch.Position > now.Position {
		now = a.Epoch
	}
	h := e.w.Header()
	h.Set(api.EpochHeader, now.String())
	h.Set("Cache-Status", cacheHit)
	if !e.notModified(e.w, e.r, e.key, a.Reading) {
		h.Set("ETag", e.entityTag(e.key, a.Epoch))
		h.Set("Content-Type", a.MediaType)
		sendWhole(e.w, a.Body, a.Encoding)
	}
}

func (e *evaluation) run() error {
	query, err := sparql.Parse(e.text, origin(e.r)+"/sparql")
	if err != nil {
		return badRequest(err)
	}
	format, err := e.formatFor(query.Form())
	if err != nil {
		return err
	}
	repeatable := !query.Volatile() && !e.explain && !e.why && !lineage.Named(e.text, e.graphs)
	if !repeatable && e.ticket != nil {
		e.ticket.Pass()
		e.ticket = nil
	}
	snapshot, err := e.Archive.Store.At(e.asOf, e.epoch)
	if err != nil {
		return err
	}
	answer := &cache.Answer{MediaType: contentType(format.MediaType()), Epoch: snapshot.Epoch()}
	answer.Reading.AsOf, answer.Reading.Pinned = e.asOf, e.isPinned()
	answer.Reading.Predicates, answer.Reading.AllPredicates = query.Predicates()
	h := e.w.Header()
	h.Set(api.EpochHeader, answer.Epoch.String())
	h.Set("Cache-Status", e.cacheStatus())
	if repeatable {
		if e.notModified(e.w, e.r, e.key, answer.Reading) {
			return nil
		}
		h.Set("ETag", e.entityTag(e.key, answer.Epoch))
	}

	out := newStream(e.w, e.r, answer.MediaType)
	if e.ticket != nil {
		out.hold, out.begun = max(out.hold, e.cache.Largest()), e.ticket.Pass
	}
	if e.err = e.evaluate(out, query, snapshot, format); e.err != nil || e.ticket == nil {
		return out.end(e.err)
	}
	var whole bool
	if answer.Body, answer.Encoding, whole = out.whole(); !whole {
		return out.end(nil)
	}
	if e.ticket.Keep(answer) {
		h.Set("Cache-Status", e.cacheStatus()+"; stored")
	}
	sendWhole(e.w, answer.Body, answer.Encoding)
	return nil
}

func (e *evaluation) cacheStatus() string {
	switch {
	case e.ticket == nil:
		return cacheBypass
	case e.ticket.Stale:
		return cacheStale
	default:
		return cacheMiss
	}
}

func (e *evaluation) formatFor(form sparql.Form) (results.Format, error) {
	if e.why && !e.explain {
		return e.whyFormat()
	}
	format, known := results.ByName(e.format)
	if !known {
		format, known = results.ByMediaType(e.format)
	}
	if known && format.Suits(form) {
		return format, nil
	}
	format, err := negotiate(e.r, results.For(form), results.ByMediaType)
	// Some clients ask for one kind of result whatever the query's form, and then go by Content-Type.
	if err != nil && slices.ContainsFunc(preferences(e.r, "Accept"), func(p preference) bool {
		other, known := results.ByMediaType(p.name)
		return known && !other.Suits(form)
	}) {
		return results.For(form)[0], nil
	}
	return format, err
}

// limits returns the query's time and memory: what it asked for, within the server's limits unless it is the owner's.
func (e *evaluation) limits() (time.Duration, int64) {
	if isOwner(e.r) {
		return e.timeout, cmp.Or(e.memory, e.QueryMemory)
	}
	return min(cmp.Or(e.timeout, e.QueryTimeout), e.QueryTimeout), min(cmp.Or(e.memory, e.QueryMemory), e.QueryMemory)
}

// withinLimits runs f in a reader's turn, and with the request's time and memory.
func (e *evaluation) withinLimits(f func(context.Context, sparql.Options) error) error {
	ctx := e.r.Context()
	if err := e.reads.enter(ctx); err != nil {
		return err
	}
	defer e.reads.leave()
	timeout, memory := e.limits()
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout,
			refuse(http.StatusGatewayTimeout, "the query timed out: it passed its time limit of %s", timeout))
		defer cancel()
	}
	err := f(ctx, sparql.Options{Graphs: e.graphs, Memory: memory, Services: e.Services, Client: e.services})
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (e *evaluation) evaluate(out io.Writer, query *sparql.Query, snapshot *rdfstore.Snapshot, format results.Format) error {
	return e.withinLimits(func(ctx context.Context, options sparql.Options) error {
		options.Why = e.why
		dataset, err := e.dataset(ctx, query, snapshot, e.moment, &options)
		if err != nil {
			return err
		}
		result, err := query.Run(ctx, dataset, options)
		switch {
		case err != nil:
			return err
		case e.explain:
			e.w.Header().Set("Content-Type", contentType("text/plain"))
			if err = results.Write(io.Discard, result, format); err == nil {
				_, err = io.WriteString(out, result.Explain())
			}
			return err
		case e.why:
			page, err := pageOf(e.params)
			if err != nil {
				return err
			}
			return e.writeWhy(ctx, out, result, lineage.New(e.Archive, snapshot).Rows(cmp.Or(e.graphs, query.Graphs()), page), options.Memory)
		}
		return results.Write(out, result, format)
	})
}
