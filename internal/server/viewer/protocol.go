package viewer

import (
	"cmp"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/internal/service/query"
	"github.com/lodestone/lodestone/sparql"
)

const maxQueryBytes = 8 << 20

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
			return nil, api.Errorf(http.StatusUnsupportedMediaType, "a query must be sent in UTF-8, not %s", charset)
		}
		params.Add("query", string(body))
	case "application/sparql-update":
		params.Add("update", string(body))
	default:
		if len(body) > 0 || !params.Has("query") {
			return nil, api.Errorf(http.StatusUnsupportedMediaType,
				"a query is posted as application/x-www-form-urlencoded or application/sparql-query, not as %q", mediaType)
		}
	}
	return params, nil
}

// parseParams takes a semicolon for text, as it is in a query that was posted without being escaped.
func parseParams(encoded string) (url.Values, error) {
	params, err := url.ParseQuery(strings.ReplaceAll(encoded, ";", "%3B"))
	if err != nil {
		return params, api.Errorf(http.StatusBadRequest, "the request's parameters are not URL-encoded: %v", err)
	}
	return params, nil
}

// parseQueryRequest reads a request of the SPARQL 1.1 Protocol, with our additions.
func parseQueryRequest(r *http.Request, params url.Values) (q query.Request, err error) {
	switch {
	case params.Has("update"):
		return q, badRequest(sparql.ErrUpdate)
	case len(params["query"]) != 1:
		return q, api.Errorf(http.StatusBadRequest, "a request needs exactly one query, and this has %d", len(params["query"]))
	}
	q = query.Request{Text: params.Get("query"), Base: api.Origin(r) + "/sparql"}
	if defaults, named := nonEmpty(params["default-graph-uri"]), nonEmpty(params["named-graph-uri"]); len(defaults)+len(named) > 0 {
		q.Graphs = &sparql.Graphs{Default: defaults, Named: named}
	}
	if q.At, err = momentOf(r, params); err != nil {
		return q, err
	}
	why, err := api.Flag(params, "why")
	if why {
		q.Why = new(lineage.Page)
		*q.Why, err = sourcePage(params)
	}
	if err != nil {
		return q, badRequest(err)
	}
	if q.Explain, err = api.Flag(params, "explain"); err != nil {
		return q, badRequest(err)
	}
	if q.Hints, err = api.Flag(params, "hints"); err != nil {
		return q, badRequest(err)
	}
	// A bare number is another server's timeout, in a unit that we cannot know.
	if text := params.Get("timeout"); strings.Trim(text, "0123456789.") != "" {
		if q.Limits.Timeout, err = units.ParseDuration(text); err != nil {
			return q, api.Errorf(http.StatusBadRequest, "timeout: %v", err)
		}
	}
	if text := params.Get("memory"); text != "" {
		if q.Limits.Memory, err = units.ParseBytes(text); err != nil {
			return q, api.Errorf(http.StatusBadRequest, "memory: %v", err)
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

// sourcePage reads which of each row's sources to send.
func sourcePage(params url.Values) (page lineage.Page, err error) {
	number := func(name string, least int, byDefault string) int {
		n, bad := strconv.ParseInt(cmp.Or(params.Get(name), byDefault), 10, 31)
		if bad != nil || int(n) < least {
			err = api.Errorf(http.StatusBadRequest, "%s is a whole number from %d to a billion, not %q", name, least, params.Get(name))
		}
		return int(n)
	}
	page = lineage.Page{Offset: number("why-offset", 0, "0"), Limit: number("why-limit", 1, "1000")}
	return page, err
}
