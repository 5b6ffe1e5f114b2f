// Package promises checks that programs written against a release keep working.
//
// What a release offers is kept as sorted lines of text, a fact on each, in the
// folder testdata/RELEASE of the tests below this package. Those tests describe
// today's code in the same way, and fail on each line that it no longer yields.
// Additions never fail. The lines of a release are never edited.
//
// To record a new release, run scripts/record-release with its commit.
package promises

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var record = flag.String("record", "", "record the release of this `name` in testdata, in place of checking")

// Check fails t for each line of testdata/RELEASE/file that describe does not return.
// Describe is given the release's lines, or nil when a release is being recorded.
// A line is a name, a tab, and what is promised of that name.
func Check(t *testing.T, file string, describe func(released []string) []string) {
	t.Helper()
	if *record != "" {
		write(t, filepath.Join("testdata", *record, file), describe(nil))
		return
	}
	paths, _ := filepath.Glob(filepath.Join("testdata", "*", file))
	if len(paths) == 0 {
		t.Fatalf("no release has recorded %s", file)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		released := strings.Split(strings.TrimSpace(string(text)), "\n")
		for _, problem := range Broken(released, describe(released)) {
			t.Errorf("%s: %s", path, problem)
		}
	}
}

// Broken returns a message for each released line that is not among today's.
func Broken(released, today []string) []string {
	facts := map[string][]string{}
	for _, line := range today {
		name, fact, _ := strings.Cut(line, "\t")
		facts[name] = append(facts[name], fact)
	}
	var problems []string
	for _, line := range released {
		name, fact, _ := strings.Cut(line, "\t")
		switch now := facts[name]; {
		case len(now) == 0:
			problems = append(problems, name+" is gone; it was: "+fact)
		case !slices.Contains(now, fact):
			problems = append(problems, name+" has changed\n\twas: "+fact+"\n\t is: "+now[0])
		}
	}
	return problems
}

func write(t *testing.T, path string, lines []string) {
	t.Helper()
	slices.Sort(lines)
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(strings.Join(slices.Compact(lines), "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
}
