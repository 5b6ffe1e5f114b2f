package viewer

import (
	"io"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/sparql"
)

const maxQueryBytes = 8 << 20

// A queryRequest is a request of the SPARQL 1.1 Protocol, with our additions.
type queryRequest struct {
	moment
	text    string
	graphs  *sparql.Graphs
	format  string // by name; it goes before Accept if it suits the query
	why     bool
	explain bool
	timeout time.Duration // 0 if none was asked for
	memory  int64         // likewise
	params  url.Values
}

// protocolParams gathers the parameters from the URL and the body. Those that
// we do not know are ignored, since clients send several for other servers' sake.
func protocolParams(w http.ResponseWriter, r *http.Request) (url.Values, error) {
	params, err := parseParams(r.URL.RawQuery)
	if err != nil || r.Method != http.MethodPost {
		return params, err
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxQueryBytes))
	if err != nil {
		return nil, badRequest(err)
	}
	mediaType, attributes, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	switch mediaType {
	case "application/x-www-form-urlencoded":
		form, err := parseParams(string(body))
		for name, values := range form {
			params[name] = append(params[name], values...)
		}
		return params, err
	case "application/sparql-query":
		if charset := strings.ToLower(attributes["charset"]); charset != "" && charset != "utf-8" && charset != "utf8" && charset != "us-ascii" {
			return nil, refuse(http.StatusUnsupportedMediaType, "a query must be sent in UTF-8, not %s", charset)
		}
		params.Add("query", string(body))
	case "application/sparql-update":
		params.Add("update", string(body))
	default:
		if len(body) > 0 || !params.Has("query") {
			return nil, refuse(http.StatusUnsupportedMediaType,
				"a query is posted as application/x-www-form-urlencoded or application/sparql-query, not as %q", mediaType)
		}
	}
	return params, nil
}

// parseParams takes a semicolon for text, as it is in a query that was posted without being escaped.
func parseParams(encoded string) (url.Values, error) {
	params, err := url.ParseQuery(strings.ReplaceAll(encoded, ";", "%3B"))
	if err != nil {
		return params, refuse(http.StatusBadRequest, "the request's parameters are not URL-encoded: %v", err)
	}
	return params, nil
}

func parseQueryRequest(r *http.Request, params url.Values) (q queryRequest, err error) {
	switch {
	case params.Has("update"):
		return q, badRequest(sparql.ErrUpdate)
	case len(params["query"]) != 1:
		return q, refuse(http.StatusBadRequest, "a request needs exactly one query, and this has %d", len(params["query"]))
	}
	q = queryRequest{text: params.Get("query"), format: params.Get("format"), params: params}
	if defaults, named := nonEmpty(params["default-graph-uri"]), nonEmpty(params["named-graph-uri"]); len(defaults)+len(named) > 0 {
		q.graphs = &sparql.Graphs{Default: defaults, Named: named}
	}
	if q.moment, err = momentOf(r, params); err != nil {
		return q, err
	}
	if q.why, err = api.Flag(params, "why"); err != nil {
		return q, badRequest(err)
	}
	if q.explain, err = api.Flag(params, "explain"); err != nil {
		return q, badRequest(err)
	}
	// A bare number is another server's timeout, in a unit that we cannot know.
	if text := params.Get("timeout"); strings.Trim(text, "0123456789.") != "" {
		if q.timeout, err = units.ParseDuration(text); err != nil {
			return q, refuse(http.StatusBadRequest, "timeout: %v", err)
		}
	}
	if text := params.Get("memory"); text != "" {
		if q.memory, err = units.ParseBytes(text); err != nil {
			return q, refuse(http.StatusBadRequest, "memory: %v", err)
		}
	}
	return q, nil
}

// nonEmpty drops the blank fields that query forms send.
func nonEmpty(values []string) (kept []string) {
	for _, value := range values {
		if value != "" {
			kept = append(kept, value)
		}
	}
	return kept
}

// key holds all that the answer depends on, apart from the store.
func (q *queryRequest) key(r *http.Request) string {
	fields := []string{q.text, q.format, strings.Join(r.Header.Values("Accept"), ","), q.identity(), r.Host}
	if q.graphs != nil {
		fields = append(append(append(fields, q.graphs.Default...), ""), q.graphs.Named...)
	}
	key := make([]byte, 0, len(q.text)+128)
	for _, field := range fields {
		key = append(append(strconv.AppendInt(key, int64(len(field)), 10), ':'), field...)
	}
	return string(key)
}

// origin returns the server's root as the client named it.
func origin(r *http.Request) string {
	if r.TLS != nil {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}
