package lodestone_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

// layers lists the folders from the bottom up. A package may import its own layer and those before it.
var layers = []string{
	"rdf",
	"internal/base",
	"sparql", "shacl", "filters",
	"internal/store",
	"rdfstore", "cache",
	"internal/archive",
	"internal/crawler",
	"crawl",
	"internal/service",
	"internal/server",
	"internal/roles",
	".",
	"internal/cli",
	"cmd", "scripts",
	"internal/testing",
}

// layerOf returns the place in layers of the package in dir, or -1.
func layerOf(dir string) int {
	return slices.IndexFunc(layers, func(layer string) bool { return dir == layer || strings.HasPrefix(dir, layer+"/") })
}

func TestImportsPointDownTheLayers(t *testing.T) {
	const module = "github.com/lodestone/lodestone"
	err := fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "testdata" {
			return fs.SkipDir
		}
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		from := layerOf(path.Dir(name))
		if from < 0 {
			t.Errorf("%s is in no layer", name)
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			rest, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module)
			if dir := path.Clean("./" + rest); ours && layerOf(dir) > from {
				t.Errorf("%s imports %s, which is in a higher layer", name, dir)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
