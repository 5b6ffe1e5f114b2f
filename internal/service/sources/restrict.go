package sources

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/store/shard"
	"github.com/lodestone/lodestone/internal/store/snapshot"
	"github.com/lodestone/lodestone/rdfstore"
)

// Restrict returns a snapshot that has only the documents that belonged to a source
// at a time, or now if that is zero. For an unknown name the error wraps catalog.ErrNotFound.
func Restrict(ctx context.Context, c *catalog.Catalog, s *rdfstore.Snapshot, name string, asOf time.Time) (*rdfstore.Snapshot, error) {
	return new(Members).Restrict(ctx, c, s, name, asOf)
}

// Members remembers the documents of the sources that were last asked about. The zero value is ready to use.
type Members struct {
	mu     sync.Mutex
	recent []memberSet // the latest first
}

type memberSet struct {
	source         rowid.Source
	revision, asOf int64
	documents      *shard.DocumentSet
}

// Restrict is the function of that name, for those who ask often.
func (m *Members) Restrict(ctx context.Context, c *catalog.Catalog, s *rdfstore.Snapshot, name string, asOf time.Time) (*rdfstore.Snapshot, error) {
	const kept = 16
	source, err := c.Sources.ByName(ctx, name)
	if err != nil {
		return nil, err
	}
	set := memberSet{source: source.ID, revision: source.Revision, asOf: asOf.UnixMicro()}
	if set.documents = m.find(set); set.documents == nil {
		names, err := c.Sources.Documents(ctx, source.ID, asOf)
		if err != nil {
			return nil, err
		}
		set.documents = shard.NewDocumentSet(names)
		m.mu.Lock()
		m.recent = slices.Insert(m.recent[:min(len(m.recent), kept-1)], 0, set)
		m.mu.Unlock()
	}
	return snapshot.OnlySet(s, set.documents), nil
}

func (m *Members) find(wanted memberSet) *shard.DocumentSet {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, set := range m.recent {
		if set.source == wanted.source && set.revision == wanted.revision && set.asOf == wanted.asOf {
			return set.documents
		}
	}
	return nil
}
