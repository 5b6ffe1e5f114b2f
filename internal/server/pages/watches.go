package pages

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/service/watch"
)

// A watchForm is a request for a watch, as it was typed.
type watchForm struct {
	Name, Query, Window, Error string
	Initial                    bool
}

type watchesPage struct {
	frame
	Watches []watch.Status
	Pager   pager
	Form    watchForm
}

func (s *Site) watchList(w http.ResponseWriter, r *http.Request) error {
	return s.showWatches(w, r, http.StatusOK, watchForm{Query: r.FormValue("query"), Initial: true})
}

func (s *Site) showWatches(w http.ResponseWriter, r *http.Request, status int, form watchForm) error {
	const size = 25
	rows, err := s.Archive.Catalog.Watches.Watches(r.Context())
	if err != nil {
		return err
	}
	slices.Reverse(rows)
	page := watchesPage{frame: s.liveFrame("watches", "Watches"), Form: form}
	rows, page.Pager = pageOf(r, rows, size)
	if page.Watches, err = s.watches.Statuses(r.Context(), rows); err != nil {
		return err
	}
	return render(w, status, "watches", page)
}

func (s *Site) addWatch(w http.ResponseWriter, r *http.Request) error {
	form := watchForm{Name: formField(r, "name"), Query: formField(r, "query"), Window: formField(r, "window"), Initial: formField(r, "initial") != ""}
	spec := watch.Spec{Name: form.Name, Query: form.Query, Initial: form.Initial && form.Window == ""}
	if formField(r, "health") != "" {
		spec = watch.Spec{Health: true, Source: formField(r, "source")}
	}
	if form.Window != "" && spec.Window.UnmarshalText([]byte(form.Window)) != nil {
		form.Error = fmt.Sprintf("a window reads like 1h or 7d, not %q", form.Window)
		return s.showWatches(w, r, http.StatusBadRequest, form)
	}
	added, err := s.watches.Add(r.Context(), spec, crawl.Access{})
	if errors.Is(err, watch.ErrInvalid) || errors.Is(err, watch.ErrConflict) {
		form.Error = err.Error()
		return s.showWatches(w, r, http.StatusBadRequest, form)
	}
	if err != nil {
		return err
	}
	return redirect(w, r, "/watches/"+url.PathEscape(added.Name))
}

func (s *Site) removeWatch(w http.ResponseWriter, r *http.Request) error {
	if err := s.watches.Remove(r.Context(), r.PathValue("name")); err != nil {
		return err
	}
	return redirect(w, r, "/watches")
}

type watchPage struct {
	frame
	Watch    watch.Status
	Feed     []feedItem
	Activity *chart
	Pager    pager
}

func (s *Site) watch(w http.ResponseWriter, r *http.Request) (err error) {
	const size = 10
	page := watchPage{frame: s.frame("watches", "Watch "+r.PathValue("name"))}
	if page.Watch, err = s.watches.Get(r.Context(), r.PathValue("name")); err != nil {
		return err
	}
	last := page.Watch.Events - int64(intParam(r, "skip"))
	if page.Feed, err = s.feed(r.Context(), page.Watch, max(0, last-size), last); err != nil {
		return err
	}
	shown := len(page.Feed)
	page.Live, page.Pager, page.Activity = 1, pagerFor(r, "skip", max(1, shown), last > int64(shown)), activityChart(page.Feed)
	return render(w, http.StatusOK, "watch", page)
}

// feed returns the events after one id and up to another, the newest first. Of large ones it returns fewer.
func (s *Site) feed(ctx context.Context, watch watch.Status, after, last int64) (items []feedItem, err error) {
	const rowsShown, enoughBytes = 10, 32 << 10
	events, err := s.watches.Events(ctx, watch, after)
	names, bytes := queryNamer(watch.Query, ""), 0
	for _, event := range slices.Backward(events) {
		if event.ID > last || bytes > enoughBytes {
			continue
		}
		item, err := readEvent(event.Body)
		if err == nil {
			err = item.list(item.sample(rowsShown), names)
		}
		if err != nil {
			return nil, err
		}
		items, bytes = append(items, item), bytes+len(event.Body)
	}
	return items, err
}

// watchOfGraph returns the name of the watch that derives a graph, or "".
func (s *Site) watchOfGraph(ctx context.Context, graph string) (string, error) {
	rows, err := s.Archive.Catalog.Watches.Watches(ctx)
	for _, row := range rows {
		if row.Graph == graph {
			return row.Name, nil
		}
	}
	return "", err
}

func activityChart(feed []feedItem) *chart {
	const columns = 30
	if len(feed) < 2 {
		return nil
	}
	byTime := func(a, b feedItem) int { return a.Time.Compare(b.Time) }
	from, until := slices.MinFunc(feed, byTime).Time, slices.MaxFunc(feed, byTime).Time
	step, values := until.Sub(from)/columns+time.Microsecond, make([]float64, columns)
	for _, item := range feed {
		values[item.Time.Sub(from)/step] += float64(item.Added+item.Removed) + float64(len(item.Findings))
	}
	return columnChart("Changes in the events on this page", "changes", from, step, values)
}
