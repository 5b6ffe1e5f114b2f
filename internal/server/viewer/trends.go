package viewer

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/watch/trend"
)

func readTrendRequest(params url.Values) (q api.TrendRequest, err error) {
	q.Window, err = units.ParseDuration(cmp.Or(params.Get("window"), "1h"))
	if err != nil || q.Window < time.Millisecond {
		return q, fmt.Errorf("window is a duration such as 1h or 7d, not %q", params.Get("window"))
	}
	q.Top, err = strconv.Atoi(cmp.Or(params.Get("top"), "5"))
	if err != nil || q.Top < 0 {
		return q, fmt.Errorf("top is a whole number, not %q", params.Get("top"))
	}
	if text := params.Get("from"); text != "" {
		if q.From, err = units.ParseTime(text, time.Now()); err != nil {
			return q, fmt.Errorf("from: %w", err)
		}
	}
	if text := params.Get("to"); text != "" {
		if q.To, err = units.ParseUpperBound(text, time.Now()); err != nil {
			return q, fmt.Errorf("to: %w", err)
		}
	}
	q.Key = params.Get("key")
	q.By, err = trend.ParseDimension(params.Get("by"))
	return q, err
}

func (v *Viewer) trends(r *http.Request) (api.Trends, error) {
	q, err := readTrendRequest(r.URL.Query())
	if err != nil {
		return api.Trends{}, badRequest(err)
	}
	return v.queries.Trends(r.Context(), q)
}
