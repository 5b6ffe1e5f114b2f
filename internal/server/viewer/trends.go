package viewer

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/watch/trend"
	"github.com/lodestone/lodestone/internal/service/watch/watermark"
)

// shownWindows is how far back trends go unless they are told: a week of hours.
const shownWindows = 168

// trendCounts are those for the size of window that was last asked for.
type trendCounts struct {
	sync.Mutex
	counter *trend.Counter
}

type trendRequest struct {
	trend.Selection
	window time.Duration
	top    int
}

func readTrendRequest(params url.Values) (q trendRequest, err error) {
	if q.window, err = units.ParseDuration(cmp.Or(params.Get("window"), "1h")); err != nil || q.window < time.Millisecond {
		return q, fmt.Errorf("window is a duration such as 1h or 7d, not %q", params.Get("window"))
	}
	if q.top, err = strconv.Atoi(cmp.Or(params.Get("top"), "5")); err != nil || q.top < 0 {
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

func (v *Viewer) trends(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	q, err := readTrendRequest(r.URL.Query())
	if err != nil {
		return badRequest(err)
	}
	if err := v.reads.enter(ctx); err != nil {
		return err
	}
	defer v.reads.leave()
	marks, err := watermark.Read(ctx, v.Archive.Catalog, time.Now())
	if err = cmp.Or(err, v.Archive.Store.Sync(ctx)); err != nil {
		return err
	}
	report, err := v.countTrends(r, q, marks.Store)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, report)
}

func (v *Viewer) countTrends(r *http.Request, q trendRequest, complete time.Time) (api.Trends, error) {
	v.trendCounts.Lock()
	defer v.trendCounts.Unlock()
	c, now := v.trendCounts.counter, v.Archive.Store.Now()
	if c == nil || c.Window != q.window {
		c = trend.NewCounter(v.Archive.Store, q.window)
		v.trendCounts.counter = c
	}
	if err := c.Update(r.Context(), now); err != nil {
		return api.Trends{}, err
	}
	q.To = c.Floor(cmp.Or(q.To, c.Latest(), complete).Add(time.Microsecond))
	q.From = c.Floor(cmp.Or(q.From, q.To.Add(-min(q.window, 24*365*time.Hour)*shownWindows)))
	report := api.Trends{Epoch: now.Epoch(), Window: crawl.Duration(q.window), From: q.From, To: q.To, Series: c.Busiest(q.Selection, q.top)}
	q.To = watermark.Earlier(q.To, complete)
	report.Findings = c.Findings(q.Selection)
	return report, nil
}
