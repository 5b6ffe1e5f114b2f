package pages

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/changes"
	"github.com/lodestone/lodestone/internal/service/query"
	"github.com/lodestone/lodestone/internal/service/summary"
	"github.com/lodestone/lodestone/internal/store/snapshot"
)

// A subjectChange is what a document changed about one subject.
type subjectChange struct {
	api.SubjectChange
	Href string
}

// A classTally counts the subjects of one class by what became of them.
type classTally struct {
	Class                     string
	Created, Changed, Removed int64
}

func (t *classTally) add(change string) {
	switch change {
	case changes.Created:
		t.Created++
	case changes.Removed:
		t.Removed++
	default:
		t.Changed++
	}
}

// subjectsOf compares one document by subject. Links lead to each subject as it was before, if it is gone, and else as it is after.
func subjectsOf(ctx context.Context, c changes.Comparison) (subjects []subjectChange, err error) {
	err = c.Each(ctx, func(found []api.SubjectChange, prefixes summary.Prefixes) error {
		for _, change := range found {
			shown, at := subjectChange{SubjectChange: change}, c.After
			if change.Change == changes.Removed {
				at = c.Before
			}
			if change.Subject[0] != '[' {
				shown.Href = link("/resource", "iri", prefixes.Expand(change.Subject), "as-of", stamp(snapshot.AsOf(at)))
			}
			subjects = append(subjects, shown)
		}
		return nil
	})
	return subjects, err
}

// tallyByClass returns the totals of some changes, and those of the classes that have most.
func tallyByClass(subjects []subjectChange) (total classTally, byClass []*classTally) {
	const shown = 12
	tallies := make(map[string]*classTally)
	for _, s := range subjects {
		total.add(s.Change)
		for _, class := range s.Classes {
			tallies[class] = cmp.Or(tallies[class], &classTally{Class: class})
			tallies[class].add(s.Change)
		}
	}
	byClass = slices.SortedFunc(maps.Values(tallies), func(a, b *classTally) int {
		return cmp.Or(cmp.Compare(b.Created+b.Changed+b.Removed, a.Created+a.Changed+a.Removed), cmp.Compare(a.Class, b.Class))
	})
	return total, byClass[:min(len(byClass), shown)]
}

type changesPage struct {
	frame
	Scope    scope
	From, To string // as they were typed
	Error    string
	// Since and Until are the times that were compared, and Range is the parameters that ask the API for the same.
	Since, Until time.Time
	Range        string
	Total        classTally
	Documents    []documentChange
	Pager        pager
}

// A documentChange is a document that differs between two times, with the first of its subjects unless it is large.
type documentChange struct {
	snapshot.Change
	Name, Kind, Href string
	Subjects         []subjectChange
	MoreSubjects     int64
}

// changes lists what changed in the archive, or in one source, between two times.
func (s *Site) changes(w http.ResponseWriter, r *http.Request) (err error) {
	page := &changesPage{frame: s.frame("changes", "Changes"), From: cmp.Or(formField(r, "from"), "24 hours ago"), To: formField(r, "to")}
	if page.Scope, err = s.scope(r); err != nil {
		return err
	}
	now := time.Now()
	var fromErr, toErr error
	page.Since, fromErr = units.ParseTime(page.From, now)
	page.Until, toErr = units.ParseUpperBound(cmp.Or(page.To, "now"), now)
	if err := cmp.Or(fromErr, toErr); err != nil {
		page.Error = err.Error()
	} else if page.Since.After(page.Until) {
		page.Error = "the first time must not be later than the second"
	}
	if page.Error != "" {
		return render(w, http.StatusBadRequest, "changes", page)
	}
	at, err := s.moment(r)
	if err != nil {
		return err
	}
	at.AsOf = page.Until
	comparison, err := changes.Between(s.Queries, page.Since, at)
	if err != nil {
		return err
	}
	pinned := withParams(r, "from", stamp(page.Since), "to", stamp(page.Until), "epoch", comparison.After.Epoch().String())
	page.Range = withParams(pinned, "skip", "").URL.RawQuery
	err = s.Queries.Within(r.Context(), query.Limits{}, func(ctx context.Context, memory int64) error {
		comparison.Memory = memory
		return page.listDocuments(pinned.WithContext(ctx), comparison)
	})
	if err != nil {
		return err
	}
	return render(w, http.StatusOK, "changes", page)
}

func (p *changesPage) listDocuments(r *http.Request, c changes.Comparison) error {
	const size, subjectsShown = 10, 3
	all, err := c.Documents(r.Context())
	if err != nil {
		return err
	}
	for _, change := range all {
		p.Total.add(changes.KindOf(change))
	}
	slices.SortStableFunc(all, func(a, b snapshot.Change) int { return b.To.Time.Compare(a.To.Time) })
	all, p.Pager = pageOf(r, all, size)
	for _, change := range all {
		d := documentChange{Change: change, Name: cmp.Or(change.To.Document, change.From.Document), Kind: changes.KindOf(change)}
		d.Href = diffLink(d.Name, stamp(p.Since), p.Until)
		if d.Kind == changes.Changed && change.From.Quads+change.To.Quads <= smallDocumentQuads {
			c.Document = d.Name
			subjects, err := subjectsOf(r.Context(), c)
			if err != nil {
				return err
			}
			d.Subjects, d.MoreSubjects = subjects[:min(len(subjects), subjectsShown)], int64(max(0, len(subjects)-subjectsShown))
		}
		p.Documents = append(p.Documents, d)
	}
	return nil
}
