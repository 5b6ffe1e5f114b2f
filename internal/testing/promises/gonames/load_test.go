package gonames_test

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/lodestone/lodestone"

func inModule(path string) bool { return path == module || strings.HasPrefix(path, module+"/") }

type listedPackage struct {
	ImportPath, Name, Dir, Export string
	GoFiles, Imports              []string
}

func goList(t *testing.T, dir string, args ...string) (packages []listedPackage) {
	cmd := exec.Command("go", append([]string{"list", "-json=ImportPath,Name,Dir,Export,GoFiles,Imports"}, args...)...)
	cmd.Dir, cmd.Stderr = dir, os.Stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var p listedPackage
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		packages = append(packages, p)
	}
	return packages
}

type importerFunc func(path string) (*types.Package, error)

func (f importerFunc) Import(path string) (*types.Package, error) { return f(path) }

// loadPublic returns the packages in dir that another module can import.
// It checks this module's declarations from source, which is quicker than compiling them.
func loadPublic(t *testing.T, dir string) (public []*types.Package) {
	ours := map[string]listedPackage{}
	var roots []string
	foreign := []string{"-export"}
	for _, p := range goList(t, dir, "./...") {
		ours[p.ImportPath] = p
		if p.Name != "main" && !strings.Contains(p.ImportPath+"/", "/internal/") {
			roots = append(roots, p.ImportPath)
		}
		foreign = append(foreign, slices.DeleteFunc(p.Imports, inModule)...)
	}
	exportFiles := map[string]string{}
	for _, p := range goList(t, dir, foreign...) {
		exportFiles[p.ImportPath] = p.Export
	}

	positions := token.NewFileSet()
	compiled := importer.ForCompiler(positions, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exportFiles[path]) })
	checked := map[string]*types.Package{}
	var load importerFunc
	load = func(path string) (*types.Package, error) {
		if !inModule(path) {
			return compiled.Import(path)
		}
		if p := checked[path]; p != nil {
			return p, nil
		}
		var files []*ast.File
		for _, name := range ours[path].GoFiles {
			file, err := parser.ParseFile(positions, filepath.Join(ours[path].Dir, name), nil, parser.SkipObjectResolution)
			if err != nil {
				return nil, err
			}
			files = append(files, file)
		}
		p, err := (&types.Config{Importer: load, IgnoreFuncBodies: true}).Check(path, positions, files, nil)
		checked[path] = p
		return p, err
	}
	for _, path := range roots {
		p, err := load(path)
		if err != nil {
			t.Fatal(err)
		}
		public = append(public, p)
	}
	return public
}
