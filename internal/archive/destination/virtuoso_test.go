package destination_test

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/archive/destination"
	"github.com/lodestone/lodestone/internal/base/spool"
	"github.com/lodestone/lodestone/internal/testing/testenv"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestVirtuoso(t *testing.T) {
	address, transport := testenv.Virtuoso(t), &http.Transport{}
	defer transport.CloseIdleConnections()
	const document = "http://a.test/d?x=1&y=%20"
	send := func(user, triples string) error {
		var body *spool.Buffer
		if triples != "" {
			body = spool.New(t.TempDir())
			defer body.Release()
			_, _ = io.WriteString(body, triples)
		}
		return destination.Open("http://"+user+"@"+address+"/sparql-graph-crud-auth", transport).Send(t.Context(), document, body)
	}
	expect := func(want string) {
		t.Helper()
		query := url.Values{"format": {"text/csv"}, "query": {"SELECT ?o { GRAPH <" + document + "> { ?s ?p ?o } } ORDER BY ?o"}}
		reply, err := (&http.Client{Transport: transport}).PostForm("http://"+address+"/sparql", query)
		check(t, err)
		defer reply.Body.Close()
		rows, err := io.ReadAll(reply.Body)
		if got := strings.Join(strings.Fields(string(rows)), " "); err != nil || got != want {
			t.Errorf("the graph has %s, want %s (%v)", got, want, err)
		}
	}
	check(t, send("dba:dba", "<x:s> <x:p> \"é\" .\n_:b <x:p> \"a\" .\n"))
	expect(`"o" "a" "é"`)
	check(t, send("dba:dba", strings.Repeat("<x:s> <x:p> \"later\" .\n", 2000)))
	expect(`"o" "later"`)
	if err := send("dba:wrong", ""); err == nil || !strings.Contains(err.Error(), "401") {
		t.Errorf("with a wrong password: %v", err)
	}
	check(t, send("dba:dba", ""))
	expect(`"o"`)
	check(t, send("dba:dba", ""))
}
