package crawl_test

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/destination"
	"github.com/lodestone/lodestone/internal/base/spool"
	"github.com/lodestone/lodestone/internal/crawler"
	"github.com/lodestone/lodestone/internal/testing/testenv"
	"github.com/lodestone/lodestone/internal/testing/testweb"
)

func TestVirtuosoIsCopiedPastItsRowCap(t *testing.T) {
	t.Parallel()
	address, transport := testenv.Virtuoso(t), &http.Transport{}
	defer transport.CloseIdleConnections()
	triples := "<urn:a> <urn:link> _:b .\n_:b <urn:value> \"joined\"@en .\n"
	for i := range 10_100 {
		triples += fmt.Sprintf("<urn:s%d> <urn:p> <urn:o%d> .\n", i/2, i%2)
	}
	body := spool.New(t.TempDir())
	defer body.Release()
	fmt.Fprint(body, triples)
	check(t, destination.Open("http://dba:dba@"+address+"/sparql-graph-crud-auth", transport).Send(t.Context(), "urn:g", body))

	a, proxy := newArchive(t), httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	proxy.Transport = transport
	a.handle("http://a.test/sparql?*", proxy.ServeHTTP)
	s := endpointSpec("http://a.test/sparql")
	s.PageSize = 10_050
	status := a.crawl(s)
	equal(t, "the state", fmt.Sprint(status.State, status.Reason), "done")
	a.hasExactly(strings.ReplaceAll(triples, " .\n", " <urn:g> .\n"))
}

func TestWorkersOnPostgresShareAHarvest(t *testing.T) {
	t.Parallel()
	db, err := catalog.DialPostgres(testenv.Postgres(t), catalog.PostgresOptions{})
	check(t, err)
	shared, err := catalog.OnPostgres(t.Context(), db)
	check(t, err)
	t.Cleanup(func() { check(t, shared.Close()) })
	a := newArchive(t)
	a.Catalog, a.jobs, a.clustered = shared, crawler.NewJobs(shared), true
	repository, catalogue := &testweb.Repository{Records: records(7), PageSize: 3}, &testweb.Catalogue{Records: records(5), PageSize: 3}
	a.handle("http://a.test/oai?*", repository.ServeHTTP)
	a.handle("http://b.test/csw?*", catalogue.ServeHTTP)
	s := oaiSpec()
	s.CSW = "http://b.test/csw"
	a.serve()
	a.serve()
	for _, want := range []string{"done 12 17", "done 2 14"} {
		id := a.submit(s)
		await(t, "the job ends", func() bool { return a.status(id).State.Ended() })
		status := a.status(id)
		a.audit(status)
		equal(t, "the state, the changes and the quads", fmt.Sprintf("%s %d %d%s", status.State, status.Changed, len(a.quads()), status.Reason), want)
		repository.Records[1] = testweb.Record{Deleted: true, Changed: time.Now().Add(time.Hour)}
		catalogue.Records[1].Deleted = true
	}
}
