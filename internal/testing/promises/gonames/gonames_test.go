// Package gonames_test holds the exported Go names of every release in place.
package gonames_test

import (
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"testing"

	"github.com/lodestone/lodestone/internal/testing/promises"
)

var source = flag.String("source", "../../../..", "the `folder` of the module to describe")

func TestReleasedGoNamesAreKept(t *testing.T) {
	packages := loadPublic(t, *source)
	promises.Check(t, "names.txt", func(released []string) []string { return describe(packages, released) })
}

func TestBreaksAreToldFromCompatibleChanges(t *testing.T) {
	for _, c := range []struct {
		before, after string
		breaks        bool
	}{
		{"func F(); func G()", "func F()", true},
		{"func F(int)", "func F(int64)", true},
		{"func F([]int)", "func F(...int)", true},
		{"const C = 1", "const C = 2", true},
		{"type T struct{ A int `json:\"a\"` }", "type T struct{ A int `json:\"b\"` }", true},
		{"type T struct{ A int }", "type T struct{ u }; type u struct{ A int }", true},
		{"type T int; func (T) M()", "type T int; func (*T) M()", true},
		{"type I interface{ M() }", "type I interface{ M(); N() }", true},
		{"type T int; type U = T", "type T int; type U int", true},
		{"func F() t; type t struct{ A int }", "func F() t; type t struct{ B int }", true},
		{"func F(func(t)); type t struct{ A int }", "func F(func(t)); type t struct{ B int }", true},

		{"func F(*t); type t struct{ A int }", "func F(*u); type u struct{ B int }", false},
		{"func F(a []byte)", "func F(b []uint8); func G()", false},
		{"func F()", "var F = f; func f()", false},
		{"type T struct{ A int }; func F(T)", "type T = t; type A = t; type t struct{ A, B int }; func F(t)", false},
		{"type T struct{ u }; type u struct{ A int }", "type T struct{ A int }", false},
		{"type T int; func (*T) M()", "type T int; func (T) M()", false},
		{"func F() t; type t struct{ A *t }", "func E() U; func F() U; type U struct{ A *U }", false},
	} {
		released := describe(compile(t, c.before), nil)
		if problems := promises.Broken(released, describe(compile(t, c.after), released)); (problems != nil) != c.breaks {
			t.Errorf("from %q to %q: got %q, want a break: %v", c.before, c.after, problems, c.breaks)
		}
	}
}

func compile(t *testing.T, declarations string) []*types.Package {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, "", "package p; "+declarations, 0)
	if err != nil {
		t.Fatal(err)
	}
	p, err := (&types.Config{IgnoreFuncBodies: true}).Check(module+"/p", positions, []*ast.File{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return []*types.Package{p}
}
