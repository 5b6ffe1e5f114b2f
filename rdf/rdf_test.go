package rdf_test

import (
	"testing"

	"github.com/lodestone/lodestone/rdf"
)

func TestTermsAsNTriples(t *testing.T) {
	a := rdf.IRI("http://a.test/a")
	for want, term := range map[string]rdf.Term{
		`<http://a.test/a%20b%3E>`:           rdf.IRI("http://a.test/a b>"),
		`_:b0`:                               rdf.Blank("b0"),
		`"a\"\\\n\u0001é\uFFFF` + "\uFFFD\"": rdf.String("a\"\\\n\x01é\uFFFF\uFFFD"),
		`"plain"`:                            rdf.Typed("plain", rdf.XSD+"string"),
		`"01"^^<` + rdf.XSD + `integer>`:     rdf.Typed("01", rdf.XSD+"integer"),
		`"x"@zh-Hant-TW-x-ab`:                rdf.LangString("x", "ZH-hANT-tw-X-AB", rdf.NoDirection),
		`"x"@ar--rtl`:                        rdf.LangString("x", "ar", rdf.RightToLeft),
		`<<( _:b <http://a.test/a> "" )>>`:   rdf.Triple(rdf.Blank("b"), a, rdf.String("")),
	} {
		if got := term.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAppendingATermDoesNotAllocate(t *testing.T) {
	buf, text, datatype := make([]byte, 0, 256), []byte("1"), []byte(rdf.XSD+"integer")
	allocs := testing.AllocsPerRun(10, func() {
		buf = rdf.AppendTyped(buf[:0], text, datatype)
		buf = rdf.AppendLangString(buf, text, text, rdf.NoDirection)
		buf = rdf.AppendResolved(buf, datatype, text)
	})
	if allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}

func TestResolve(t *testing.T) {
	const base = "http://h.test/b/c/d;p?q#f"
	for _, c := range []struct{ base, ref, want string }{
		{base, "", "http://h.test/b/c/d;p?q"},
		{base, "#s", "http://h.test/b/c/d;p?q#s"},
		{base, "?y", "http://h.test/b/c/d;p?y"},
		{base, "g", "http://h.test/b/c/g"},
		{base, ".", "http://h.test/b/c/"},
		{base, "..", "http://h.test/b/"},
		{base, "../../../g", "http://h.test/g"},
		{base, "/./g/../h", "http://h.test/h"},
		{base, "g.?y/../x", "http://h.test/b/c/g.?y/../x"},
		{base, "//o.test/a/../b", "http://o.test/b"},
		{base, "urn:x:../y", "urn:x:../y"},
		{"http://h.test", "g", "http://h.test/g"},
		{"file:///a/b", "c", "file:///a/c"},
		{"tag:x", "../y", "tag:y"},
	} {
		if got := rdf.Resolve(c.base, c.ref); got != c.want {
			t.Errorf("%q against %q: got %q, want %q", c.ref, c.base, got, c.want)
		}
	}
}
