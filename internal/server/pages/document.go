package pages

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/internal/service/summary"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
)

// smallDocumentQuads is the size up to which a page reads a document's versions whole without being asked.
const smallDocumentQuads = 20_000

type documentPage struct {
	frame
	Name, AsOf string
	Account    api.Account
	Latest     rdfstore.StoredVersion
	// Visits counts the times that it was seen, Changes those at which it differed, and WithData those of them that are no retractions.
	Visits, Changes, WithData int64
	// Redirected is set if the name has led to another document. Watch names the watch that derives it, if any.
	Redirected bool
	Watch      string
	// All links to the list of all its statements.
	All        string
	Timeline   timeline
	Versions   []version
	Pager      pager
	Captures   []capturedb.Capture
	Statements []statement
}

// A version is one at which a document changed.
type version struct {
	rdfstore.Revision
	// Number counts the versions that have data. It is 0 for a retraction.
	Number int64
	// Counted is set if Added and Removed are known. Before is the time of the version before, if any.
	Counted bool
	Before  string
}

// A timeline places a document's versions on a line that is 100 long.
type timeline struct {
	From, Until time.Time
	Marks       []mark
}

type mark struct {
	X       float64
	Time    time.Time
	Changed bool
	Href    string
}

// findDocument returns what a request's IRI has led to, which may have no versions.
func (s *Site) findDocument(r *http.Request, snapshot *rdfstore.Snapshot) (lineage.Name, error) {
	iri := formField(r, "iri")
	if iri == "" {
		return lineage.Name{}, api.Errorf(http.StatusBadRequest, "name a document with ?iri=IRI")
	}
	name, err := lineage.New(s.Archive, snapshot).Name(r.Context(), iri)
	name.IRI = cmp.Or(name.IRI, iri)
	return name, catalog.IgnoreNotFound(err)
}

func (s *Site) document(w http.ResponseWriter, r *http.Request) error {
	asOf := formField(r, "as-of")
	snapshot, r, err := s.snapshot(r)
	if err != nil {
		return err
	}
	name, err := s.findDocument(r, snapshot)
	if err != nil {
		return err
	}
	ctx, tracer, history := r.Context(), lineage.New(s.Archive, snapshot), name.Versions
	page := &documentPage{frame: s.frame("browse", brief(name.IRI)), Name: name.IRI, AsOf: asOf, Visits: int64(len(history)), Latest: name.At(time.Time{})}
	page.Redirected = slices.ContainsFunc(history, func(v rdfstore.StoredVersion) bool { return v.Document != name.IRI })
	if page.Account, err = tracer.Explain(ctx, cmp.Or(page.Latest.Document, name.IRI)); err != nil {
		return err
	}
	if err := s.listCaptures(ctx, page); err != nil {
		return err
	}
	if len(history) > 0 {
		page.Timeline, page.All = timelineOf(name.IRI, history), diffLink(name.IRI, "", page.Latest.Time)+"&by=statement"
		if err := page.listVersions(r, tracer, history); err != nil {
			return err
		}
		if page.Statements, err = s.namer(formField(r, "as-of")).firstStatements(ctx, snapshot, page.Latest); err != nil {
			return err
		}
	}
	return render(w, http.StatusOK, "document", page)
}

// listCaptures lists the latest captures of the page's name, and of the document that it leads to.
func (s *Site) listCaptures(ctx context.Context, page *documentPage) (err error) {
	const shown = 5
	for _, name := range slices.Compact([]string{page.Name, cmp.Or(page.Latest.Document, page.Name)}) {
		captures, err := s.Archive.Catalog.Captures.CapturesOf(ctx, name)
		if err != nil {
			return err
		}
		page.Captures = append(page.Captures, captures...)
	}
	slices.SortFunc(page.Captures, func(a, b capturedb.Capture) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(b.ID, a.ID)) })
	page.Captures = page.Captures[:min(len(page.Captures), shown)]
	if len(page.Captures) > 0 && page.Captures[0].Kind == capturedb.Derived {
		page.Watch, err = s.watchOfGraph(ctx, page.Name)
	}
	return err
}

func diffLink(document, from string, to time.Time) string {
	return link("/document/diff", "iri", document, "from", from, "to", stamp(to))
}

// timelineOf marks each version, but only one of a kind where they would overlap.
func timelineOf(name string, history []rdfstore.StoredVersion) timeline {
	t := timeline{From: history[0].Time, Until: history[len(history)-1].Time}
	span := t.Until.UnixMicro() - t.From.UnixMicro()
	var before rdfstore.StoredVersion
	taken := make(map[mark]bool)
	for i, v := range history {
		m := mark{X: 50, Changed: v.Digest != before.Digest}
		if span > 0 {
			m.X = 2 + float64(int(96*float64(v.Time.UnixMicro()-t.From.UnixMicro())/float64(span)))
		}
		if !taken[m] {
			taken[m] = true
			m.Time = v.Time
			if m.Changed && i == 0 {
				m.Href = diffLink(name, "", v.Time)
			} else if m.Changed {
				m.Href = diffLink(name, stamp(before.Time), v.Time)
			}
			t.Marks = append(t.Marks, m)
		}
		before = v
	}
	return t
}

// listVersions lists a page of the changes, the newest first.
func (p *documentPage) listVersions(r *http.Request, tracer *lineage.Tracer, history []rdfstore.StoredVersion) (err error) {
	const size = 20
	changes, quads := summary.Changes(history), int64(0)
	for _, change := range changes {
		quads += change.Quads
	}
	var revisions []rdfstore.Revision
	if quads <= smallDocumentQuads {
		if revisions, err = tracer.Revisions(r.Context(), lineage.Name{IRI: p.Name, Versions: history}); err != nil {
			return err
		}
	}
	i := len(changes) - 1 - intParam(r, "skip")
	for ; i >= 0 && len(p.Versions) < size; i-- {
		v := version{Revision: rdfstore.Revision{Sighting: changes[i]}}
		if v.Quads > 0 {
			v.Number = summary.CountVersions(changes[:i+1])
		}
		if at := slices.IndexFunc(revisions, func(r rdfstore.Revision) bool { return r.Sighting == changes[i] }); at >= 0 {
			v.Revision, v.Counted = revisions[at], true
		}
		if i > 0 {
			v.Before = stamp(changes[i-1].Time)
		}
		p.Versions = append(p.Versions, v)
	}
	p.Changes, p.WithData, p.Pager = int64(len(changes)), summary.CountVersions(changes), pagerFor(r, "skip", size, i >= 0)
	return nil
}

// firstStatements returns a sample of a document's own graph, unless that could take a long search.
func (n *namer) firstStatements(ctx context.Context, snapshot *rdfstore.Snapshot, latest rdfstore.StoredVersion) (statements []statement, err error) {
	const size = 25
	if latest.Quads == 0 || latest.Quads > smallDocumentQuads {
		return nil, nil
	}
	err = snapshot.Quads(ctx, rdf.IRI(latest.Document), func(q rdf.Quad) error {
		statements = n.appendStatement(statements, q)
		if len(statements) == size {
			return errStop
		}
		return nil
	})
	return statements, ignoreStop(err)
}
