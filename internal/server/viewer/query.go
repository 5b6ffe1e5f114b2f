package viewer

import (
	"fmt"
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/query"
	"github.com/lodestone/lodestone/sparql"
	"github.com/lodestone/lodestone/sparql/results"
)

func (v *Viewer) sparql(w http.ResponseWriter, r *http.Request) error {
	params, err := protocolParams(w, r)
	if err != nil {
		return err
	}
	if r.Method != http.MethodPost && !params.Has("query") && !params.Has("update") {
		return v.describe(w, r)
	}
	request, err := parseQueryRequest(r, params)
	if err == nil {
		request.At, err = v.queries.PinSource(r.Context(), request.At)
	}
	if err != nil {
		return err
	}
	setRevalidation(w)
	reply := queryReply{viewer: v, w: w, r: r, request: request, format: params.Get("format")}
	reply.key = request.Key(reply.format, strings.Join(r.Header.Values("Accept"), ","))
	cacheKey := reply.key
	if acceptsGzip(r) {
		cacheKey += "gzip"
	}
	hit, err := v.queries.Answer(r.Context(), request, cacheKey, reply.evaluate)
	if hit != nil {
		reply.sendCached(hit)
	}
	return err
}

// A queryReply sends the answer to one request for /sparql.
type queryReply struct {
	viewer  *Viewer
	w       http.ResponseWriter
	r       *http.Request
	request query.Request
	format  string // the parameter, which goes before Accept if it suits the query
	key     string // for entity tags
}

func (q *queryReply) sendCached(hit *query.Hit) {
	h, answer := q.w.Header(), hit.Answer
	h.Set(api.EpochHeader, hit.Epoch.String())
	h.Set("Cache-Status", "lodestone; hit")
	if !q.viewer.notModified(q.w, q.r, q.viewer.tagPart(q.key), answer.Epoch, answer.Reading) {
		h.Set("Content-Type", answer.MediaType)
		sendWhole(q.w, answer.Body, answer.Encoding)
	}
}

func (q *queryReply) evaluate(e *query.Evaluation) error {
	format, err := q.formatFor(e.Query.Form())
	if err != nil {
		return err
	}
	h, cacheStatus := q.w.Header(), "lodestone; fwd="+e.CacheMiss()
	h.Set(api.EpochHeader, e.Snapshot.Epoch().String())
	h.Set("Cache-Status", cacheStatus)
	if e.Repeatable && q.viewer.notModified(q.w, q.r, q.viewer.tagPart(q.key), e.Snapshot.Epoch(), e.Reads) {
		return nil
	}
	mediaType := contentType(format.MediaType())
	if q.request.Explain {
		mediaType = contentType("text/plain")
	}
	out := newStream(q.w, q.r, mediaType)
	out.bufferSize, out.onBegin = max(out.bufferSize, e.CacheRoom()), e.SkipCache
	defer out.account.Close()
	if err := e.Write(q.r.Context(), out, format); err != nil {
		return out.end(err)
	}
	for _, hint := range e.Hints {
		h.Add(api.HintHeader, mime.QEncoding.Encode("utf-8", fmt.Sprintf("%.1000s", hint)))
	}
	body, encoding, whole := out.buffered()
	if !whole {
		return out.end(nil)
	}
	if e.Keep(body, mediaType, encoding) {
		h.Set("Cache-Status", cacheStatus+"; stored")
	}
	sendWhole(q.w, body, encoding)
	return nil
}

func (q *queryReply) formatFor(form sparql.Form) (results.Format, error) {
	format, known := results.ByName(q.format)
	if q.request.Why != nil && !q.request.Explain { // only JSON has room for lineage
		if !known {
			return negotiate(q.r, []results.Format{results.JSON}, results.ByMediaType)
		}
		if format != results.JSON {
			return "", api.Errorf(http.StatusBadRequest, "why=true answers in JSON, not in %s", format)
		}
		return format, nil
	}
	if !known {
		format, known = results.ByMediaType(q.format)
	}
	if known && format.Suits(form) {
		return format, nil
	}
	format, err := negotiate(q.r, results.For(form), results.ByMediaType)
	// Some clients ask for one kind of result whatever the query's form, and then go by Content-Type.
	if err != nil && slices.ContainsFunc(preferences(q.r, "Accept"), func(p preference) bool {
		other, known := results.ByMediaType(p.name)
		return known && !other.Suits(form)
	}) {
		return results.For(form)[0], nil
	}
	return format, err
}
