package rdftest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/testing/rdftest"
	"github.com/lodestone/lodestone/rdf"
)

// edges returns a graph with an edge each way for each pair of letters.
func edges(pairs string) (document string) {
	for pair := range strings.FieldsSeq(pairs) {
		document += fmt.Sprintf("_:%c :p _:%c . _:%[2]c :p _:%[1]c .", pair[0], pair[1])
	}
	return document
}

func TestIsomorphic(t *testing.T) {
	parse := func(document string) []rdf.Quad {
		quads, err := rdftest.Parse(rdf.TriG, []byte("PREFIX : <x:> "+document), rdf.ReadOptions{Strict: true})
		if err != nil {
			t.Fatal(err)
		}
		return quads
	}
	// In the last two, every node has three neighbours, so that only a search can tell.
	prism := edges("ab bc ca de ef fd ad be cf")
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{":s :p 1, 2, 1 .", ":s :p 2, 1 .", true},
		{":s :p 1 .", ":s :p 01 .", false},
		{":s :p 1 .", ":s :p 1, 2 .", false},
		{":s :p 1 .", ":g { :s :p 1 }", false},
		{":s :p [], [] .", ":s :p [] .", false},
		{"_:a :p _:a .", "_:a :p _:b .", false},
		{"_:a { _:b :p <<( _:a :p _:b )>> }", "_:b { _:a :p <<( _:b :p _:a )>> }", true},
		{"_:a :p <<( _:a :p _:b )>> .", "_:a :p <<( _:b :p _:a )>> .", false},
		{prism, edges("uv uw ux vw vy wz xy xz yz"), true},
		{prism, edges("ad ae af bd be bf cd ce cf"), false},
	} {
		if diff := rdftest.Diff(parse(c.a), parse(c.b)); (diff == "") != c.want {
			t.Errorf("%s against %s: got %q, want isomorphic to be %t", c.a, c.b, diff, c.want)
		}
	}
}
