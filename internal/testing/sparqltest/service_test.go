package sparqltest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lodestone/lodestone/internal/archive/destination"
	"github.com/lodestone/lodestone/internal/base/spool"
	"github.com/lodestone/lodestone/internal/testing/testenv"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
	"github.com/lodestone/lodestone/sparql/results"
)

func TestServiceFollowsWaitsAndRefusesPartialAnswers(t *testing.T) {
	t.Parallel()
	withData(t, `:a :p "x" .`, func(f fixture) {
		var asked atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch path := r.URL.Path; {
			case path == "/moved":
				http.Redirect(w, r, "/sparql", http.StatusMovedPermanently)
				return
			case path == "/busy" && asked.Add(1) < 3, path == "/closed":
				w.Header().Set("Retry-After", map[string]string{"/busy": "0", "/closed": "3600"}[path])
				w.WriteHeader(http.StatusTooManyRequests)
				return
			case path == "/late":
				w.Header().Set("X-SQL-State", "S1TAT")
			case path == "/capped" && strings.Contains(r.FormValue("query"), "OFFSET"):
				w.WriteHeader(http.StatusInternalServerError)
				return
			case path == "/capped":
				w.Header().Set("X-SPARQL-MaxRows", "1")
			}
			_, _ = io.WriteString(w, must(f.write(r.FormValue("query"), results.JSON))(f))
		}))
		defer server.Close()
		client := f
		client.options = sparql.Options{Client: server.Client()}
		for _, path := range []string{"/sparql", "/moved", "/busy", "/closed", "/late", "/capped"} {
			client.options.Services = append(client.options.Services, server.URL+path)
		}
		query := func(path string) string {
			return `SELECT ?s { :a :p ?o SERVICE <` + server.URL + path + `> { ?s :p ?o } }`
		}
		client.expect(query("/moved"), "<x:a>")
		client.expect(query("/busy"), "<x:a>")
		for path, want := range map[string]string{"/closed": "a wait of 1h", "/late": "S1TAT", "/capped": "cut its answer short"} {
			if _, err := client.write(query(path), results.JSON); err == nil || !strings.Contains(err.Error(), want) {
				f.Errorf("%s: %v", path, err)
			}
		}
	})
}

func TestServiceAgainstVirtuoso(t *testing.T) {
	t.Parallel()
	const rows = 25_000
	address, transport := testenv.Virtuoso(t), &http.Transport{}
	defer transport.CloseIdleConnections()
	spelled := []string{
		`"a"`, `"b"^^<` + rdf.XSD + `string>`, `"c"@en-gb`, `"é"`, "<x:o>", typed("02", "integer"), typed("7", "int"), typed("1.50", "decimal"), typed("2.5e0", "double"),
		typed("0.1", "float"), typed("true", "boolean"), typed("2020-01-01", "date"), typed("2020-01-02T10:00:00.500Z", "dateTime"),
	}
	var literals strings.Builder
	for i, literal := range spelled {
		fmt.Fprintf(&literals, "<x:s%d> <x:p> %s .\n", i, literal)
	}
	body := spool.New(t.TempDir())
	defer body.Release()
	fmt.Fprint(body, literals.String())
	for i := range rows {
		fmt.Fprintf(body, "<x:n%d> <x:rank> \"%d\"^^<%sinteger> .\n", i, i%1000, rdf.XSD)
	}
	if err := destination.Open("http://dba:dba@"+address+"/sparql-graph-crud-auth", transport).Send(t.Context(), "http://a.test/", body); err != nil {
		t.Fatal(err)
	}
	endpoint := "http://" + address + "/sparql"
	withData(t, literals.String(), func(f fixture) {
		f.options = sparql.Options{Client: &http.Client{Transport: transport}, Services: []string{endpoint}}
		service := "SERVICE <" + endpoint + "> "
		f.expect(`SELECT (COUNT(*) AS ?n) (COUNT(DISTINCT ?s) AS ?d) (SUM(?r) AS ?sum) { `+service+`{ ?s :rank ?r } }`, "25000 25000 12487500")
		f.expect(`SELECT (COUNT(*) AS ?n) { VALUES ?p { :rank } `+service+`{ ?s ?p ?r } }`, "25000")
		f.expect(`SELECT (COUNT(*) AS ?n) { ?s :p ?o `+service+`{ ?t :p ?o } FILTER(?s = ?t) }`, fmt.Sprint(len(spelled)))
	})
}
