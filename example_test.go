package lodestone_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"time"

	"github.com/lodestone/lodestone"
	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/sparql/results"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "archive")
	check(err)
	defer os.RemoveAll(dir)

	archive, err := lodestone.Open(ctx, dir)
	check(err)
	defer archive.Close()

	added, err := archive.Add(ctx, lodestone.Document{
		Name: "http://atlas.test/kettle",
		Body: strings.NewReader(`<#it> <http://schema.org/name> "Old Kettle" ; <http://schema.org/elevation> 1380 .`),
	})
	check(err)
	fmt.Println(added.Quads, "quads")

	result, err := archive.Query(ctx, `SELECT ?place ?name { ?place schema:name ?name }`)
	check(err)
	for row, err := range result.Rows() {
		check(err)
		fmt.Printf("%s is called %s\n", row[0], row[1].Value())
	}
	// Output:
	// 2 quads
	// <http://atlas.test/kettle#it> is called Old Kettle
}

func ExampleArchive_QueryAsOf() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "archive")
	check(err)
	defer os.RemoveAll(dir)
	archive, err := lodestone.Open(ctx, dir)
	check(err)
	defer archive.Close()

	// Versions take their place by event time, in whatever order they are added.
	for year, level := range map[int]string{2024: "green", 2025: "orange", 2026: "red"} {
		_, err := archive.Add(ctx, lodestone.Document{
			Name: "http://observatory.test/alerts",
			Time: time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC),
			Body: strings.NewReader(`<#kettle> <#level> "` + level + `" .`),
		})
		check(err)
	}

	result, err := archive.QueryAsOf(ctx, `SELECT ?level { ?s ?p ?level }`, time.Date(2025, 7, 1, 0, 0, 0, 0, time.UTC))
	check(err)
	check(results.Write(os.Stdout, result, results.TSV))
	// Output:
	// ?level
	// "orange"
}

func ExampleArchive_Crawl() {
	// A web of two documents, behind a proxy on loopback.
	pages := map[string]string{
		"http://atlas.test/index":  `<> <http://schema.org/hasPart> <kettle>, <lost> .`,
		"http://atlas.test/kettle": `<#it> <http://schema.org/name> "Old Kettle" .`,
	}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if page, ok := pages[r.URL.String()]; ok {
			fmt.Fprint(w, page)
		} else {
			http.NotFound(w, r)
		}
	}))
	defer web.Close()

	ctx := context.Background()
	dir, err := os.MkdirTemp("", "archive")
	check(err)
	defer os.RemoveAll(dir)
	archive, err := lodestone.Open(ctx, dir)
	check(err)
	defer archive.Close()

	spec := crawl.DefaultSpec()
	spec.Seeds, spec.Delay = []string{"http://atlas.test/index"}, 0
	status, err := archive.Crawl(ctx, spec, crawl.Options{Proxy: web.URL})
	check(err)
	fmt.Println(status.State, "with", status.Documents, "documents")

	for entry, err := range archive.Jobs().Log(ctx, status.ID, crawl.LogFilter{Outcomes: []crawl.Outcome{"gone"}}) {
		check(err)
		fmt.Println(entry.URL, "gave", entry.Status)
	}
	result, err := archive.Query(ctx, `SELECT ?name { ?place schema:name ?name }`)
	check(err)
	check(results.Write(os.Stdout, result, results.TSV))
	// Output:
	// done with 2 documents
	// http://atlas.test/lost gave 404
	// ?name
	// "Old Kettle"
}
