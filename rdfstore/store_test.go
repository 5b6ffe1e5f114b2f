package rdfstore_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lodestone/lodestone/internal/testing/storetest"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/turtle"
	"github.com/lodestone/lodestone/rdfstore"
)

const page = "http://a.test/page"

func parse(t *testing.T, text string) (quads []rdf.Quad) {
	t.Helper()
	err := turtle.Read(strings.NewReader("@prefix : <http://a.test/> .\n"+text), rdf.ReadOptions{Strict: true}, func(q rdf.Quad) error {
		quads = append(quads, q.Clone())
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return quads
}

func TestBlankNodesChangeOnlyWhereTheDocumentDoes(t *testing.T) {
	t.Parallel()
	const restrictions = `:A :sub [ :on :p; :some [ :of :X ] ], [ :on :p; :some [ :of :Y ] ] .`
	for _, c := range []struct {
		name, before, after   string
		quads, added, removed int64
	}{
		{"other labels and order", `_:a :p _:b . _:b :p _:a; :q 1 .`, `_:y :q 1; :p _:x . _:x :p _:y .`, 3, 0, 0},
		{"twins stay two", `:s :p [ :q 1 ], [ :q 1 ] .`, `:s :p _:b, _:a . _:a :q 1 . _:b :q 1 .`, 4, 0, 0},
		{"twin trees in another order", `_:a :p _:c . _:b :p _:d . _:c :q 1 . _:d :q 1 .`, `_:c :q 1 . _:d :q 1 . _:b :p _:d . _:a :p _:c .`, 4, 0, 0},
		{"a node added among others", restrictions, `:B :sub [ :on :q ] .` + restrictions, 10, 2, 0},
		{"an edit to one child", `[ :item [ :n 1 ], [ :n 2 ], [ :n 3 ] ] .`, `[ :item [ :n 1 ], [ :n 2 ], [ :n 4 ] ] .`, 6, 2, 2},
		{"a cell added to a list", `:s :p (1 2 3 4) .`, `:s :p (1 2 9 3 4) .`, 11, 3, 1},
		{"within a triple term", `:s :p <<( _:a :q 1 )>> . _:a :r 2 .`, `_:z :r 2 . :s :p <<( _:z :q 1 )>> .`, 2, 0, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			store := storetest.New(t, 2)
			storetest.Put(t, store, page, day(0), parse(t, c.before))
			receipt := storetest.Put(t, store, page, day(1), parse(t, c.after))
			revisions, err := store.Now().Revisions(t.Context(), page)
			if err != nil {
				t.Fatal(err)
			}
			if r := revisions[1]; r.Quads != c.quads || r.Added != c.added || r.Removed != c.removed || receipt.Versions[0].Changed != (c.added > 0) {
				t.Errorf("%d quads, +%d -%d, %+v", r.Quads, r.Added, r.Removed, receipt.Versions[0])
			}
		})
	}
}

func TestDocumentsAndMembersDoNotShareBlankNodes(t *testing.T) {
	t.Parallel()
	store, quads := storetest.New(t, 1), parse(t, `_:b0 :p 1 .`)
	storetest.Put(t, store, page+"2", day(0), quads)
	draft := store.NewDraft(t.Context(), page)
	for _, member := range []string{"a", "b", "a"} {
		if err := errors.Join(draft.Member(member), draft.Add(quads[0])); err != nil {
			t.Fatal(err)
		}
	}
	content, err := draft.Finish()
	if err == nil {
		_, err = store.Commit(t.Context(), []rdfstore.Version{{Document: page, Time: day(0), Content: content}})
	}
	nodes := 0
	if err = errors.Join(err, store.Now().Triples(t.Context(), nil, func(rdf.Quad) error { nodes++; return nil })); err != nil || nodes != 4 {
		t.Errorf("%d nodes: %v", nodes, err)
	}
}

func TestTermsLargerThanALogMessageSurviveACrash(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	store, err := rdfstore.Open(t.Context(), dir, rdfstore.Options{})
	if err != nil {
		t.Fatal(err)
	}
	storetest.Put(t, store, page, day(0), parse(t, `:s :p "`+strings.Repeat("long ", 700_000)+`", "01"^^<`+rdf.XSD+`integer>, 1.50 .`))
	want := storetest.Lines(t, store.Now())
	if _, err := rdfstore.Open(t.Context(), dir, rdfstore.Options{}); !errors.Is(err, rdfstore.ErrInUse) {
		t.Errorf("a second writer got %v", err)
	}
	store.Crash()
	if _, err := rdfstore.Open(t.Context(), dir, rdfstore.Options{ReadOnly: true}); !errors.Is(err, rdfstore.ErrNeedsRecovery) {
		t.Errorf("a reader got %v", err)
	}
	for _, opts := range []rdfstore.Options{{Shards: 1}, {ReadOnly: true}} {
		if store, err = rdfstore.Open(t.Context(), dir, opts); err != nil {
			t.Fatal(err)
		}
		if got := storetest.Lines(t, store.Now()); len(got) != 3 || !slices.Equal(got, want) {
			t.Errorf("%+v: got %.100q", opts, got)
		}
		if err := store.Close(); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := rdfstore.Open(t.Context(), dir, rdfstore.Options{Shards: 2}); err == nil {
		t.Error("the number of shards changed")
	}
}

func TestADigestRepeatsOnlyWhatTheDocumentSaid(t *testing.T) {
	t.Parallel()
	store := storetest.New(t, 1)
	storetest.Put(t, store, page, day(0), parse(t, `:s :p 1 .`))
	storetest.Put(t, store, page, day(1), nil)
	history, _ := store.Now().History(t.Context(), page)
	again := rdfstore.Version{Document: page, Time: day(2), Content: rdfstore.Content{Digest: history[0].Digest}}
	receipt, err := store.Commit(t.Context(), []rdfstore.Version{again})
	if err != nil || receipt.Versions[0] != (rdfstore.Outcome{Changed: true, Quads: 1}) || len(storetest.Lines(t, store.Now())) != 1 {
		t.Errorf("%+v, %v", receipt, err)
	}
	again.Document += "2"
	if _, err := store.Commit(t.Context(), []rdfstore.Version{again}); !errors.Is(err, rdfstore.ErrUnknownContent) {
		t.Errorf("another document got %v", err)
	}
}

func TestAReadingOutlastsCommitsToOtherPredicates(t *testing.T) {
	t.Parallel()
	store := storetest.New(t, 1)
	storetest.Put(t, store, page+"2", day(0), parse(t, `:t :age 1 .`))
	since := storetest.Put(t, store, page, day(0), parse(t, `:s :name "a" .`)).Epoch
	names := rdfstore.ReadSet{Predicates: []rdf.Term{rdf.IRI("http://a.test/name")}}
	storetest.Put(t, store, page+"2", day(1), parse(t, `:t :age 2 .`))
	storetest.Put(t, store, page, day(1), parse(t, `:s :name "a" .`))
	if !store.Unchanged(since, names) || store.Unchanged(since, rdfstore.ReadSet{AllPredicates: true}) {
		t.Error("another predicate or an unchanged refetch ended the reading, or nothing did")
	}
	storetest.Put(t, store, page, day(2), parse(t, `:s :age 3 .`))
	if store.Unchanged(since, names) || !store.Unchanged(since, rdfstore.ReadSet{AsOf: day(0)}) {
		t.Error("a superseded predicate went unnoticed, or later versions changed the past")
	}
}

func TestReadersSeeWholeVersionsWhileWritersRace(t *testing.T) {
	t.Parallel()
	store, err := rdfstore.Open(t.Context(), t.TempDir(), rdfstore.Cramped(3, 100, nil))
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	var group sync.WaitGroup
	for writer := range 4 {
		group.Go(func() {
			for version := range 25 {
				var quads []rdf.Quad
				for i := range 10 {
					quads = append(quads, rdf.Quad{Subject: iri("s", i), Predicate: iri("p", writer), Object: iri("v", version)})
				}
				storetest.Put(t, store, fmt.Sprint(page, writer), day(version), quads)
				counts := map[string]int{}
				err := store.Now().Triples(t.Context(), nil, func(q rdf.Quad) error {
					counts[string(q.Predicate)+string(q.Object)]++
					return nil
				})
				if err != nil || len(counts) > 4 || counts[string(iri("p", writer))+string(iri("v", version))] == 0 {
					t.Errorf("after version %d of writer %d: %v, %v", version, writer, counts, err)
				}
				for key, n := range counts {
					if n != 10 {
						t.Errorf("saw %d of the 10 triples of %s", n, key)
					}
				}
			}
		})
	}
	group.Wait()
}

func TestAStoreThatIsReadOnlyOrClosedRefusesEveryWrite(t *testing.T) {
	t.Parallel()
	trial := newTrial(t, 11, 2, nil)
	trial.open()
	trial.play(2)
	trial.must(trial.store.Close())
	readOnly, err := rdfstore.Open(t.Context(), trial.dir, rdfstore.Options{ReadOnly: true})
	trial.must(err)
	for want, store := range map[error]*rdfstore.Store{rdfstore.ErrClosed: trial.store, rdfstore.ErrReadOnly: readOnly} {
		content, err := store.NewDraft(t.Context(), page).Finish()
		trial.must(err)
		_, commitErr := store.Commit(t.Context(), []rdfstore.Version{{Document: page, Time: day(0), Content: content}})
		_, imageErr := store.Image(t.Context())
		_, awaitErr := store.Await(t.Context(), store.Now().Epoch())
		for i, err := range []error{commitErr, imageErr, awaitErr, store.Compact(t.Context()), store.Forget(t.Context(), []string{page}, nil)} {
			if !errors.Is(err, want) {
				t.Errorf("write %d: got %v, want %v", i, err, want)
			}
		}
		trial.must(errors.Join(store.Err(), store.Close()))
		trial.store = store
		trial.checkEveryMoment()
	}
}
