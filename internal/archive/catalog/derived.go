package catalog

import (
	"context"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
)

// Derived keeps a cluster's derived data, since its members share no folder. It implements archive.DerivedData.
type Derived struct{ Catalog *Catalog }

// Load returns what has a name, or nil.
func (d Derived) Load(ctx context.Context, name string) (data []byte, err error) {
	err = d.Catalog.db.One(ctx, `SELECT data FROM derived_data WHERE name = ?`, []any{name}, &data)
	return data, sqldb.IgnoreNotFound(err)
}

// Save replaces what has a name.
func (d Derived) Save(ctx context.Context, name string, data []byte) error {
	return d.Catalog.Update(ctx, func(tx *Tx) error {
		return tx.db.Exec(`INSERT INTO derived_data VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET data = excluded.data`, name, data)
	})
}

// Clear drops it all.
func (d Derived) Clear(ctx context.Context) error {
	return d.Catalog.Update(ctx, func(tx *Tx) error { return tx.db.Exec(`DELETE FROM derived_data`) })
}
