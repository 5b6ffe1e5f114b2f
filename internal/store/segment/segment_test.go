package segment_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/base/vfs"
	"github.com/lodestone/lodestone/internal/store/blockfile"
	"github.com/lodestone/lodestone/internal/store/segment"
	"github.com/lodestone/lodestone/internal/store/table"
)

const document, graph = 100, 200

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// build returns a segment with one content of the document: a row "object 1 object" for each object.
func build(t *testing.T, place blockfile.Place, content segment.Content, objects ...index.ID) segment.Current {
	var rows []table.Row
	for _, object := range objects {
		rows = append(rows, table.Row{object, 1, object})
	}
	spans := []segment.Span{{Document: document, Graph: graph, First: content, Last: content}}
	versions := []segment.Version{{Document: document, Time: int64(content) * 10, Commit: uint64(content), Content: content}}
	built, err := segment.Build(place, rows, make([]table.Row, len(rows)), spans, versions)
	check(t, err)
	return segment.Current{Segment: built}
}

// describe lists each row of an order as "key first-last", with a star if it is hidden.
func describe(c segment.Current, order index.Order) string {
	var lines []string
	union := table.NewUnion([]*table.Table{c.Table(order)})
	union.Seek(index.Prefix())
	for _, row, n := union.Next(1); n > 0; _, row, n = union.Next(1) {
		number := row.Column(segment.SpanColumn)[0]
		line := fmt.Sprintf("%v %d-%d", row.Key(), c.Span(number).First, c.Span(number).Last)
		if c.Hidden.Has(number) {
			line += "*"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, ", ")
}

func TestAFileHasItsRowsInEachOrderWithoutRepeats(t *testing.T) {
	place := blockfile.Place{FS: vfs.Disk(), Name: filepath.Join(t.TempDir(), "1.segment")}
	build(t, place, 1, 8, 7, 8)
	s, err := segment.Open(place.FS, place.Name)
	check(t, err)
	for order, want := range map[index.Order]string{
		index.SPO: "[7 1 7] 1-1, [8 1 8] 1-1",
		index.PSO: "[1 7 7] 1-1, [1 8 8] 1-1",
		index.POS: "[1 7 7] 1-1, [1 8 8] 1-1",
	} {
		if got := describe(segment.Current{Segment: s}, order); got != want {
			t.Errorf("order %d: got %s, want %s", order, got, want)
		}
	}
	if got := s.Statistics(0); got != (index.Statistics{Predicate: 1, Triples: 2, Subjects: 2, Objects: 2}) {
		t.Errorf("statistics: %+v", got)
	}
	got := fmt.Sprint(s.AppendSubjects(nil, 0), s.AppendPredicatesOf(nil, 8), s.AppendGraphSpans(nil, graph), s.AppendDocumentSpans(nil, document+1))
	if got != "[7 8] [1] [0] []" {
		t.Errorf("the small indexes give %s", got)
	}
	if s.VersionsUpTo(document, 9) != 0 || s.VersionsUpTo(document, 10) != 1 || s.Version(0).Content != 1 {
		t.Errorf("its version is %+v", s.Version(0))
	}
}

func TestMergingFoldsConsecutiveContents(t *testing.T) {
	memory, all := blockfile.Place{}, []index.ID{0}
	inputs := []segment.Current{build(t, memory, 1, 7, 8, 9).Flip(all), build(t, memory, 2, 7, 9).Flip(all), build(t, memory, 3, 7, 8)}
	for _, c := range []struct {
		name   string
		places int
		omit   map[index.ID]bool
		want   []string
	}{
		{"into one", 1, nil, []string{"[7 1 7] 1-3, [8 1 8] 1-1*, [8 1 8] 3-3, [9 1 9] 1-2*"}},
		{"with the hidden rows apart", 2, nil, []string{"[7 1 7] 1-3, [8 1 8] 3-3", "[8 1 8] 1-1*, [9 1 9] 1-2*"}},
		{"without the document", 2, map[index.ID]bool{document: true}, nil},
	} {
		merged, err := segment.MergeWithout(t.Context(), inputs, segment.Omission{Documents: c.omit}, make([]blockfile.Place, c.places)...)
		check(t, err)
		var got []string
		for _, output := range merged {
			got = append(got, describe(output, index.SPO))
		}
		if !slices.Equal(got, c.want) || len(merged) > 0 && merged[0].Versions() != len(inputs) {
			t.Errorf("%s:\n got %q\nwant %q", c.name, got, c.want)
		}
	}
}
