package cli_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/lodestone/lodestone/internal/testing/testenv"
)

// later is the line of a guide from which on its web serves the files NAME@later.
const later = "<!-- The web changes. -->"

// A step is a command of a guide, and lines that its output must have, in which … stands for any text.
type step struct {
	command string
	want    []string
}

func stepsOf(guide string) (steps []step) {
	inBlock, continued := false, false
	for line := range strings.Lines(guide) {
		line = strings.TrimSuffix(line, "\n")
		command, isCommand := strings.CutPrefix(line, "$ ")
		switch last := len(steps) - 1; {
		case line == later:
			steps = append(steps, step{command: "sleep 1; touch later"})
		case strings.HasPrefix(line, "```"):
			inBlock = line == "```console"
		case !inBlock:
		case isCommand:
			steps = append(steps, step{command: command})
		case continued:
			steps[last].command += "\n" + line
		default:
			steps[last].want = append(steps[last].want, line)
		}
		continued = len(steps) > 0 && (strings.HasSuffix(line, `\`) || strings.HasSuffix(line, " |") || strings.Count(steps[len(steps)-1].command, "'")%2 == 1)
	}
	return steps
}

// guideWeb is a proxy that serves the files HOST/PATH. One that starts with "HTTP" is a status and a place to go.
func guideWeb(files *txtar.Archive, dir string) http.HandlerFunc {
	pages := make(map[string][]byte)
	for _, f := range files.Files {
		pages[f.Name] = f.Data
	}
	return func(w http.ResponseWriter, r *http.Request) {
		name := r.Host + r.URL.RequestURI()
		if _, err := os.Stat(filepath.Join(dir, "later")); err == nil && pages[name+"@later"] != nil {
			name += "@later"
		}
		switch page, words := pages[name], strings.Fields(string(pages[name])); {
		case page == nil:
			http.NotFound(w, r)
		case words[0] == "HTTP":
			status, _ := strconv.Atoi(words[1])
			w.Header().Set("Location", strings.Join(words[2:], ""))
			w.WriteHeader(status)
		default:
			_, _ = w.Write(page)
		}
	}
}

func TestGuides(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "bash")
	testenv.Program(t, "gzip")
	guides, _ := filepath.Glob("../../docs/guides/*.md")
	if len(guides) == 0 {
		t.Fatal("there are no guides")
	}
	for _, guide := range guides {
		name := strings.TrimSuffix(filepath.Base(guide), ".md")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(guide)
			check(t, err)
			files, err := txtar.ParseFile(filepath.Join("testdata", "guides", name+".txtar"))
			check(t, err)
			follow(t, stepsOf(string(text)), files)
		})
	}
}

func follow(t *testing.T, steps []step, files *txtar.Archive) {
	dir := t.TempDir()
	for _, f := range files.Files {
		if !strings.Contains(f.Name, "/") {
			check(t, os.WriteFile(filepath.Join(dir, f.Name), f.Data, 0o600))
		}
	}
	web := httptest.NewServer(guideWeb(files, dir))
	defer web.Close()
	script := "set -eo pipefail\n"
	for _, s := range steps {
		script += s.command + "\nprintf '\\0'\n"
	}
	shell := exec.CommandContext(t.Context(), "bash", "-c", script+"lodestone check")
	shell.Dir, shell.Env = dir, append(os.Environ(), "LODESTONE_PROXY="+web.URL)
	all, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%v, after\n%s", err, bytes.ReplaceAll(all, []byte{0}, []byte("\n")))
	}
	for i, s := range steps {
		got := strings.Split(string(all), "\x00")[i]
		for _, line := range s.want {
			pattern := strings.ReplaceAll(strings.Join(strings.Fields(regexp.QuoteMeta(line)), `\s+`), "…", ".*")
			if !regexp.MustCompile(fmt.Sprintf(`(?m)^\s*%s\s*$`, pattern)).MatchString(got) {
				t.Errorf("$ %s\n%s\nlacks the line\n%s", s.command, got, line)
			}
		}
	}
}
