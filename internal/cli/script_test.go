package cli_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/lodestone/lodestone/internal/cli"
	"github.com/lodestone/lodestone/internal/cli/demo"
)

// TestMain puts the test binary on PATH as lodestone, so that tests run real processes.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"lodestone": func() { os.Exit(cli.Main(os.Args[1:])) }})
}

// Each script has the demo's web behind its proxy, and can reach no other.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:  "testdata/script",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"empty": empty, "exits": exits, "holds": holds},
		Setup: func(env *testscript.Env) error {
			web, err := demo.Start()
			if err == nil {
				env.Defer(web.Close)
				env.Setenv("LODESTONE_PROXY", web.Proxy)
			}
			return err
		},
	})
}

// empty checks that a folder has nothing in it: empty DIR.
func empty(ts *testscript.TestScript, _ bool, args []string) {
	entries, err := os.ReadDir(ts.MkAbs(args[0]))
	ts.Check(err)
	if len(entries) > 0 {
		ts.Fatalf("%s holds %v", args[0], entries)
	}
}

// exits runs a command and checks its exit status: exits 2 lodestone nonsense.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	if err := ts.Exec(args[1], args[2:]...); err == nil || err.Error() != "exit status "+args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}

// holds checks whether any file under a folder has some text, unzipped if need be: holds DIR TEXT.
func holds(ts *testscript.TestScript, not bool, args []string) {
	var found []string
	ts.Check(filepath.WalkDir(ts.MkAbs(args[0]), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content := []byte(ts.ReadFile(path))
		if unzipped, notGzip := gzip.NewReader(bytes.NewReader(content)); notGzip == nil {
			content, err = io.ReadAll(unzipped)
		}
		if bytes.Contains(content, []byte(args[1])) {
			found = append(found, path)
		}
		return err
	}))
	if len(found) > 0 == not {
		ts.Fatalf("%q is in %v", args[1], found)
	}
}
