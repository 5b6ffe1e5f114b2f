package results_test

import (
	"testing"

	"github.com/lodestone/lodestone/sparql"
	"github.com/lodestone/lodestone/sparql/results"
)

func TestFormatsAreFoundByNameAndByMediaType(t *testing.T) {
	for _, form := range []sparql.Form{sparql.Select, sparql.Construct} {
		for _, format := range results.For(form) {
			if got, ok := results.ByName(string(format)); !ok || got != format {
				t.Errorf("the name %s gave %q", format, got)
			}
			want := format
			if format == results.SafeCSV {
				want = results.CSV
			}
			if got, ok := results.ByMediaType(format.MediaType() + "; charset=utf-8"); !ok || got != want {
				t.Errorf("%s gave %q", format.MediaType(), got)
			}
		}
	}
	if got, _ := results.ByName("TTL"); got != "turtle" || got.Suits(sparql.Ask) {
		t.Errorf("TTL gave %q", got)
	}
	if _, ok := results.ByName("html"); ok {
		t.Error("HTML cannot be written")
	}
	if _, ok := results.ByMediaType("text/html"); ok {
		t.Error("text/html cannot be written")
	}
}
