package sparqltest

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/base/rdfio"
	"github.com/lodestone/lodestone/internal/testing/storetest"
	"github.com/lodestone/lodestone/internal/testing/testenv"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
	"github.com/lodestone/lodestone/sparql"
	"github.com/lodestone/lodestone/sparql/results"
)

// BenchmarkQueries parses, plans and runs each of the shared benchmark's queries,
// writing its result as TSV. docs/sparql.md lists the variables that steer it.
func BenchmarkQueries(b *testing.B) {
	data := os.Getenv("LODESTONE_BENCH_DATA")
	if data == "" {
		b.Skip("set LODESTONE_BENCH_DATA to a file of N-Triples or N-Quads")
	}
	snapshot := benchmarkStore(b, data).Now()
	queries := os.Getenv("LODESTONE_BENCH_QUERIES")
	if queries == "" {
		queries = testenv.Shared(b, "bench/queries")
	}
	for _, file := range must(filepath.Glob(filepath.Join(queries, "*.rq")))(b) {
		name, text := strings.TrimSuffix(filepath.Base(file), ".rq"), string(must(os.ReadFile(file))(b))
		answer := func(b *testing.B, w io.Writer) *sparql.Result {
			result := must(Run(b.Context(), snapshot, text, "", sparql.Options{}))(b)
			if err := results.Write(w, result, results.TSV); err != nil {
				b.Fatal(err)
			}
			return result
		}
		b.Run(name, func(b *testing.B) {
			if dir := os.Getenv("LODESTONE_BENCH_ANSWERS"); dir != "" {
				out := must(os.Create(filepath.Join(dir, name+".tsv")))(b)
				defer out.Close()
				if err := os.WriteFile(filepath.Join(dir, name+".plan"), []byte(answer(b, out).Explain()), 0o644); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportAllocs()
			before := cpuTime(b)
			for b.Loop() {
				answer(b, io.Discard)
			}
			b.ReportMetric((cpuTime(b)-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
		})
	}
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// benchmarkStore opens the store, and loads the data if it is empty.
func benchmarkStore(b *testing.B, data string) *rdfstore.Store {
	shards, _ := strconv.Atoi(os.Getenv("LODESTONE_BENCH_SHARDS"))
	var store *rdfstore.Store
	if os.Getenv("LODESTONE_BENCH_REMOTE") != "" {
		store = storetest.NewRemote(b, max(1, shards))
	} else {
		store = must(rdfstore.Open(b.Context(), cmp.Or(os.Getenv("LODESTONE_BENCH_STORE"), b.TempDir()), rdfstore.Options{Shards: shards}))(b)
		b.Cleanup(func() { _ = store.Close() })
	}
	if must(store.Now().Stats(b.Context()))(b).Documents > 0 {
		return store
	}
	const document = "http://bench.test/data"
	file, draft := must(os.Open(data))(b), store.NewDraft(b.Context(), document)
	defer file.Close()
	if err := rdfio.Read(rdf.NQuads, file, rdf.ReadOptions{Strict: true}, draft.Add); err != nil {
		b.Fatal(err)
	}
	must(store.Commit(b.Context(), []rdfstore.Version{{Document: document, Time: time.Now(), Content: must(draft.Finish())(b)}}))(b)
	if err := store.Compact(b.Context()); err != nil {
		b.Fatal(err)
	}
	return store
}
