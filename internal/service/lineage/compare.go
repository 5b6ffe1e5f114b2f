package lineage

import (
	"cmp"
	"context"

	"github.com/zeebo/xxh3"

	"github.com/lodestone/lodestone/internal/store/blanks"
	"github.com/lodestone/lodestone/internal/store/snapshot"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
)

// maxCompared is how many quads are held in memory, as hashes, to compare two documents. Larger ones take several passes.
const maxCompared = 1 << 21

// Changes emits what differs between two versions of a name. The first may be the zero version, which is empty.
//
// If they are of different documents, each one's own graph is called by the name, and blank nodes
// are labelled as if both were read under it. So what the two have in common is no change.
func (t *Tracer) Changes(ctx context.Context, name Name, from, to rdfstore.StoredVersion, emit func(q rdf.Quad, added bool) error) error {
	before, err := t.showing(from)
	after, afterErr := t.showing(to)
	if err := cmp.Or(err, afterErr); err != nil || from.Document == "" && to.Document == "" {
		return err
	}
	if from.Document == to.Document || from.Quads == 0 || to.Quads == 0 {
		if to.Quads == 0 && from.Document != "" {
			return after.Diff(ctx, before, from.Document, emit)
		}
		return after.Diff(ctx, before, to.Document, emit)
	}
	passes := uint64(max(from.Quads, to.Quads)/maxCompared + 1)
	for pass := range passes {
		c := comparison{name: name.IRI, pass: pass, passes: passes}
		if err := c.run(ctx, side{before, from.Document}, side{after, to.Document}, emit); err != nil {
			return err
		}
	}
	return nil
}

// showing returns a snapshot that has nothing but one version.
func (t *Tracer) showing(v rdfstore.StoredVersion) (*rdfstore.Snapshot, error) {
	if v.Quads == 0 {
		return snapshot.Only(t.snapshot, nil), nil
	}
	s, err := t.archive.Store.At(v.Time, t.snapshot.Epoch())
	if err != nil {
		return nil, err
	}
	return snapshot.Only(s, []string{v.Document}), nil
}

// A side is a document in a snapshot.
type side struct {
	snapshot *rdfstore.Snapshot
	document string
}

// A comparison is one of the passes over two documents, which deals with its share of their quads.
type comparison struct {
	name         string
	pass, passes uint64
}

func (c comparison) run(ctx context.Context, from, to side, emit func(rdf.Quad, bool) error) error {
	kept := map[xxh3.Uint128]bool{} // of the old quads, whether the new document has each
	err := c.read(ctx, from, func(_ rdf.Quad, key xxh3.Uint128) error {
		kept[key] = false
		return nil
	})
	if err == nil {
		err = c.read(ctx, to, func(q rdf.Quad, key xxh3.Uint128) error {
			if _, had := kept[key]; !had {
				return emit(q, true)
			}
			kept[key] = true
			return nil
		})
	}
	if err != nil {
		return err
	}
	return c.read(ctx, from, func(q rdf.Quad, key xxh3.Uint128) error {
		if kept[key] {
			return nil
		}
		return emit(q, false)
	})
}

// read visits the pass's share of a document's quads, as they would be under the name.
func (c comparison) read(ctx context.Context, s side, visit func(rdf.Quad, xxh3.Uint128) error) error {
	var line []byte
	share := func(q rdf.Quad) error {
		if len(q.Graph) == 0 {
			q.Graph = rdf.IRI(c.name)
		}
		line = q.AppendNQuads(line[:0])
		if key := xxh3.Hash128(line); key.Lo%c.passes == c.pass {
			return visit(q, key)
		}
		return nil
	}
	labeller := blanks.NewLabeller(c.name, "", 0, share)
	err := s.snapshot.Diff(ctx, snapshot.Only(s.snapshot, nil), s.document, func(q rdf.Quad, _ bool) error {
		if q.Graph.Is(s.document) {
			q.Graph = nil
		}
		if blanks.In(&q) {
			return labeller.Add(q)
		}
		return share(q)
	})
	if err != nil {
		return err
	}
	return labeller.Close()
}

// Revisions returns a name's versions, each with the number of quads by which it differs from the one before.
func (t *Tracer) Revisions(ctx context.Context, name Name) ([]rdfstore.Revision, error) {
	type step struct {
		document string
		from, to rdfstore.Digest
	}
	counted, read := map[step]rdfstore.Revision{}, map[string]bool{}
	var revisions []rdfstore.Revision
	var before rdfstore.StoredVersion
	for _, v := range name.Versions {
		if !read[v.Document] {
			read[v.Document] = true
			own, err := t.snapshot.Revisions(ctx, v.Document)
			if err != nil {
				return nil, err
			}
			var last rdfstore.Digest
			for _, r := range own {
				counted[step{v.Document, last, r.Digest}], last = r, r.Digest
			}
		}
		r, known := counted[step{v.Document, before.Digest, v.Digest}]
		if !known || before.Quads > 0 && before.Document != v.Document {
			var err error
			if r, err = t.count(ctx, name, before, v); err != nil {
				return nil, err
			}
		}
		r.Sighting, before = v, v
		revisions = append(revisions, r)
	}
	return revisions, nil
}

func (t *Tracer) count(ctx context.Context, name Name, from, to rdfstore.StoredVersion) (r rdfstore.Revision, err error) {
	err = t.Changes(ctx, name, from, to, func(_ rdf.Quad, added bool) error {
		if added {
			r.Added++
		} else {
			r.Removed++
		}
		return nil
	})
	return r, err
}
