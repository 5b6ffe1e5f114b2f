package index_test

import (
	"testing"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
)

func TestInlineValuesComeBackExactlyAndSortByValue(t *testing.T) {
	for datatype, ascending := range map[string][]string{
		"boolean":  {"false", "true"},
		"integer":  {"-99999999999999999", "-1", "0", "9", "10", "99999999999999999"},
		"decimal":  {"-9999999999.999999", "-0.05", "0", "0.0", "0.000001", "1.5", "1.50", "2", "9999999999.999999"},
		"date":     {"0000-01-01", "1969-12-31", "2024-02-29", "9999-12-31"},
		"dateTime": {"0001-01-01T00:00:00Z", "1969-12-31T23:59:59Z", "2026-01-02T03:04:05Z"},
	} {
		previous := index.None
		for _, lexical := range ascending {
			term := rdf.Typed(lexical, rdf.XSD+datatype)
			id, ok := index.Inline(term)
			if !ok || !id.IsInline() || id <= previous {
				t.Fatalf("%s: id %x after %x, inline %v", term, id, previous, ok)
			}
			if got := rdf.Term(index.AppendInline(nil, id)); !got.Equal(term) {
				t.Errorf("%s came back as %s", term, got)
			}
			previous = id
		}
	}
}

func TestOtherSpellingsStayOutOfIDs(t *testing.T) {
	for datatype, spellings := range map[string][]string{
		"boolean":  {"1", "True", ""},
		"integer":  {"01", "+1", "-0", "1.0", " 1", "", "-", "100000000000000000"},
		"int":      {"1"},
		"decimal":  {".5", "5.", "-0.0", "00.1", "1.1234567", "1e3", "10000000000"},
		"date":     {"2023-02-29", "2024-1-01", "2024-01-01Z", "2024-00-10", "2024-13-01"},
		"dateTime": {"2024-01-01T24:00:00Z", "2024-01-01T00:00:60Z", "2024-01-01T00:00:00", "2024-01-01T00:00:00.0Z"},
	} {
		for _, lexical := range spellings {
			if id, ok := index.Inline(rdf.Typed(lexical, rdf.XSD+datatype)); ok {
				t.Errorf("%q as %s became %x", lexical, datatype, id)
			}
		}
	}
}
