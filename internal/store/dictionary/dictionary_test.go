package dictionary_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/base/vfs"
	"github.com/lodestone/lodestone/internal/store/blockfile"
	"github.com/lodestone/lodestone/internal/store/dictionary"
	"github.com/lodestone/lodestone/rdf"
)

func TestTermsKeepTheirIDsThroughFlushesAndMerges(t *testing.T) {
	dir, r := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	place := func() blockfile.Place {
		return blockfile.Place{FS: vfs.Disk(), Name: filepath.Join(dir, fmt.Sprint(r.Int()))}
	}
	d := dictionary.New(nil)
	ids := map[string]index.ID{}
	check := func() {
		t.Helper()
		for term, id := range ids {
			if got, ok := d.AppendTerm(nil, id); !ok || string(got) != term || d.Lookup(rdf.Term(term)) != id {
				t.Fatalf("%.80q has id %x, which gives %.80q", term, id, got)
			}
		}
	}
	for _, size := range []int{1, 17, 60000, 3, 500} {
		before := d
		for range size {
			n := r.IntN(1 << 20)
			term := [...]rdf.Term{
				rdf.IRI(fmt.Sprint("http://a.test/", n)),
				rdf.String(strings.Repeat(fmt.Sprint(n, "é\x00"), n%60)),
				rdf.Typed(fmt.Sprintf("%06d", n), rdf.XSD+"integer"),
			}[n%3]
			id := d.Add(term)
			if known, ok := ids[string(term)]; ok && known != id {
				t.Fatalf("%s had id %x and got %x", term, known, id)
			}
			ids[string(term)] = id
		}
		late := rdf.Blank(fmt.Sprint("late", size))
		ids[string(late)] = d.Add(late)
		if before.Lookup(late) != index.None {
			t.Error("a view saw a later term")
		}
		check()
		if err := d.Flush(place()); err != nil {
			t.Fatal(err)
		}
	}
	for _, from := range []int{3, 0} {
		merged, err := dictionary.Merge(t.Context(), place(), d.Files()[from:])
		if err != nil {
			t.Fatal(err)
		}
		d.Replace(merged)
		check()
	}
	if len(d.Files()) != 1 || d.Lookup(rdf.IRI("http://a.test/absent")) != index.None {
		t.Errorf("%d files, or an absent term was found", len(d.Files()))
	}
}
