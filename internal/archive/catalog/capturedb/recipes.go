package capturedb

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

// A Recipe is one text of a recipe. It never changes.
type Recipe struct {
	Version int64     `json:"version"`
	Source  string    `json:"source"`
	Created time.Time `json:"created"`
}

const selectRecipes = `SELECT id, source, created FROM recipes `

func (r *Recipe) fields() []any { return []any{&r.Version, &r.Source, sqldb.Time(&r.Created)} }

// AddRecipe returns the version of a text, which is new unless the text is not.
// The empty text has version 0.
func (tx *Tx) AddRecipe(source string, now time.Time) (version int64, err error) {
	if source == "" {
		return 0, nil
	}
	err = tx.db.One(tx.db.Context(), `SELECT id FROM recipes WHERE hash = ? AND source = ?`, []any{rowid.Hash(source), source}, &version)
	if errors.Is(err, sqldb.ErrNotFound) {
		err = tx.db.One(tx.db.Context(), `INSERT INTO recipes (hash, source, created) VALUES (?, ?, ?) RETURNING id`,
			[]any{rowid.Hash(source), source, sqldb.Micros(now)}, &version)
	}
	return version, err
}

// Recipe returns a recipe by its version.
func (r Reader) Recipe(ctx context.Context, version int64) (Recipe, error) {
	var recipe Recipe
	err := r.db.One(ctx, selectRecipes+`WHERE id = ?`, []any{version}, recipe.fields()...)
	return recipe, sqldb.Named(err, fmt.Sprintf("recipe %d", version))
}

// Recipes returns all recipes, the oldest first.
func (r Reader) Recipes(ctx context.Context) ([]Recipe, error) {
	return sqldb.Collect(ctx, r.db, (*Recipe).fields, selectRecipes+`ORDER BY id`)
}

// A ModelCall names one request that a recipe made about a document.
type ModelCall struct {
	Document, Model string
	// Request is the SHA-256 of what was sent.
	Request []byte
}

// ModelReply returns the reply that was recorded for a call.
func (r Reader) ModelReply(ctx context.Context, c ModelCall) (reply []byte, err error) {
	err = r.db.One(ctx, `SELECT reply FROM model_replies WHERE document = ? AND model = ? AND request = ?`,
		[]any{rowid.Hash(c.Document), sqldb.Clean(c.Model), c.Request}, &reply)
	return reply, err
}

// SaveModelReply records a reply, unless the call has one.
func (tx *Tx) SaveModelReply(c ModelCall, reply []byte) error {
	return tx.db.Exec(`INSERT INTO model_replies VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING`, rowid.Hash(c.Document), sqldb.Clean(c.Model), c.Request, reply)
}
