package sparqltest

import (
	"bytes"
	"context"
	"errors"
	"io"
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

// failingWriter cancels a query once some of its result has been written.
type failingWriter struct {
	bytes.Buffer
	cancel func()
}

func (w *failingWriter) Write(p []byte) (int, error) {
	w.cancel()
	return w.Buffer.Write(p)
}

func TestAFailedResultNeverLooksWhole(t *testing.T) {
	t.Parallel()
	withData(t, chain(1000), func(f fixture) {
		for form, query := range map[sparql.Form]string{sparql.Select: "SELECT *", sparql.Construct: "CONSTRUCT { ?a :p ?c }"} {
			for _, format := range results.For(form) {
				ctx, cancel := context.WithCancel(f.Context())
				out := &failingWriter{cancel: cancel}
				result := must(Run(ctx, f.dataset, prologue+query+`{ ?a :rank ?b . ?c :rank ?d }`, "", f.options))(f)
				if err := results.Write(out, result, format); !errors.Is(err, context.Canceled) || !strings.HasSuffix(out.String(), "incomplete\n") {
					f.Errorf("%s: %v", format, err)
				}
				var err error
				switch {
				case format == results.JSON || format == results.XML:
					_, err = results.Read(out, format)
				case format.Suits(sparql.Select):
					continue
				default:
					_, err = rdftest.Parse(rdf.Syntax(format), out.Bytes(), rdf.ReadOptions{Strict: true})
				}
				if err == nil {
					f.Errorf("%s: the cut-off document parses", format)
				}
			}
		}
	})
}

func TestTextStaysTextInEveryFormat(t *testing.T) {
	t.Parallel()
	withData(t, `:a :v "=1+1", "-2", -2, "@x,\"y\"", "\u001B[2J\u202E", "<&>\r\n"@ar--rtl .`, func(f fixture) {
		const query = `SELECT ?v { :a :v ?v } ORDER BY ?v`
		for format, want := range map[results.Format]string{
			results.CSV:     "v\r\n-2\r\n\x1b[2J\u202e\r\n-2\r\n\"<&>\r\n\"\r\n=1+1\r\n\"@x,\"\"y\"\"\"\r\n",
			results.SafeCSV: "v\r\n-2\r\n\x1b[2J\u202e\r\n'-2\r\n\"<&>\r\n\"\r\n'=1+1\r\n\"'@x,\"\"y\"\"\"\r\n",
			results.Table: `v
-----------------
-2
"\u001B[2J\u202E"
"-2"
"<&>\r\n"@ar--rtl
"=1+1"
"@x,\"y\""
(6 rows)
`} {
			if got, err := f.write(query, format); got != want {
				f.Errorf("%s: got %q, %v", format, got, err)
			}
		}
		if text, err := f.write(query, results.XML); err == nil || text != "" {
			f.Errorf("XML took an escape character: %q", text)
		}
		for format, query := range map[results.Format]string{results.JSON: query, results.XML: query + " OFFSET 2"} {
			var got []string
			for _, row := range must(results.Read(strings.NewReader(must(f.write(query, format))(f)), format))(f).Rows {
				got = append(got, NewRow([]string{"v"}, row).String())
			}
			if want := must(Lines(f.run(query)))(f); !slices.Equal(got, want) {
				f.Errorf("%s: got %q, want %q", format, got, want)
			}
		}
	})
}

func TestWritingAllocatesNothingForEachTerm(t *testing.T) {
	store := storetest.New(t, 1)
	storetest.Put(t, store, "x:document", time.Now(), must(rdftest.Parse(rdf.TriG, []byte(prologue+chain(5000)), rdf.ReadOptions{}))(t))
	f := fixture{T: t, dataset: store.Now()}
	for _, format := range []results.Format{results.JSON, results.XML, results.CSV, results.SafeCSV, results.TSV} {
		allocations := testing.AllocsPerRun(1, func() {
			if err := results.Write(io.Discard, f.run(`SELECT * { ?s ?p ?o }`), format); err != nil {
				t.Fatal(err)
			}
		})
		if allocations > 1000 {
			t.Errorf("%s: %v allocations for 60,000 terms", format, allocations)
		}
	}
}
