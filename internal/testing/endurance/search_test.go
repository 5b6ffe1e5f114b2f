//go:build linux

package endurance_test

import (
	"flag"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

var searched = flag.String("searched", "", "the `file` of triples, with texts that have languages, for BenchmarkSearch")

// BenchmarkSearch loads a file, indexes it, and searches for words from a sample of its own texts. Over HTTP, it
// compares the best ten for a rare word with a subject lookup, and the slowest of all searches with a CONTAINS scan.
func BenchmarkSearch(b *testing.B) {
	if *searched == "" {
		b.Skip("this benchmark needs a file, given with -searched")
	}
	data := b.TempDir()
	cost := func(args ...string) float64 {
		p := confines{}.start(b, nil, append(args, "--data", data)...)
		<-p.ended
		p.succeeds(b)
		return p.cpuTime().Seconds()
	}
	load := cost("load", *searched)
	store := folderSize(data)
	b.ReportMetric(cost("search", "anything")/load, "index/load-cpu")
	b.ReportMetric(float64(folderSize(data)-store)/float64(store), "index/store")

	s := confines{}.serve(b, "--data", data, "--cache-size", "0")
	median := func(method, path, body string) float64 {
		var seconds []float64
		for range 5 {
			start := time.Now()
			s.must(b, method, path, body)
			seconds = append(seconds, time.Since(start).Seconds())
		}
		return middle(seconds)
	}
	sample := s.must(b, "GET", "/sparql?format=tsv&query="+url.QueryEscape(`SELECT ?s ?o { ?s ?p ?o FILTER(LANG(?o) != "") } ORDER BY RAND() LIMIT 40`), "")
	var lookups, rare, others []float64
	for _, found := range regexp.MustCompile(`(<[^>]*>)\t"(.*)"@`).FindAllStringSubmatch(sample, -1) {
		lookups = append(lookups, median("POST", "/sparql", "SELECT * { "+found[1]+" ?p ?o }"))
		words := regexp.MustCompile(`\pL{2,}`).FindAllString(strings.ToLower(found[2]), 8)
		searches := slices.Clone(words)
		if len(words) > 1 {
			searches = append(searches, words[0]+" "+words[1], words[0]+" OR "+words[1], `"`+words[0]+" "+words[1]+`"`, string([]rune(words[0])[:2])+"*")
		}
		for _, text := range searches {
			path := "/api/search?q=" + url.QueryEscape(text)
			const few = 20
			if slices.Contains(words, text) && strings.Count(s.must(b, "GET", path+"&limit=21", ""), "\n") <= few {
				rare = append(rare, median("GET", path, ""))
			} else {
				others = append(others, median("GET", path, ""))
			}
		}
	}
	if len(rare) == 0 || len(others) == 0 {
		b.Fatalf("the sample gave %d rare words and %d other searches", len(rare), len(others))
	}
	scan := median("POST", "/sparql", `SELECT ?s { ?s ?p ?o FILTER(isLiteral(?o) && CONTAINS(LCASE(STR(?o)), "no such words")) }`)
	b.ReportMetric(1000*middle(rare), "rare-ms")
	b.ReportMetric(middle(rare)/middle(lookups), "rare/lookup")
	b.ReportMetric(1000*middle(others), "other-ms")
	b.ReportMetric(1000*slices.Max(others), "slowest-ms")
	b.ReportMetric(scan/slices.Max(others), "scan/slowest")
}

func middle(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
