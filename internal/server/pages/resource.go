package pages

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/base/fulltext"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/query"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
)

type resourcePage struct {
	frame
	Name, AsOf string
	// Document is the archive's document of the same name, if it has one.
	Document                     string
	Query                        string
	Outgoing, Incoming           []property
	OutgoingPager, IncomingPager pager
}

// A property is the statements of one predicate, by their other end.
type property struct {
	Predicate term
	Values    []value
}

type value struct {
	Term    term
	Sources []source
}

type source struct {
	Name, Href, Since string
	// Until is set if the document has stopped making the statement.
	Until string
}

// A claim is one document's statement about a resource, or of a link to it.
type claim struct {
	predicate, other rdf.Term
	document         string
	last             rdfstore.Interval
}

// claims returns one page of the facts that match a pattern, which has a subject or an object.
func claims(ctx context.Context, snapshot *rdfstore.Snapshot, pattern rdf.Quad, skip, size int) (found []claim, more bool, err error) {
	err = snapshot.Facts(ctx, pattern, func(f rdfstore.Fact) error {
		skip--
		if skip >= 0 {
			return nil
		}
		more = len(found) == size
		if more {
			return errStop
		}
		other := f.Quad.Subject
		if len(pattern.Subject) > 0 {
			other = f.Quad.Object
		}
		found = append(found, claim{f.Quad.Predicate.Clone(), other.Clone(), f.Document, f.Intervals[len(f.Intervals)-1]})
		return nil
	})
	return found, more, ignoreStop(err)
}

func (s *Site) resource(w http.ResponseWriter, r *http.Request) error {
	name, asOf := r.FormValue("iri"), strings.TrimSpace(r.FormValue("as-of"))
	if name == "" {
		return api.Errorf(http.StatusBadRequest, "name a resource with ?iri=IRI")
	}
	at, err := api.ParseMoment(asOf, "")
	if err != nil {
		return err
	}
	snapshot, err := s.Queries.Snapshot(at)
	if err != nil {
		return err
	}
	page := &resourcePage{frame: s.frame("browse", ""), Name: name, AsOf: asOf}
	if err := s.Queries.Limit(r.Context(), query.Limits{}, func(ctx context.Context) error { return page.fill(r.WithContext(ctx), snapshot, s.namer(asOf)) }); err != nil {
		return err
	}
	return render(w, http.StatusOK, "resource", page)
}

func (p *resourcePage) fill(r *http.Request, snapshot *rdfstore.Snapshot, names *namer) error {
	const outgoingSize, incomingSize = 60, 25
	ctx, resource := r.Context(), rdf.IRI(p.Name)
	if label, blank := strings.CutPrefix(p.Name, "_:"); blank {
		resource = rdf.Blank(label)
	}
	outgoing, more, err := claims(ctx, snapshot, rdf.Quad{Subject: resource}, intParam(r, "out"), outgoingSize)
	if err != nil {
		return err
	}
	p.OutgoingPager = pagerFor(r, "out", outgoingSize, more)
	incoming, more, err := claims(ctx, snapshot, rdf.Quad{Object: resource}, intParam(r, "in"), incomingSize)
	if err != nil {
		return err
	}
	p.IncomingPager = pagerFor(r, "in", incomingSize, more)
	linked := []rdf.Term{resource}
	for _, c := range slices.Concat(outgoing, incoming) {
		linked = append(linked, c.other)
	}
	if err := names.loadLabels(ctx, snapshot, linked); err != nil {
		return err
	}
	p.Title, p.Outgoing, p.Incoming = names.term(resource).Text, names.properties(outgoing), names.properties(incoming)
	if resource.Kind() == rdf.KindBlank {
		return nil
	}
	p.Query = names.fillQuery("SELECT ?property ?value\nWHERE {\n  %s ?property ?value .\n}", p.Name)
	document, _, _ := strings.Cut(p.Name, "#")
	history, err := snapshot.History(ctx, document)
	if len(history) > 0 {
		p.Document = document
	}
	return err
}

// properties groups claims by predicate, names and types first, and then by the other end.
func (n *namer) properties(found []claim) (properties []property) {
	order := func(c claim) int {
		switch {
		case slices.ContainsFunc(fulltext.LabelPredicates, c.predicate.Is):
			return 0
		case c.predicate.Is(rdf.NS + "type"):
			return 1
		}
		return 2
	}
	slices.SortStableFunc(found, func(a, b claim) int { return cmp.Or(order(a)-order(b), slices.Compare(a.predicate, b.predicate)) })
	for i, c := range found {
		fresh := i == 0 || !c.predicate.Equal(found[i-1].predicate)
		if fresh {
			properties = append(properties, property{Predicate: (&namer{prefixes: n.prefixes, asOf: n.asOf}).term(c.predicate)})
		}
		p := &properties[len(properties)-1]
		if fresh || !c.other.Equal(found[i-1].other) {
			p.Values = append(p.Values, value{Term: n.term(c.other)})
		}
		v := &p.Values[len(p.Values)-1]
		from := source{Name: brief(c.document), Href: link("/document", "iri", c.document), Since: c.last.From.Format(time.DateTime)}
		if !c.last.Until.IsZero() {
			from.Until = c.last.Until.Format(time.DateTime)
		}
		if !slices.Contains(v.Sources, from) {
			v.Sources = append(v.Sources, from)
		}
	}
	return properties
}

// Ended reports whether no document makes the statement any more.
func (v value) Ended() bool {
	return !slices.ContainsFunc(v.Sources, func(s source) bool { return s.Until == "" })
}
