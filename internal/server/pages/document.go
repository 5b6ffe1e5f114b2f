package pages

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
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
	Name    string
	Account api.Account
	Latest  rdfstore.StoredVersion
	// Visits counts the versions, and Changes those that differ from the one before.
	Visits, Changes int64
	Timeline        timeline
	Versions        []version
	Pager           pager
	Captures        []capturedb.Capture
	Statements      []statement
}

// A version is one at which a document changed.
type version struct {
	rdfstore.Revision
	Number int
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

// findDocument returns the history of what a request's IRI has led to, which may be empty.
func (s *Site) findDocument(r *http.Request, snapshot *rdfstore.Snapshot) (name string, history []rdfstore.StoredVersion, err error) {
	iri := strings.TrimSpace(r.FormValue("iri"))
	if iri == "" {
		return "", nil, api.Errorf(http.StatusBadRequest, "name a document with ?iri=IRI")
	}
	followed, err := lineage.New(s.Archive, snapshot).Name(r.Context(), iri)
	if errors.Is(err, catalog.ErrNotFound) {
		return iri, nil, nil
	}
	return followed.Document(), followed.Versions, err
}

func (s *Site) document(w http.ResponseWriter, r *http.Request) error {
	const capturesShown = 5
	ctx, snapshot := r.Context(), s.Archive.Store.Now()
	name, history, err := s.findDocument(r, snapshot)
	if err != nil {
		return err
	}
	page := &documentPage{frame: s.frame("browse", brief(name)), Name: name, Visits: int64(len(history))}
	if page.Account, err = lineage.New(s.Archive, snapshot).Explain(ctx, name); err != nil {
		return err
	}
	if page.Captures, err = s.Archive.Catalog.Captures.CapturesOf(ctx, name); err != nil {
		return err
	}
	slices.Reverse(page.Captures)
	page.Captures = page.Captures[:min(len(page.Captures), capturesShown)]
	if len(history) > 0 {
		page.Latest, page.Timeline = history[len(history)-1], timelineOf(name, history)
		if err := page.listVersions(r, lineage.New(s.Archive, snapshot), history); err != nil {
			return err
		}
		if page.Statements, err = s.firstStatements(ctx, snapshot, page.Latest); err != nil {
			return err
		}
	}
	return render(w, http.StatusOK, "document", page)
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
		v := version{Revision: rdfstore.Revision{Sighting: changes[i]}, Number: i + 1}
		if at := slices.IndexFunc(revisions, func(r rdfstore.Revision) bool { return r.Sighting == changes[i] }); at >= 0 {
			v.Revision, v.Counted = revisions[at], true
		}
		if i > 0 {
			v.Before = stamp(changes[i-1].Time)
		}
		p.Versions = append(p.Versions, v)
	}
	p.Changes, p.Pager = int64(len(changes)), pagerFor(r, "skip", size, i >= 0)
	return nil
}

// firstStatements returns a sample of a document's own graph, unless that could take a long search.
func (s *Site) firstStatements(ctx context.Context, snapshot *rdfstore.Snapshot, latest rdfstore.StoredVersion) (statements []statement, err error) {
	const size = 25
	if latest.Quads == 0 || latest.Quads > smallDocumentQuads {
		return nil, nil
	}
	names := s.namer("")
	err = snapshot.Quads(ctx, rdf.IRI(latest.Document), func(q rdf.Quad) error {
		statements = names.appendStatement(statements, q)
		if len(statements) == size {
			return errStop
		}
		return nil
	})
	return statements, ignoreStop(err)
}
