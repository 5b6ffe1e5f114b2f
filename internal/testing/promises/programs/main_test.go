// Package programs_test holds in place what scripts and HTTP clients see of every release.
// It knows the programs only from outside, so it can describe a release's binaries too.
package programs_test

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/lodestone/lodestone/internal/cli"
)

var binaries = flag.String("binaries", "", "the `folder` of the programs to describe, in place of today's")

var programs = map[string]func([]string) int{
	"lodestone": cli.Main, "controller": cli.Controller, "crawler": cli.Crawler, "store": cli.Store, "viewer": cli.Viewer,
}

func TestMain(m *testing.M) {
	commands := map[string]func(){}
	for name, main := range programs {
		commands[name] = func() { os.Exit(main(os.Args[1:])) }
	}
	testscript.Main(m, commands)
}

// A shell runs the programs in a folder of its own.
type shell struct {
	t        *testing.T
	binaries string // empty for today's programs
	dir      string
	env      []string
}

func newShell(t *testing.T, files map[string]string) shell {
	s := shell{t: t, binaries: *binaries, dir: t.TempDir()}
	s.env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "LODESTONE_") })
	for name, text := range files {
		check(t, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
	}
	return s
}

// with returns a shell that has one more environment variable.
func (s shell) with(variable string) shell {
	s.env = append(slices.Clip(s.env), variable)
	return s
}

// command splits a line at spaces, except within single quotes.
func (s shell) command(line string) *exec.Cmd {
	var words []string
	for i, part := range strings.Split(line, "'") {
		if i%2 == 1 {
			words = append(words, part)
		} else {
			words = append(words, strings.Fields(part)...)
		}
	}
	cmd := exec.CommandContext(s.t.Context(), filepath.Join(s.binaries, words[0]), words[1:]...)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

// try runs a line, and returns its output and exit status.
func (s shell) try(line string) (stdout, stderr string, status int) {
	s.t.Helper()
	var out, said bytes.Buffer
	cmd := s.command(line)
	cmd.Stdout, cmd.Stderr = &out, &said
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		check(s.t, err)
	}
	return out.String(), said.String(), cmd.ProcessState.ExitCode()
}

// run runs a line that must succeed.
func (s shell) run(line string) string {
	s.t.Helper()
	stdout, stderr, status := s.try(line)
	if status != 0 {
		s.t.Fatalf("%s: exit status %d: %s", line, status, cmp.Or(stderr, stdout))
	}
	return stdout
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
