package cli_test

import (
	"database/sql"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/cli/demo"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// crawlDemo crawls the built-in web into a folder.
func crawlDemo(t *testing.T, dir string, times int) {
	web, err := demo.Start()
	check(t, err)
	defer web.Close()
	for range times {
		run(t, "crawl", "http://observatory.test/", "--scope", "any", "--depth", "2", "--delay", "0", "--shards", "2", "--proxy", web.Proxy, "--data", dir)
	}
}

func sortedLines(text string) string { return strings.Join(slices.Sorted(strings.Lines(text)), "") }

func copyOf(t *testing.T, dir string) string {
	copied := filepath.Join(t.TempDir(), "data")
	check(t, os.CopyFS(copied, os.DirFS(dir)))
	return copied
}

func edit(t *testing.T, path string, change func([]byte) []byte) {
	content, err := os.ReadFile(path)
	check(t, err)
	check(t, os.WriteFile(path, change(content), 0o600))
}

func execSQL(t *testing.T, dir, statement string) {
	db, err := sql.Open("sqlite", filepath.Join(dir, "catalog.db"))
	check(t, err)
	_, err = db.Exec(statement)
	check(t, err)
	check(t, db.Close())
}

// wantFinding runs a check that must fail, and name some text and a repair.
func wantFinding(t *testing.T, text string, args ...string) {
	t.Helper()
	p := command(t, append([]string{"check"}, args...)...)
	_ = p.Run()
	if out := p.stdout.String(); p.ProcessState.ExitCode() != 1 || !strings.Contains(out, text) || !strings.Contains(out, "Repair: ") {
		t.Errorf("check did not find %q, and ended with %v:\n%s%s", text, p.ProcessState, out, &p.stderr)
	}
}

func TestCheckNamesDamage(t *testing.T) {
	t.Parallel()
	sound := t.TempDir()
	crawlDemo(t, sound, 1)
	early := copyOf(t, sound)
	crawlDemo(t, sound, 1)
	run(t, "compact", "--data", sound)
	export := sortedLines(run(t, "export", "--data", sound))

	t.Run("in any file", func(t *testing.T) {
		r := rand.New(rand.NewPCG(1, 2))
		check(t, fs.WalkDir(os.DirFS(sound), ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || strings.HasPrefix(name, "store/log/") || !strings.Contains(name, "/") || name == "store/lock" {
				return err
			}
			for how, harm := range map[string]func(path string){
				"flipped": func(path string) {
					edit(t, path, func(b []byte) []byte { i := r.IntN(len(b) - 8); copy(b[i:], "\xa5damage"); return b })
				},
				"cut":     func(path string) { edit(t, path, func(b []byte) []byte { return b[:len(b)*2/3] }) },
				"missing": func(path string) { check(t, os.Remove(path)) },
			} {
				dir := copyOf(t, sound)
				harm(filepath.Join(dir, name))
				wantFinding(t, entry.Name(), "--data", dir)
				if p := command(t, "export", "--data", dir); p.Run() == nil && sortedLines(p.stdout.String()) != export {
					t.Errorf("with %s %s, an export is wrong and does not fail", name, how)
				}
			}
			return nil
		}))
	})

	t.Run("between the parts", func(t *testing.T) {
		for statement, finding := range map[string]string{
			`DELETE FROM captures WHERE id = 1`:                                                          "came from capture 1, which is not in the catalog",
			`UPDATE captures SET event_time = 7 WHERE id = 1`:                                            "came from capture 1, which is of",
			`UPDATE captures SET digest = x'00' WHERE id = 1`:                                            "does not have the SHA-256",
			`UPDATE captures SET warc_offset = warc_offset + 1`:                                          "no record starts there",
			`INSERT INTO forgettings VALUES (1, '{}', '', 1, 0, 0, 0)`:                                   "has not finished",
			`PRAGMA writable_schema = 1; UPDATE sqlite_master SET rootpage = 2 WHERE name = 'urls_seen'`: "catalog.db",
		} {
			dir := copyOf(t, sound)
			execSQL(t, dir, statement)
			wantFinding(t, finding, "--data", dir)
		}
		dir := copyOf(t, sound)
		check(t, os.RemoveAll(filepath.Join(dir, "store")))
		check(t, os.CopyFS(filepath.Join(dir, "store"), os.DirFS(filepath.Join(early, "store"))))
		wantFinding(t, "the store has no version of it", "--data", dir)
	})

	t.Run("in a backup, which the next one mends", func(t *testing.T) {
		dir, backup, restored := copyOf(t, sound), filepath.Join(t.TempDir(), "backup"), t.TempDir()
		run(t, "backup", backup, "--data", dir)
		files, _ := filepath.Glob(filepath.Join(backup, "*.warc.gz"))
		edit(t, files[0], func(b []byte) []byte { b[100]++; return b })
		wantFinding(t, files[0], "--backup", backup)
		if p := command(t, "restore", backup, "--data", restored); p.Run() == nil || !strings.Contains(p.stderr.String(), "fails its checksum") {
			t.Errorf("restoring a damaged backup: %s", &p.stderr)
		}
		run(t, "backup", backup, "--data", dir)
		run(t, "restore", backup, "--data", restored)
		run(t, "check", "--data", restored)

		files, _ = filepath.Glob(filepath.Join(dir, "captures", "*"))
		check(t, os.Remove(files[0]))
		if p := command(t, "backup", backup, "--data", dir); p.Run() == nil || !strings.Contains(p.stderr.String(), "stays as it was") {
			t.Errorf("backing up an archive that has lost a file: %s", &p.stderr)
		}
		run(t, "check", "--backup", backup)
	})

	t.Run("of a forget that was cut short", func(t *testing.T) {
		dir := copyOf(t, sound)
		execSQL(t, dir, `INSERT INTO forgettings VALUES (1, '{"hosts":["atlas.test"]}', '', 1, 0, 0, 0)`)
		run(t, "forget", "--resume", "--data", dir)
		run(t, "check", "--data", dir)
		if graphs := run(t, "query", "--data", dir, "SELECT DISTINCT ?g { GRAPH ?g {?s ?p ?o} }"); strings.Contains(graphs, "atlas.test") || !strings.Contains(graphs, "observatory.test") {
			t.Errorf("the graphs are\n%s", graphs)
		}
	})
}
