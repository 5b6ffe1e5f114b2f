package sparqltest

import (
	"fmt"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/testing/storetest"
	"github.com/lodestone/lodestone/rdfstore"
)

// There are enough documents for a scan to work out all that a moment hides, and for the next to reuse that.
func TestScansOfThePastSeeEachDocumentAsItWas(t *testing.T) {
	t.Parallel()
	const documents = 300
	store := storetest.New(t, 1)
	var epochs []rdfstore.Epoch
	for round := 1; round <= 3; round++ {
		var versions []rdfstore.Version
		for i := 0; i < documents; i += round {
			name := fmt.Sprint("x:d", i)
			draft := store.NewDraft(t.Context(), name)
			for _, q := range storetest.Parse(t, fmt.Sprintf("<%s> <x:round> %s .\n", name, typed(fmt.Sprint(round), "integer"))) {
				if err := draft.Add(q); err != nil {
					t.Fatal(err)
				}
			}
			versions = append(versions, rdfstore.Version{Document: name, Time: time.Unix(int64(10*round), 0), Content: must(draft.Finish())(t)})
		}
		must(store.Commit(t.Context(), versions))(t)
		epochs = append(epochs, store.Now().Epoch())
	}
	const total = `SELECT (COUNT(*) AS ?n) (SUM(?r) AS ?sum) { ?s :round ?r }`
	for range 2 {
		for range 2 {
			for i, want := range []string{"300 300", "300 450", "300 600"} {
				fixture{T: t, dataset: must(store.At(time.Unix(int64(10*i+15), 0), rdfstore.Epoch{}))(t)}.expect(total, want)
				fixture{T: t, dataset: must(store.At(time.Time{}, epochs[i]))(t)}.expect(total, want)
			}
			fixture{T: t, dataset: must(store.At(time.Unix(5, 0), rdfstore.Epoch{}))(t)}.expect(total, "0 0")
		}
		if err := store.Compact(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
}
