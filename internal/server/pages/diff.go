package pages

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/query"
	"github.com/lodestone/lodestone/internal/service/summary"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
)

type diffPage struct {
	frame
	Name string
	// From and To are the versions that are compared. Before its first, a document is empty and has no Digest.
	From, To rdfstore.StoredVersion
	Choices  []rdfstore.StoredVersion
	// Confirm, if set, is where to ask for a comparison that is too large to make unasked.
	Confirm        string
	Patch          string
	Added, Removed int64
	Changes        []change
	Pager          pager
}

// A change is a statement that came or went.
type change struct {
	statement
	Added bool
	// Graph is empty for the document's own.
	Graph term

	quad rdf.Quad
}

// changeAt returns the change that stood at a time, which is otherwise if when is empty.
func changeAt(changes []rdfstore.StoredVersion, when string, otherwise rdfstore.StoredVersion) (rdfstore.StoredVersion, error) {
	if when == "" {
		return otherwise, nil
	}
	t, err := units.ParseUpperBound(when, time.Now())
	if err != nil {
		return otherwise, api.Errorf(http.StatusBadRequest, "%v", err)
	}
	for _, version := range slices.Backward(changes) {
		if !version.Time.After(t) {
			return version, nil
		}
	}
	return changes[0], nil
}

func (s *Site) diff(w http.ResponseWriter, r *http.Request) error {
	const choices = 50
	now := s.Archive.Store.Now()
	name, history, err := s.findDocument(r, now)
	if err != nil {
		return err
	}
	if len(history) == 0 {
		return api.Errorf(http.StatusNotFound, "the archive has no document <%s>", name)
	}
	changes := slices.Insert(summary.Changes(history), 0, rdfstore.StoredVersion{Time: history[0].Time.Add(-time.Microsecond)})
	page := &diffPage{frame: s.frame("browse", "Changes to "+brief(name)), Name: name}
	if page.From, err = changeAt(changes, r.FormValue("from"), changes[0]); err != nil {
		return err
	}
	if page.To, err = changeAt(changes, r.FormValue("to"), changes[len(changes)-1]); err != nil {
		return err
	}
	for i, version := range slices.Backward(changes) {
		if len(page.Choices) < choices || i == 0 || version == page.From || version == page.To {
			page.Choices = append(page.Choices, version)
		}
	}
	page.Patch = link("/api/diff", "document", name, "from", stamp(page.From.Time), "to", stamp(page.To.Time))
	if page.From.Quads+page.To.Quads > 2*smallDocumentQuads && r.FormValue("large") == "" {
		page.Confirm = linkWithParam(r, "large", "yes")
	} else if err := s.Queries.Limit(r.Context(), query.Limits{}, func(ctx context.Context) error { return s.compare(r.WithContext(ctx), now.Epoch(), page) }); err != nil {
		return err
	}
	return render(w, http.StatusOK, "diff", page)
}

func (s *Site) compare(r *http.Request, epoch rdfstore.Epoch, page *diffPage) error {
	const size = 100
	skip := int64(intParam(r, "skip"))
	err := s.Queries.Changes(r.Context(), page.From.Time, api.Moment{AsOf: page.To.Time, Epoch: epoch}, page.Name, func(q rdf.Quad, added bool) error {
		if page.Added+page.Removed >= skip && len(page.Changes) < size {
			page.Changes = append(page.Changes, change{Added: added, quad: q.Clone()})
		}
		if added {
			page.Added++
		} else {
			page.Removed++
		}
		return nil
	})
	page.Pager = pagerFor(r, "skip", size, page.Added+page.Removed > skip+size)
	sign := map[bool]int{true: 1}
	slices.SortStableFunc(page.Changes, func(a, b change) int {
		return cmp.Or(slices.Compare(a.quad.Subject, b.quad.Subject), slices.Compare(a.quad.Predicate, b.quad.Predicate), sign[a.Added]-sign[b.Added])
	})
	names := s.namer(stamp(page.To.Time))
	for i := range page.Changes {
		c := &page.Changes[i]
		c.statement = names.statement(c.quad)
		c.NewSubject = i == 0 || !c.quad.Subject.Equal(page.Changes[i-1].quad.Subject)
		if g := c.quad.Graph; !g.Is(page.Name) && !g.Is(page.From.Document) && !g.Is(page.To.Document) {
			c.Graph = names.term(c.quad.Graph)
		}
	}
	return err
}
