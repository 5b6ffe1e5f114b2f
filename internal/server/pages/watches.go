package pages

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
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
	rows = rows[min(intParam(r, "skip"), len(rows)):]
	page := watchesPage{frame: s.frame("watches", "Watches"), Form: form, Pager: pagerFor(r, "skip", size, len(rows) > size)}
	if page.Watches, err = s.watches.Statuses(r.Context(), rows[:min(size, len(rows))]); err != nil {
		return err
	}
	if len(rows) > 0 {
		page.Live = 3
	}
	return render(w, status, "watches", page)
}

func (s *Site) addWatch(w http.ResponseWriter, r *http.Request) error {
	field := func(name string) string {
		return strings.TrimSpace(strings.ReplaceAll(r.PostFormValue(name), "\r\n", "\n"))
	}
	form := watchForm{Name: field("name"), Query: field("query"), Window: field("window"), Initial: field("initial") != ""}
	spec := watch.Spec{Name: form.Name, Query: form.Query, Initial: form.Initial && form.Window == ""}
	if form.Window != "" && spec.Window.UnmarshalText([]byte(form.Window)) != nil {
		form.Error = fmt.Sprintf("a window reads like 1h or 7d, not %q", form.Window)
		return s.showWatches(w, r, http.StatusBadRequest, form)
	}
	added, err := s.watches.Add(r.Context(), spec, crawl.Access{})
	if errors.Is(err, watch.ErrInvalid) || errors.Is(err, watch.ErrConflict) {
		form.Error = err.Error()
		return s.showWatches(w, r, http.StatusBadRequest, form)
	}
	if err == nil {
		http.Redirect(w, r, "/watches/"+url.PathEscape(added.Name), http.StatusSeeOther)
	}
	return err
}

func (s *Site) removeWatch(w http.ResponseWriter, r *http.Request) error {
	err := s.watches.Remove(r.Context(), r.PathValue("name"))
	if err == nil {
		http.Redirect(w, r, "/watches", http.StatusSeeOther)
	}
	return err
}

type watchPage struct {
	frame
	Watch    watch.Status
	Feed     []feedItem
	Activity *chart
	Pager    pager
}

// A feedItem is an event as a page shows it.
type feedItem struct {
	watch.Event
	Rows           []feedRow
	Added, Removed int64
	// Unlisted counts the changes that Rows leaves out.
	Unlisted int64
}

type feedRow struct {
	watch.Change
	Cells []term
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
	const enoughBytes = 32 << 10
	events, err := s.watches.Events(ctx, watch, after)
	names, bytes := queryNamer(watch.Query, ""), 0
	for _, event := range slices.Backward(events) {
		if event.ID > last || bytes > enoughBytes {
			continue
		}
		item, err := names.feedItem(event.Body)
		if err != nil {
			return nil, err
		}
		items, bytes = append(items, item), bytes+len(event.Body)
	}
	return items, err
}

// feedItem counts an event's changes, and decodes only those that are shown.
func (n *namer) feedItem(body []byte) (feedItem, error) {
	const rowsShown = 10
	var event struct {
		watch.Event
		Changes []json.RawMessage `json:"changes"`
	}
	if err := json.Unmarshal(body, &event); err != nil {
		return feedItem{}, err
	}
	item := feedItem{Event: event.Event, Unlisted: int64(max(0, len(event.Changes)-rowsShown))}
	for i, text := range event.Changes {
		var row feedRow
		var err error
		if i < rowsShown {
			err = json.Unmarshal(text, &row.Change)
			for _, name := range item.Variables {
				row.Cells = append(row.Cells, n.term(row.Row[name].Term))
			}
			item.Rows = append(item.Rows, row)
		} else {
			err = json.Unmarshal(text, &struct{ Op *watch.Op }{&row.Op})
		}
		if err != nil {
			return item, err
		}
		if row.Op == watch.Added {
			item.Added++
		} else {
			item.Removed++
		}
	}
	return item, nil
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
