// Package storetest opens real stores for tests.
package storetest

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/nquads"
	"github.com/lodestone/lodestone/rdfstore"
)

// New returns an empty store that is closed when the test ends.
func New(t testing.TB, shards int) *rdfstore.Store {
	t.Helper()
	store, err := rdfstore.Open(context.Background(), t.TempDir(), rdfstore.Options{Shards: shards})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := store.Close(); err != nil {
			t.Error(err)
		}
	})
	return store
}

// Put commits quads as a document's version at an event time. No quads retract it.
func Put(t testing.TB, store *rdfstore.Store, document string, at time.Time, quads []rdf.Quad) rdfstore.Receipt {
	t.Helper()
	draft := store.NewDraft(context.Background(), document)
	for _, q := range quads {
		if err := draft.Add(q); err != nil {
			t.Fatal(err)
		}
	}
	content, err := draft.Finish()
	if err != nil {
		t.Fatal(err)
	}
	receipt, err := store.Commit(context.Background(), []rdfstore.Version{{Document: document, Time: at, Content: content}})
	if err != nil {
		t.Fatal(err)
	}
	return receipt
}

// Parse reads N-Quads.
func Parse(t testing.TB, text string) (quads []rdf.Quad) {
	t.Helper()
	err := nquads.Read(strings.NewReader(text), rdf.ReadOptions{Strict: true}, func(q rdf.Quad) error {
		quads = append(quads, q.Clone())
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return quads
}

// Lines returns a snapshot's quads as sorted lines of N-Quads.
func Lines(t testing.TB, snapshot *rdfstore.Snapshot) (lines []string) {
	t.Helper()
	err := snapshot.Quads(context.Background(), nil, func(q rdf.Quad) error {
		lines = append(lines, q.String())
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(lines)
	return lines
}
