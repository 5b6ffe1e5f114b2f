package lodestone_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

// The programs are checked from source, since compiling all that they import for another system takes minutes.
func TestTheProgramsTypeCheckOnOtherSystems(t *testing.T) {
	root, err := filepath.Abs(".")
	if err != nil {
		t.Fatal(err)
	}
	parse := func(positions *token.FileSet, name string, source []byte) (*ast.File, error) {
		file, err := parser.ParseFile(positions, name, source, parser.SkipObjectResolution)
		if err == nil && !strings.HasPrefix(name, root+string(filepath.Separator)) {
			for _, declaration := range file.Decls {
				if function, ok := declaration.(*ast.FuncDecl); ok {
					function.Body = nil
				}
			}
		}
		return file, err
	}
	for _, system := range []string{"darwin", "windows"} {
		programs, err := packages.Load(&packages.Config{
			Context: t.Context(), Mode: packages.LoadAllSyntax &^ packages.NeedTypesInfo, ParseFile: parse,
			Env: append(os.Environ(), "GOOS="+system, "GOARCH=amd64", "CGO_ENABLED=0"),
		}, "./cmd/...")
		if err != nil || len(programs) == 0 {
			t.Fatalf("%s: %d programs: %v", system, len(programs), err)
		}
		for p := range packages.Postorder(programs) {
			for _, fault := range p.Errors {
				if strings.HasPrefix(p.Dir, root) { // the others have lost their functions' bodies
					t.Errorf("%s: %v", system, fault)
				}
			}
		}
	}
}
