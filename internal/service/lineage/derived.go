package lineage

import (
	"context"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
)

// A Statement is a quad of a version.
type Statement struct {
	Quad    rdf.Quad
	Version rdfstore.StoredVersion
}

// Overrides lead a trace where the snapshot alone does not. Either may be nil.
type Overrides struct {
	// Statements returns who states a triple, in place of the snapshot.
	Statements func(ctx context.Context, triple rdf.Quad) ([]Statement, error)
	// DerivedFrom returns the statements that one was derived from, if it was.
	DerivedFrom func(ctx context.Context, s Statement) ([]Statement, error)
}

// origins returns who states a triple, and after them all that those were derived from.
func (r *Rows) origins(ctx context.Context, triple rdf.Quad) (found []Statement, err error) {
	if r.Statements != nil {
		found, err = r.Statements(ctx, triple)
	} else {
		found, err = r.statements(ctx, triple)
	}
	seen := map[sourceKey]bool{}
	for i := 0; err == nil && r.DerivedFrom != nil && i < len(found) && len(found) <= r.page.Offset+r.page.Limit; i++ {
		var behind []Statement
		behind, err = r.DerivedFrom(ctx, found[i])
		for _, s := range behind {
			if key := s.key(); !seen[key] {
				seen[key], found = true, append(found, s)
			}
		}
	}
	return found, err
}

// A sourceKey tells a row's sources apart.
type sourceKey struct {
	quad, document string
	capture        int64
}

func (s Statement) key() sourceKey {
	return sourceKey{s.Quad.String(), s.Version.Document, s.Version.Capture}
}
