package rdfstore_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
)

func difference(from, to map[string]rdf.Quad) (lines []string, added, removed int64) {
	for line := range to {
		if from[line].Subject == nil {
			lines, added = append(lines, "true "+line), added+1
		}
	}
	for line := range from {
		if to[line].Subject == nil {
			lines, removed = append(lines, "false "+line), removed+1
		}
	}
	slices.Sort(lines)
	return lines, added, removed
}

// checkHistory compares diffs, revisions and the intervals of facts with the model.
func (t *trial) checkHistory(commits int) {
	document := string(iri("d", t.r.IntN(4)).Value())
	t.checkDiff(document, commits)
	t.checkRevisions(document, commits)
	t.checkFacts(commits)
}

func (t *trial) checkDiff(document string, commits int) {
	a, b := t.r.IntN(days), t.r.IntN(days)
	for _, document := range []string{document, ""} {
		want, _, _ := difference(t.shown(a, commits)[document].quads, t.shown(b, forever)[document].quads)
		if document == "" {
			want, _, _ = difference(t.quads(a, commits), t.quads(b, forever))
		}
		var got []string
		from := t.snapshot(a, commits)
		t.must(t.snapshot(b, forever).Diff(t.Context(), from, document, func(q rdf.Quad, added bool) error {
			got = append(got, fmt.Sprint(added, " ", q))
			return nil
		}))
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Fatalf("diff of %q from day %d to %d:\n got %q\nwant %q", document, a, b, got, want)
		}
	}
}

func (t *trial) checkRevisions(document string, commits int) {
	want := slices.DeleteFunc(slices.Clone(t.versions), func(v modelVersion) bool { return v.document != document || v.commit >= commits })
	slices.SortFunc(want, func(a, b modelVersion) int { return cmp.Or(a.day-b.day, cmp.Compare(a.capture, b.capture)) })
	got, err := t.snapshot(forever, commits).Revisions(t.Context(), document)
	t.must(err)
	if len(got) != len(want) {
		t.Fatalf("%s has %d revisions, want %d", document, len(got), len(want))
	}
	var before map[string]rdf.Quad
	for i, v := range want {
		_, added, removed := difference(before, v.quads)
		if r := got[i]; r.Capture != v.capture || !r.Time.Equal(day(v.day)) || r.Added != added || r.Removed != removed {
			t.Fatalf("revision %d of %s is %+v, want +%d -%d", i, document, r, added, removed)
		}
		before = v.quads
	}
}

func (t *trial) checkFacts(commits int) {
	pattern := t.randomQuad("http://a.test/d0")
	for _, term := range []*rdf.Term{&pattern.Subject, &pattern.Predicate, &pattern.Object, &pattern.Graph} {
		if t.r.IntN(2) == 0 {
			*term = nil
		}
	}
	fits := func(term, wanted rdf.Term) bool { return wanted == nil || term.Equal(wanted) }
	got, want := map[string]bool{}, map[string]bool{}
	for asOf := range days {
		for document, v := range t.shown(asOf, commits) {
			for line, q := range v.quads {
				if fits(q.Subject, pattern.Subject) && fits(q.Predicate, pattern.Predicate) && fits(q.Object, pattern.Object) && fits(q.Graph, pattern.Graph) {
					want[fmt.Sprint(asOf, document, line)] = true
				}
			}
		}
	}
	t.must(t.snapshot(forever, commits).Facts(t.Context(), pattern, func(f rdfstore.Fact) error {
		for _, interval := range f.Intervals {
			for asOf := range days {
				if !day(asOf).Before(interval.From) && (interval.Until.IsZero() || day(asOf).Before(interval.Until)) {
					got[fmt.Sprint(asOf, f.Document, f.Quad.String())] = true
				}
			}
		}
		return nil
	}))
	if !maps.Equal(got, want) {
		t.Fatalf("facts of %s:\n got %v\nwant %v", pattern, got, want)
	}
}

func TestDiffsOfPagesThatAllDescribeOneSubject(t *testing.T) {
	t.Parallel()
	const pages = 300
	store, err := rdfstore.Open(t.Context(), t.TempDir(), rdfstore.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	says := func(n, version int) []rdf.Quad {
		publisher := iri("publisher", 0)
		return []rdf.Quad{
			{Subject: publisher, Predicate: iri("type", 0), Object: iri("Organization", 0)},
			{Subject: publisher, Predicate: iri("name", 0), Object: iri("name", version)},
			{Subject: publisher, Predicate: iri("owns", 0), Object: iri("page", n)},
		}
	}
	for version := range 2 {
		var batch []rdfstore.Version
		for n := range pages {
			name := fmt.Sprintf("http://a.test/%d", n)
			draft := store.NewDraft(t.Context(), name)
			for _, q := range says(n, version) {
				_ = draft.Add(q) // Finish has the error
			}
			content, err := draft.Finish()
			if err != nil {
				t.Fatal(err)
			}
			batch = append(batch, rdfstore.Version{Document: name, Time: day(version), Content: content})
		}
		if _, err := store.Commit(t.Context(), batch); err != nil {
			t.Fatal(err)
		}
	}
	before, _ := store.At(day(0), rdfstore.Epoch{})
	diff := func(document string) map[string]int {
		changes := make(map[string]int)
		err := store.Now().Diff(t.Context(), before, document, func(q rdf.Quad, added bool) error {
			changes[fmt.Sprint(added, " ", string(q.Object.Value()))]++
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		return changes
	}
	want := func(n int) map[string]int {
		return map[string]int{"false " + string(iri("name", 0).Value()): n, "true " + string(iri("name", 1).Value()): n}
	}
	for n := range pages {
		if got := diff(fmt.Sprintf("http://a.test/%d", n)); !maps.Equal(got, want(1)) {
			t.Fatalf("page %d: %v", n, got)
		}
	}
	if got := diff(""); !maps.Equal(got, want(pages)) {
		t.Errorf("the whole archive: %v", got)
	}
}
