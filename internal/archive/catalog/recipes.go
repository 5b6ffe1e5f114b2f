package catalog

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// A Recipe is one text of a recipe. It never changes.
type Recipe struct {
	Version int64     `json:"version"`
	Source  string    `json:"source"`
	Created time.Time `json:"created"`
}

const selectRecipes = `SELECT id, source, created FROM recipes `

func (r *Recipe) fields() []any { return []any{&r.Version, &r.Source, timeField{&r.Created}} }

// AddRecipe returns the version of a text, which is new unless the text is not.
// The empty text has version 0.
func (tx *Tx) AddRecipe(source string, now time.Time) (version int64, err error) {
	if source == "" {
		return 0, nil
	}
	err = tx.one(tx.ctx, `SELECT id FROM recipes WHERE hash = ? AND source = ?`, []any{hashOf(source), source}, &version)
	if errors.Is(err, ErrNotFound) {
		err = tx.one(tx.ctx, `INSERT INTO recipes (hash, source, created) VALUES (?, ?, ?) RETURNING id`,
			[]any{hashOf(source), source, micros(now)}, &version)
	}
	return version, err
}

// Recipe returns a recipe by its version.
func (r reader) Recipe(ctx context.Context, version int64) (Recipe, error) {
	var recipe Recipe
	err := r.one(ctx, selectRecipes+`WHERE id = ?`, []any{version}, recipe.fields()...)
	return recipe, named(err, fmt.Sprintf("recipe %d", version))
}

// Recipes returns all recipes, the oldest first.
func (r reader) Recipes(ctx context.Context) ([]Recipe, error) {
	return collect(ctx, r, (*Recipe).fields, selectRecipes+`ORDER BY id`)
}

// A ModelCall names one request that a recipe made about a document.
type ModelCall struct {
	Document, Model string
	// Request is the SHA-256 of what was sent.
	Request []byte
}

// ModelReply returns the reply that was recorded for a call.
func (r reader) ModelReply(ctx context.Context, c ModelCall) (reply []byte, err error) {
	err = r.one(ctx, `SELECT reply FROM model_replies WHERE document = ? AND model = ? AND request = ?`,
		[]any{hashOf(c.Document), clean(c.Model), c.Request}, &reply)
	return reply, err
}

// SaveModelReply records a reply, unless the call has one.
func (tx *Tx) SaveModelReply(c ModelCall, reply []byte) error {
	return tx.exec(`INSERT INTO model_replies VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING`, hashOf(c.Document), clean(c.Model), c.Request, reply)
}

// NewRun returns the number for a replay's readings.
func (tx *Tx) NewRun() (int, error) {
	run, err := tx.reserve("run", 1)
	return int(run), err
}

// LatestParseResult returns what the last run to read a capture made of it.
func (r reader) LatestParseResult(ctx context.Context, capture int64) (ParseResult, error) {
	var run int
	if err := r.one(ctx, `SELECT COALESCE(MAX(run), 0) FROM readings WHERE capture = ?`, []any{capture}, &run); err != nil {
		return ParseResult{}, err
	}
	return r.ParseResult(ctx, capture, run)
}

// IsPending reports whether a capture is still to be read.
func (r reader) IsPending(ctx context.Context, capture int64) (bool, error) {
	return r.exists(ctx, `SELECT 1 FROM pending WHERE capture = ?`, capture)
}

// keptReplies is the condition for a capture that is an HTTP reply in WARC.
const keptReplies = `kind IN ('fetch', 'warc') AND warc_file <> ''`

// ReplyBefore returns the kept reply for the same document that precedes a capture by event time.
func (r reader) ReplyBefore(ctx context.Context, c Capture) (before Capture, err error) {
	err = r.one(ctx, selectCaptures+`WHERE hash = ? AND document = ? AND (event_time, id) < (?, ?) AND `+keptReplies+`
		ORDER BY event_time DESC, id DESC LIMIT 1`, []any{hashOf(c.Document), clean(c.Document), micros(c.Time), c.ID}, before.fields()...)
	return before, err
}

// RepliesAfter returns the n kept replies that follow a capture, or the first n
// if that has no ID. Those of a document come together, by event time.
func (r reader) RepliesAfter(ctx context.Context, c Capture, n int) ([]Capture, error) {
	const order = keptReplies + ` ORDER BY hash, event_time, id LIMIT ?`
	if c.ID == 0 {
		return collect(ctx, r, (*Capture).fields, selectCaptures+`WHERE `+order, n)
	}
	return collect(ctx, r, (*Capture).fields, selectCaptures+`WHERE (hash, event_time, id) > (?, ?, ?) AND `+order,
		hashOf(c.Document), micros(c.Time), c.ID, n)
}
