package cli_test

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/lodestone/lodestone/internal/cli"
	"github.com/lodestone/lodestone/internal/demo"
)

// TestMain puts the test binary on PATH as lodestone, so that tests run real processes.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"lodestone": func() { os.Exit(cli.Main(os.Args[1:])) }})
}

// Each script has the demo's web behind its proxy, and can reach no other.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:  "testdata/script",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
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

// exits runs a command and checks its exit status: exits 2 lodestone nonsense.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	if err := ts.Exec(args[1], args[2:]...); err == nil || err.Error() != "exit status "+args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}
