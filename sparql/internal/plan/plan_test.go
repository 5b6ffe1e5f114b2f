package plan_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/testing/rdftest"
	"github.com/lodestone/lodestone/internal/testing/sparqltest"
	"github.com/lodestone/lodestone/internal/testing/storetest"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
)

var update = flag.Bool("update", false, "rewrite the steps in testdata")

const (
	prologue  = "PREFIX : <x:>\n"
	separator = "\n----\n"
)

// TestPlans runs the files in testdata. Each is a series of blocks with blank lines between them:
//
//	# A comment.
//	load 100 on 3 shards
//	:n{i} :next :n{i+1} ; :class :c{i%7} .
//
//	SELECT * { ?a :next ?b }
//	----
//	in shards: ?a <x:next> ?b
//
// A load starts a new store, with its TriG written out for each i below the number.
// A query is followed by its steps, as --explain lists them.
func TestPlans(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatal("no files of plans", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			var dataset sparql.Dataset
			blocks := strings.Split(strings.TrimSpace(strings.ReplaceAll(string(text), "\r\n", "\n")), "\n\n")
			for i, block := range blocks {
				if m := loadBlock.FindStringSubmatch(block); m != nil {
					dataset = load(t, number(m[1]), number(m[2]), m[3])
					continue
				}
				query, want, _ := strings.Cut(block, separator)
				got := steps(t, dataset, query)
				if got != want && !*update {
					t.Errorf("%s\ngot:\n%s\nwant:\n%s", query, got, want)
				}
				blocks[i] = query + separator + got
			}
			if *update {
				if err := os.WriteFile(file, []byte(strings.Join(blocks, "\n\n")+"\n"), 0o644); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}

var (
	loadBlock   = regexp.MustCompile(`(?ms)^load (\d+) on (\d+) shards?\n(.*)`)
	placeholder = regexp.MustCompile(`\{i([+%]\d+)?\}`)
	rowCounts   = regexp.MustCompile(`(?m)^.{25}`)
)

func number(digits string) int {
	n, _ := strconv.Atoi(digits) // the patterns allow only digits, or nothing
	return n
}

func load(t *testing.T, times, shards int, template string) sparql.Dataset {
	data := []byte(prologue)
	for i := range times {
		data = fmt.Appendln(data, placeholder.ReplaceAllStringFunc(template, func(found string) string {
			operation := strings.Trim(found, "{i}")
			if modulus, ok := strings.CutPrefix(operation, "%"); ok {
				return strconv.Itoa(i % number(modulus))
			}
			return strconv.Itoa(i + number(operation))
		}))
	}
	quads, err := rdftest.Parse(rdf.TriG, data, rdf.ReadOptions{Strict: true})
	if err != nil {
		t.Fatal(err)
	}
	store := storetest.New(t, shards)
	storetest.Put(t, store, "x:document", time.Unix(1e9, 0), quads)
	return store.Now()
}

// steps returns a query's plan without its heading and its columns of row counts.
func steps(t *testing.T, dataset sparql.Dataset, query string) string {
	result, err := sparqltest.Run(t.Context(), dataset, prologue+query, "", sparql.Options{})
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	_, plan, _ := strings.Cut(result.Explain(), "\n")
	return strings.TrimSpace(rowCounts.ReplaceAllString(plan, ""))
}
