package discover

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
)

func TestLinksOfAPage(t *testing.T) {
	anchor := func(path string) filters.Link { return filters.Link{URL: "http://a.test" + path, Element: "a"} }
	alternate := filters.Link{URL: "http://a.test/d", Element: "link", Rel: "alternate", Type: "text/turtle"}
	patterns := func(p string) []*regexp.Regexp { return []*regexp.Regexp{regexp.MustCompile(p)} }
	for _, c := range []struct {
		rules   Rules
		link    filters.Link
		hasData bool
		want    string // the URL, its depth and any refusal
	}{
		{Rules{Depth: 1}, anchor("/x#part"), false, "http://a.test/x 1"},
		{Rules{Depth: 0}, anchor("/x"), false, ""},
		{Rules{Depth: 1}, anchor("/#top"), false, ""},
		{Rules{Depth: 0}, alternate, false, "http://a.test/d 0"},
		{Rules{Depth: 0}, alternate, true, ""},
		{Rules{Depth: 1}, alternate, true, "http://a.test/d 1"},
		{Rules{Depth: 1}, anchor("/x.jpg"), false, "http://a.test/x.jpg 1 not downloaded: by its extension it is an image"},
		{Rules{Depth: 1}, anchor("/File:x.jpg"), false, "http://a.test/File:x.jpg 1"},
		{Rules{Depth: 1}, anchor("/a/a/a/a"), false, `http://a.test/a/a/a/a 1 a likely endless URL space: the path repeats "a"`},
		{Rules{Depth: 1}, anchor("/1/1/1/1"), false, "http://a.test/1/1/1/1 1"},
		{Rules{Depth: 1, Exclude: patterns("x$")}, anchor("/x"), false, "http://a.test/x 1 it matches the exclude pattern x$"},
		{Rules{Depth: 1, Include: patterns("y$")}, anchor("/x"), false, "http://a.test/x 1 it matches no include pattern"},
	} {
		f := (&Scout{Rules: c.rules}).Finder(frontierdb.Task{URL: "http://a.test/"}, nil)
		f.HTML(c.link)
		f.HTML(c.link) // a link counts once
		if err := f.Finish(c.hasData); err != nil {
			t.Fatal(err)
		}
		got := ""
		for _, l := range f.Links {
			got += fmt.Sprintln(l.URL, l.Depth, l.Refusal)
		}
		if strings.TrimSpace(got) != c.want {
			t.Errorf("%+v: got %q, want %q", c, got, c.want)
		}
	}
}

func TestInitialPriorities(t *testing.T) {
	falling := []frontierdb.Link{
		{URL: "http://a.test/x", Relation: frontierdb.ByDump},
		{URL: "http://a.test/x.ttl.gz", Relation: frontierdb.ByAnchor},
		{URL: "http://a.test/x", Relation: frontierdb.BySeeAlso},
		{URL: "http://a.test/x", Relation: frontierdb.ByTerm},
		{URL: "http://a.test/data/x", Relation: frontierdb.ByAnchor},
		{URL: "http://a.test/x", Relation: frontierdb.ByAnchor},
		{URL: "http://a.test/x.html", Relation: frontierdb.ByAnchor},
	}
	for i := 1; i < len(falling); i++ {
		if a, b := &falling[i-1], &falling[i]; initialPriority(a, "") <= initialPriority(b, "") {
			t.Errorf("%+v does not go before %+v", a, b)
		}
	}
}

func TestPrioritiesFollowWhatURLsYield(t *testing.T) {
	var y Yields
	for i := range 20 {
		y.learn(fmt.Sprint("http://a.test/good/", i), 1000)
		y.learn(fmt.Sprint("http://a.test/bad/", i), 0)
	}
	good, bad, unknown := y.Adjust("http://a.test/good/99", 300), y.Adjust("http://a.test/bad/99", 300), y.Adjust("http://b.test/good/1", 300)
	if unknown != 300 || good <= 300 || good > learnedLimit || bad >= 300 {
		t.Errorf("good %d, bad %d, unknown %d", good, bad, unknown)
	}
}
