package pages

import (
	"encoding/json"
	"net/http"
	"slices"

	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/watch"
)

// A feedItem is an event as a page shows it.
type feedItem struct {
	watch.Event
	Rows           []feedRow
	Added, Removed int64
	// Unlisted counts the changes that Rows leaves out.
	Unlisted int64

	changes []rawChange
}

// A rawChange is a change of which only the direction has been decoded.
type rawChange struct {
	op   watch.Op
	text json.RawMessage
}

type feedRow struct {
	watch.Change
	Cells []term
}

// readEvent counts an event's changes, and lists none of them.
func readEvent(body []byte) (feedItem, error) {
	var event struct {
		watch.Event
		Changes []json.RawMessage `json:"changes"`
	}
	if err := json.Unmarshal(body, &event); err != nil {
		return feedItem{}, err
	}
	item := feedItem{Event: event.Event, Unlisted: int64(len(event.Changes))}
	for _, text := range event.Changes {
		var change struct{ Op watch.Op }
		if err := json.Unmarshal(text, &change); err != nil {
			return item, err
		}
		if change.Op == watch.Added {
			item.Added++
		} else {
			item.Removed++
		}
		item.changes = append(item.changes, rawChange{change.Op, text})
	}
	return item, nil
}

// only returns the item's changes in one direction, or all of them if that is empty.
func (item *feedItem) only(op watch.Op) []rawChange {
	return slices.DeleteFunc(slices.Clone(item.changes), func(c rawChange) bool { return op != "" && c.op != op })
}

// sample returns up to n of the item's changes, with removals and additions in equal parts where there are enough of both.
func (item *feedItem) sample(n int) []rawChange {
	removed, added := item.only(watch.Removed), item.only(watch.Added)
	removed = removed[:min(len(removed), max(n/2, n-len(added)))]
	return append(removed, added[:min(len(added), n-len(removed))]...)
}

// list decodes some of the item's changes into its rows.
func (item *feedItem) list(changes []rawChange, names *namer) error {
	for _, change := range changes {
		var row feedRow
		if err := json.Unmarshal(change.text, &row.Change); err != nil {
			return err
		}
		for _, name := range item.Variables {
			row.Cells = append(row.Cells, names.exactTerm(row.Row[name].Term))
		}
		item.Rows, item.Unlisted = append(item.Rows, row), item.Unlisted-1
	}
	return nil
}

type eventPage struct {
	frame
	Item  feedItem
	Only  watch.Op
	Next  int64 // the event that goes on with the same step, or 0
	Pager pager
}

// event lists all the changes of one event, a page at a time.
func (s *Site) event(w http.ResponseWriter, r *http.Request) error {
	const size = 100
	id, err := pathID(r, "event")
	if err != nil {
		return err
	}
	status, err := s.watches.Get(r.Context(), r.PathValue("name"))
	if err != nil {
		return err
	}
	events, err := s.watches.Events(r.Context(), status, id-1)
	if err != nil {
		return err
	}
	if len(events) == 0 || events[0].ID != id {
		return api.Errorf(http.StatusNotFound, "the watch %s has no event %d", status.Name, id)
	}
	page := eventPage{frame: s.frame("watches", "Event "+r.PathValue("id")+" of "+status.Name), Only: watch.Op(r.FormValue("only"))}
	if page.Item, err = readEvent(events[0].Body); err != nil {
		return err
	}
	if page.Item.More {
		page.Next = id + 1
	}
	var changes []rawChange
	changes, page.Pager = pageOf(r, page.Item.only(page.Only), size)
	if err := page.Item.list(changes, queryNamer(status.Query, "")); err != nil {
		return err
	}
	return render(w, http.StatusOK, "event", page)
}
