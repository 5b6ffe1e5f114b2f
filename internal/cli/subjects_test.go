package cli_test

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/changes"
	"github.com/lodestone/lodestone/internal/testing/rdftest"
	"github.com/lodestone/lodestone/internal/testing/storetest"
	"github.com/lodestone/lodestone/internal/testing/testenv"
	"github.com/lodestone/lodestone/rdf"
)

// classRestriction finds a restriction that belongs to one named class alone, and returns the class and the place of its owl:onProperty.
func classRestriction(quads []rdf.Quad) (class rdf.Term, at int) {
	parents := make(map[string][]rdf.Quad)
	for _, q := range quads {
		parents[string(q.Object)] = append(parents[string(q.Object)], q)
	}
	for i, q := range quads {
		above := parents[string(q.Subject)]
		if q.Predicate.Is("http://www.w3.org/2002/07/owl#onProperty") && q.Object.Kind() == rdf.KindIRI && len(above) == 1 && above[0].Subject.Kind() == rdf.KindIRI {
			class, at = above[0].Subject, i
		}
	}
	return class, at
}

func TestAChangedAxiomNamesJustItsClass(t *testing.T) {
	t.Parallel()
	const enough = 30
	store, tried := storetest.New(t, 2), 0
	for _, file := range testenv.Corpus(t) {
		content, err := os.ReadFile(file.Path)
		if err != nil || tried == enough || file.Quads > 5000 || !bytes.Contains(content, []byte("onProperty")) {
			continue
		}
		quads, err := rdftest.Parse(rdf.Syntax(file.Format), content, rdf.ReadOptions{Base: file.Base})
		class, at := classRestriction(quads)
		if err != nil || class == nil {
			continue
		}
		tried++
		c := changes.Comparison{Document: "x:" + file.Name, Memory: 1 << 30}
		storetest.Put(t, store, c.Document, time.Unix(1, 0), quads)
		c.Before = store.Now()
		quads[at].Object = rdf.IRI("http://a.test/another")
		slices.Reverse(quads)
		storetest.Put(t, store, c.Document, time.Unix(2, 0), quads)
		c.After = store.Now()
		var lines bytes.Buffer
		var only api.SubjectChange
		if err = c.WriteJSON(t.Context(), &lines); err == nil {
			err = json.Unmarshal(lines.Bytes(), &only)
		}
		if err != nil || !class.Is(only.Subject) || only.Change != "changed" || len(only.Properties) != 1 {
			t.Errorf("%s: %s was changed, and the diff is %.1000s: %v", file.Name, class, &lines, err)
		}
	}
	if tried < enough {
		t.Error("too few ontologies were tried")
	}
}
