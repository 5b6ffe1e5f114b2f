package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog/watchdb"
	"github.com/lodestone/lodestone/internal/base/memgraph"
	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
	"github.com/lodestone/lodestone/sparql"
)

// A moment is the archive as of an event time, which may be zero, at a position of
// its log. In the zero moment it is empty.
type moment struct {
	asOf     time.Time
	position uint64
}

// justBefore returns the last event time before t.
func justBefore(t time.Time) time.Time { return t.Add(-time.Microsecond) }

// A reader reads an archive for one watch.
type reader struct {
	*watch
	*archive.Archive
	ctx    context.Context
	memory int64
}

func (r reader) epoch(position uint64) rdfstore.Epoch {
	return rdfstore.Epoch{Generation: r.Store.Now().Epoch().Generation, Position: position}
}

func (r reader) at(m moment) (*rdfstore.Snapshot, error) {
	return r.Store.At(m.asOf, r.epoch(m.position))
}

// An edit is what a version made of its document between two moments.
type edit struct {
	version       rdfstore.StoredVersion
	before, after moment
}

// errStop ends a visit early.
var errStop = errors.New("enough has been seen")

// changedQuads visits the quads that an edit added or removed, and that the watch may read.
func (r reader) changedQuads(e edit, visit rdf.Handler) error {
	before, err1 := r.at(e.before)
	after, err2 := r.at(e.after)
	if err := cmp.Or(err1, err2); err != nil {
		return err
	}
	return after.Diff(r.ctx, before, e.version.Document, func(q rdf.Quad, _ bool) error {
		if !r.mayRead(q) {
			return nil
		}
		return visit(q)
	})
}

// relevantEdits returns those of the edits that can affect the watch.
func (r reader) relevantEdits(edits []edit) (kept []edit, err error) {
	for _, e := range edits {
		if err := r.changedQuads(e, func(rdf.Quad) error { return errStop }); errors.Is(err, errStop) {
			kept = append(kept, e)
		} else if err != nil {
			return nil, err
		}
	}
	return kept, nil
}

// A view is what a watch sees: a moment without some documents, and further
// versions, each as an edit from nothing.
type view struct {
	moment
	without map[string]bool
	with    []edit
	// withLineage makes it the present instead, with the lineage graph beside it.
	withLineage bool
}

// isSnapshot reports whether the store has the view as it is.
func (v view) isSnapshot() bool { return len(v.without) == 0 && len(v.with) == 0 }

// A derived graph is committed after the commit that it follows from, and other
// commits may come between. Watches see it as part of that commit all the same,
// so that none sees half an update. pendingDerivations are the ones that a view must move back in that way.
type pendingDerivations []watchdb.Derivation

// derivationsBetween returns the derivations that matter to the views from one position to another.
func (r reader) derivationsBetween(from, to uint64) (pendingDerivations, error) {
	if len(r.inputs) == 0 {
		return nil, nil
	}
	all, err := r.Catalog.Watches.DerivationsAcross(r.ctx, from, to)
	return slices.DeleteFunc(all, func(d watchdb.Derivation) bool { return r.graphOf(d) == "" }), err
}

func (r reader) graphOf(d watchdb.Derivation) string {
	for _, input := range r.inputs {
		if input.row.ID == d.Watch {
			return input.Into
		}
	}
	return ""
}

// committedLater returns, by graph, the last derivations that belong to a position but were committed after it.
func (r reader) committedLater(l pendingDerivations, position uint64) map[string]watchdb.Derivation {
	ahead := map[string]watchdb.Derivation{}
	for _, d := range l {
		if d.Position <= position && position < d.Written {
			ahead[r.graphOf(d)] = d
		}
	}
	return ahead
}

// viewAt returns what a watch without windows sees at a moment.
func (r reader) viewAt(m moment, l pendingDerivations) (view, error) {
	v, last := view{moment: m, without: map[string]bool{}}, m.position
	ahead := r.committedLater(l, m.position)
	for _, graph := range slices.Sorted(maps.Keys(ahead)) {
		if err := r.include(&v, graph, moment{m.asOf, ahead[graph].Written}); err != nil {
			return v, err
		}
		v.without[graph], last = true, max(last, ahead[graph].Written)
	}
	if r.hidesOwnGraph {
		v.without[r.Into] = true
	}
	if r.hidesOwnGraph || last == m.position {
		return v, nil
	}
	// If nothing came between, the store has that very view.
	later, err := r.at(moment{position: last})
	if err != nil {
		return v, err
	}
	err = later.Since(r.ctx, r.epoch(m.position), func(s rdfstore.StoredVersion) error {
		if d, ok := ahead[s.Document]; !ok || s.Capture > d.Capture {
			return errStop
		}
		return nil
	})
	if errors.Is(err, errStop) {
		return v, nil
	}
	return view{moment: moment{m.asOf, last}}, err
}

// include adds to a view the version that a document shows at a moment, if any.
func (r reader) include(v *view, document string, m moment) error {
	snapshot, err := r.at(m)
	if err != nil {
		return err
	}
	history, err := snapshot.History(r.ctx, document)
	if n := len(history); n > 0 {
		v.with = append(v.with, edit{version: history[n-1], after: m})
	}
	return err
}

// dataset returns a view for queries. Unless the store has it, that is a copy of the quads that the watch may read.
func (r reader) dataset(v view) (sparql.Dataset, error) {
	if v.withLineage {
		return lineage.Graph{Catalog: r.Catalog, Snapshot: r.Store.Now()}.Dataset(r.ctx, r.query, &sparql.Options{Memory: r.memory})
	}
	snapshot, err := r.at(v.moment)
	if err != nil || v.isSnapshot() {
		return snapshot, err
	}
	quads := memgraph.New(r.Into)
	add := func(q rdf.Quad) error {
		quads.Add(q)
		if int64(quads.Bytes()) > r.memory {
			return fmt.Errorf("the statements that it reads take more than %s", units.Bytes(r.memory))
		}
		return nil
	}
	for i := 0; err == nil && v.position > 0 && i < len(r.reads); i++ {
		err = snapshot.Facts(r.ctx, r.reads[i], func(f rdfstore.Fact) error {
			if !f.Holds() || v.without[f.Document] {
				return nil
			}
			return add(f.Quad)
		})
	}
	for i := 0; err == nil && i < len(v.with); i++ {
		err = r.changedQuads(v.with[i], add)
	}
	if err != nil {
		return nil, err
	}
	return quads, nil
}
