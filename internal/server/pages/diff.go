package pages

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/changes"
	"github.com/lodestone/lodestone/internal/service/lineage"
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
	Confirm string
	// Range is the parameters that ask the API for the same comparison, and OtherView links to it in the other way.
	Range, OtherView string
	Pager            pager

	// BySubject says whether the page has Subjects, or Statements.
	BySubject bool
	KeyedBy   string
	Subjects  []subjectChange
	Total     classTally
	Classes   []*classTally

	Statements     []change
	Added, Removed int64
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
func changeAt(versions []rdfstore.StoredVersion, when string, otherwise rdfstore.StoredVersion) (rdfstore.StoredVersion, error) {
	if when == "" {
		return otherwise, nil
	}
	t, err := units.ParseUpperBound(when, time.Now())
	if err != nil {
		return otherwise, api.Errorf(http.StatusBadRequest, "%v", err)
	}
	for _, version := range slices.Backward(versions) {
		if !version.Time.After(t) {
			return version, nil
		}
	}
	return versions[0], nil
}

func (s *Site) diff(w http.ResponseWriter, r *http.Request) error {
	const choices = 50
	now, r, err := s.snapshot(r)
	if err != nil {
		return err
	}
	name, err := s.findDocument(r, now)
	if err != nil {
		return err
	}
	if len(name.Versions) == 0 {
		return api.Errorf(http.StatusNotFound, "the archive has no document <%s>", name.IRI)
	}
	versions := slices.Insert(summary.Changes(name.Versions), 0, rdfstore.StoredVersion{Time: name.Versions[0].Time.Add(-time.Microsecond)})
	page := &diffPage{frame: s.frame("changes", "Changes to "+brief(name.IRI)), Name: name.IRI, BySubject: r.FormValue("by") != "statement", KeyedBy: formField(r, "keyed-by")}
	if page.From, err = changeAt(versions, r.FormValue("from"), versions[0]); err != nil {
		return err
	}
	if page.To, err = changeAt(versions, r.FormValue("to"), versions[len(versions)-1]); err != nil {
		return err
	}
	for i, version := range slices.Backward(versions) {
		if len(page.Choices) < choices || i == 0 || version == page.From || version == page.To {
			page.Choices = append(page.Choices, version)
		}
	}
	r = withParams(r, "from", stamp(page.From.Time), "to", stamp(page.To.Time))
	page.Range = link("", "document", name.IRI, "from", stamp(page.From.Time), "to", stamp(page.To.Time), "epoch", now.Epoch().String())
	page.OtherView = withParams(r, "skip", "", "by", map[bool]string{true: "statement"}[page.BySubject]).URL.RequestURI()
	if page.From.Quads+page.To.Quads > 2*smallDocumentQuads && r.FormValue("large") == "" {
		page.Confirm = linkWithParam(r, "large", "yes")
		return render(w, http.StatusOK, "diff", page)
	}
	to := api.Moment{AsOf: page.To.Time, Epoch: now.Epoch()}
	err = s.Queries.Within(r.Context(), query.Limits{}, func(ctx context.Context, memory int64) error {
		if page.BySubject {
			return s.compareSubjects(r.WithContext(ctx), name, to, memory, page)
		}
		return s.compareStatements(r.WithContext(ctx), to, page)
	})
	if err != nil {
		return err
	}
	return render(w, http.StatusOK, "diff", page)
}

func (s *Site) compareSubjects(r *http.Request, name lineage.Name, to api.Moment, memory int64, page *diffPage) error {
	const size = 40
	c, err := changes.Between(s.Queries, page.From.Time, to)
	if err != nil {
		return err
	}
	c.Follow(name)
	c.Memory = memory
	if page.KeyedBy != "" {
		if c.Keys, err = api.ExpandNames("the key", []string{"<" + s.namer("").prefixes.Expand(page.KeyedBy) + ">"}); err != nil {
			return err
		}
		page.KeyedBy = c.Keys[0]
	}
	all, err := subjectsOf(r.Context(), c)
	page.Total, page.Classes = tallyByClass(all)
	page.Subjects, page.Pager = pageOf(r, all, size)
	return err
}

func (s *Site) compareStatements(r *http.Request, to api.Moment, page *diffPage) error {
	const size = 100
	skip := int64(intParam(r, "skip"))
	err := s.Queries.Changes(r.Context(), page.From.Time, to, page.Name, func(q rdf.Quad, added bool) error {
		if page.Added+page.Removed >= skip && len(page.Statements) < size {
			page.Statements = append(page.Statements, change{Added: added, quad: q.Clone()})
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
	slices.SortStableFunc(page.Statements, func(a, b change) int {
		return cmp.Or(slices.Compare(a.quad.Subject, b.quad.Subject), slices.Compare(a.quad.Predicate, b.quad.Predicate), sign[a.Added]-sign[b.Added])
	})
	before, after := s.namer(stamp(page.From.Time)), s.namer(stamp(page.To.Time))
	for i := range page.Statements {
		c, names := &page.Statements[i], before
		if c.Added {
			names = after
		}
		c.statement = names.statement(c.quad)
		c.Object = names.exactTerm(c.quad.Object)
		c.NewSubject = i == 0 || !c.quad.Subject.Equal(page.Statements[i-1].quad.Subject)
		if g := c.quad.Graph; !g.Is(page.Name) && !g.Is(page.From.Document) && !g.Is(page.To.Document) {
			c.Graph = names.term(c.quad.Graph)
		}
	}
	return err
}
