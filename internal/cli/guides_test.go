package cli_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/lodestone/lodestone/internal/testing/testenv"
)

// The commands in the console blocks of each page of the manual run in one shell, in a folder of their own.
//
//   - testdata/guides/PAGE.txtar, or else manual.txtar, has the files in that folder and the web behind the proxy.
//     Any text above its first file is commands to run first.
//   - A file that a page shows with cat, before any other command names it, is written with the text that is shown.
//   - A command that ends in & starts a server. It gets a free port, which takes the place of 127.0.0.1:7878.

// later is the line of a page from which on its web serves the files NAME@later.
const later = "<!-- The web changes. -->"

// A step is a command of a page, and lines that its output must have, in which … stands for any text.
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

// manualPages returns the text of the README and of each page under docs, by its path from the project's root.
func manualPages(t *testing.T) map[string]string {
	pages := map[string]string{}
	for _, pattern := range []string{"README.md", "docs/*.md", "docs/*/*.md"} {
		paths, _ := fs.Glob(project, pattern)
		if len(paths) == 0 {
			t.Fatalf("there is no %s", pattern)
		}
		for _, page := range paths {
			text, err := fs.ReadFile(project, page)
			check(t, err)
			pages[page] = string(text)
		}
	}
	return pages
}

var project = os.DirFS("../..")

func TestManualExamples(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "bash")
	testenv.Program(t, "gzip")
	for page, text := range manualPages(t) {
		steps := stepsOf(text)
		if len(steps) == 0 {
			continue
		}
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			if strings.Contains(text, "\n$ curl ") {
				testenv.Program(t, "curl")
			}
			files, err := txtar.ParseFile("testdata/guides/" + strings.TrimSuffix(path.Base(page), ".md") + ".txtar")
			if errors.Is(err, fs.ErrNotExist) {
				files, err = txtar.ParseFile("testdata/guides/manual.txtar")
			}
			check(t, err)
			follow(t, append([]step{{command: string(files.Comment)}}, steps...), files)
		})
	}
}

// shownFiles returns the files that a page gives with cat.
func shownFiles(steps []step) (files []txtar.File) {
	earlier := ""
	for _, s := range steps {
		if name, isCat := strings.CutPrefix(s.command, "cat "); isCat && !strings.Contains(earlier, name) {
			files = append(files, txtar.File{Name: name, Data: []byte(strings.Join(s.want, "\n") + "\n")})
		}
		earlier += s.command + "\n"
	}
	return files
}

// awaitServer ends a command that starts a server, and sets $address once that listens.
const awaitServer = `> server.log 2>&1 &
trap 'kill $(jobs -p) 2> /dev/null || true; wait' EXIT
until address=$(grep -s -o -m 1 '127.0.0.1:[0-9]*/sparql' server.log); do kill -0 $! || { cat server.log; exit 1; }; sleep 0.1; done
address=${address%/sparql}`

// scriptOf returns a script that prints a zero byte after the output of each step, and then checks any archive.
func scriptOf(steps []step) string {
	script := "set -eo pipefail\n"
	for _, s := range steps {
		command := strings.ReplaceAll(s.command, "'http://127.0.0.1:7878", "http://$address'")
		command = strings.ReplaceAll(command, "127.0.0.1:7878", "$address")
		if server, isServer := strings.CutSuffix(command, "&"); isServer {
			command = server + awaitServer
		}
		script += command + "\nprintf '\\0'\n"
	}
	return script + "[ ! -d lodestone-data ] || lodestone check"
}

func follow(t *testing.T, steps []step, files *txtar.Archive) {
	dir := t.TempDir()
	for _, f := range append(shownFiles(steps), files.Files...) {
		if !strings.Contains(f.Name, "/") {
			check(t, os.WriteFile(filepath.Join(dir, f.Name), f.Data, 0o600))
		}
	}
	web := httptest.NewServer(guideWeb(files, dir))
	defer web.Close()
	shell := exec.CommandContext(t.Context(), "bash", "-c", scriptOf(steps))
	shell.Dir, shell.Env = dir, append(os.Environ(), "LODESTONE_PROXY="+web.URL, "LODESTONE_LISTEN=127.0.0.1:0", "no_proxy=127.0.0.1")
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
