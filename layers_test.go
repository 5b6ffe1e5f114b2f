package lodestone_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

func TestImportsPointDownTheArchitecturesTable(t *testing.T) {
	const module = "github.com/lodestone/lodestone/"
	page, err := os.ReadFile("docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "| Package | Job |")
	rows := make(map[string]int)
	for i, row := range regexp.MustCompile(`(?m)^\| (.*?) \|`).FindAllStringSubmatch(table, -1) {
		for name := range strings.SplitSeq(row[1], ", ") {
			rows[strings.Trim(name, "`")] = i
		}
	}
	listed := func(dir string) string {
		for name := dir; name != "." || dir == "."; name = path.Dir(name) {
			if _, ok := rows[name]; ok {
				return name
			}
		}
		t.Fatalf("the table lacks %s", dir)
		return ""
	}
	err = fs.WalkDir(os.DirFS("."), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		from := listed(path.Dir(name))
		for _, spec := range file.Imports {
			if dir, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module); ours && listed(dir) != from && rows[listed(dir)] <= rows[from] {
				t.Errorf("%s imports %s, which is not below it", name, dir)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
