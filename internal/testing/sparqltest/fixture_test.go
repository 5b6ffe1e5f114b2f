package sparqltest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/testing/rdftest"
	"github.com/lodestone/lodestone/internal/testing/storetest"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
	"github.com/lodestone/lodestone/sparql/results"
)

const prologue = "PREFIX : <x:> PREFIX xsd: <" + rdf.XSD + ">\n"

// A fixture is some data in a store.
type fixture struct {
	*testing.T
	dataset sparql.Dataset
	options sparql.Options
}

// withData runs a test on one shard and on three. The data is TriG.
func withData(t *testing.T, data string, test func(fixture)) {
	quads := must(rdftest.Parse(rdf.TriG, []byte(prologue+data), rdf.ReadOptions{Strict: true}))(t)
	for _, shards := range []int{1, 3} {
		t.Run(fmt.Sprint(shards, " shards"), func(t *testing.T) {
			store := storetest.New(t, shards)
			storetest.Put(t, store, "x:document", time.Now(), quads)
			test(fixture{T: t, dataset: store.Now()})
		})
	}
}

func (f fixture) run(query string) *sparql.Result {
	f.Helper()
	return must(Run(f.Context(), f.dataset, prologue+query, "", f.options))(f)
}

func (f fixture) write(query string, format results.Format) (string, error) {
	var out strings.Builder
	result, err := Run(f.Context(), f.dataset, prologue+query, "", f.options)
	if err == nil {
		err = results.Write(&out, result, format)
	}
	return out.String(), err
}

// expect checks a SELECT's rows, in order, as TSV with spaces for tabs and "xsd:" for the namespace.
func (f fixture) expect(query string, want ...string) {
	f.Helper()
	text, err := f.write(query, results.TSV)
	text = regexp.MustCompile("<"+rdf.XSD+`(\w+)>`).ReplaceAllString(strings.ReplaceAll(text, "\t", " "), "xsd:$1")
	if got := strings.Split(strings.TrimSuffix(text, "\n"), "\n")[1:]; err != nil || !slices.Equal(got, want) {
		f.Errorf("%s\n got %q, %v\nwant %q", query, got, err, want)
	}
}

func chain(n int) string {
	var data strings.Builder
	for i := range n {
		fmt.Fprintf(&data, ":n%d :next :n%d ; :rank %d ; :class :c%d ; :name \"name %05d\" .\n", i, i+1, i, i%7, i)
	}
	return data.String()
}
