package dataset_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/cli/bench/dataset"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/ntriples"
)

// lines returns a document's statements, which must be strictly valid, distinct and rightly counted.
func lines(t *testing.T, source dataset.Source, n int64) []string {
	t.Helper()
	var text strings.Builder
	quads, err := source.Write(&text, n)
	if err != nil {
		t.Fatal(err)
	}
	var found []string
	if err := ntriples.Read(strings.NewReader(text.String()), rdf.ReadOptions{Strict: true}, func(q rdf.Quad) error {
		found = append(found, strings.TrimSpace(q.String()))
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	slices.Sort(found)
	if found = slices.Compact(found); int64(len(found)) != quads {
		t.Fatalf("%d distinct statements, but %d were counted", len(found), quads)
	}
	return found
}

func world() dataset.World {
	return dataset.World{Seed: 1, Domain: "web.test", Hosts: 4, Entities: 2000, PerDocument: 2000, Change: 0.1}
}

func TestWorldIsSeeded(t *testing.T) {
	w := world()
	first := lines(t, w, 0)
	if mean := float64(len(first)) / 2000; mean < dataset.EntityQuads-0.5 || mean > dataset.EntityQuads+0.5 {
		t.Errorf("an entity has %.2f statements", mean)
	}
	if !slices.Equal(first, lines(t, w, 0)) {
		t.Error("one seed gave two worlds")
	}
	if w.Seed++; slices.Equal(first, lines(t, w, 0)) {
		t.Error("two seeds gave one world")
	}
}

func TestVersionsEditTheirShare(t *testing.T) {
	before, after := world(), world()
	before.PerDocument, before.Version, after.PerDocument, after.Version = 1, 6, 1, 7
	edited := 0
	for n := range before.Entities {
		if !slices.Equal(lines(t, before, n), lines(t, after, n)) {
			edited++
		}
	}
	if edited < 160 || edited > 240 {
		t.Errorf("%d of 2,000 entities were edited, want a tenth", edited)
	}
}

func TestCopies(t *testing.T) {
	dir := t.TempDir()
	var files []dataset.File
	for name, content := range map[string]string{
		"notes.txt": "Not RDF at all.",
		"a.trig": `@prefix : <x:> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
			:s :p "a \"b\""@en, "c\\", 7, true, "2001-02-03"^^xsd:date, "9"^^xsd:byte, :o, :s . :g { :s :p 7 }`,
	} {
		files = append(files, dataset.File{Path: filepath.Join(dir, name), Document: "file:///" + name})
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for subject, newSubjects := range map[string]bool{"<x:s>": false, "<x:s000012>": true} {
		var notes string
		note := func(format string, args ...any) { notes += fmt.Sprintf(format, args...) }
		copies, err := dataset.ReadCopies(t.Context(), files, dataset.CopyOptions{NewSubjects: newSubjects, Note: note})
		if err != nil {
			t.Fatal(err)
		}
		var want []string
		for _, object := range []string{
			`"a \"b\"000012"@en`, `"c\\000012"`, `"7000012"^^<` + rdf.XSD + `integer>`, `"true"^^<` + rdf.XSD + `boolean>`,
			`"2001-02-03"^^<` + rdf.XSD + `date>`, `"9"^^<` + rdf.XSD + `byte>`, "<x:o>", subject,
		} {
			want = append(want, subject+" <x:p> "+object+" .")
		}
		slices.Sort(want)
		if got := lines(t, copies, 12); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		if copies.Name(11) == copies.Name(12) || !strings.Contains(notes, "notes.txt: skipped") {
			t.Errorf("name %s, notes %q", copies.Name(12), notes)
		}
	}
}

func BenchmarkWorld(b *testing.B) {
	w := world()
	w.Entities = 1e7
	var quads int64
	for n := int64(0); b.Loop(); n++ {
		more, _ := w.Write(io.Discard, n)
		quads += more
	}
	b.ReportMetric(float64(quads)/b.Elapsed().Seconds(), "quads/s")
}
