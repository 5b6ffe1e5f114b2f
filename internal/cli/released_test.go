package cli_test

import (
	"archive/zip"
	"bufio"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/lodestone/lodestone/internal/cli/demo"
)

var keepRelease = flag.String("keep-release", "", "write a new sample of the stored formats to testdata/released, under this name")

// questions are put to a sample when it is made. Their answers must hold for good.
var questions = []string{
	"export",
	"export --as-of 2026-01-01",
	"query --format tsv --epoch FIRST SELECT*{?s?p?o}",
	"query --format tsv SELECT(COUNT(*)AS?n){?s?p?o.FILTER(?o>1)}",
	"history --all http://people.test/ada",
	"diff http://observatory.test/ --from 2026-01-01 --to now",
	"log 2",
	"capture 1",
	"watch tail names --exit",
	"forget --list",
	"export --source observatory",
	"export --source retired",
	"search --json ada",
}

// Each sample holds an archive as a crash left it, a backup, and what they answered then.
func TestReleasedArchivesOpenWhole(t *testing.T) {
	t.Parallel()
	if *keepRelease != "" {
		makeSample(t, filepath.Join("testdata", "released", *keepRelease+".zip"))
	}
	samples, _ := filepath.Glob("testdata/released/*.zip")
	if len(samples) == 0 {
		t.Fatal("there is no sample")
	}
	for _, sample := range samples {
		files, err := zip.OpenReader(sample)
		check(t, err)
		dir := t.TempDir()
		check(t, os.CopyFS(dir, files))
		check(t, files.Close())
		answers, err := txtar.ParseFile(filepath.Join(dir, "answers.txt"))
		check(t, err)
		run(t, "restore", filepath.Join(dir, "backup"), "--data", filepath.Join(dir, "restored"))
		run(t, "load", "--document", "urn:last", "--time", "2026-02-01", filepath.Join(dir, "last.nt"), "--data", filepath.Join(dir, "restored"))
		for _, data := range []string{filepath.Join(dir, "crashed"), filepath.Join(dir, "restored")} {
			run(t, "check", "--data", data)
			for _, a := range answers.Files {
				if got := sortedLines(run(t, append(strings.Fields(a.Name), "--data", data)...)); got != string(a.Data) {
					t.Errorf("%s: in %s, %s gives\n%s\nand gave\n%s", sample, filepath.Base(data), a.Name, got, a.Data)
				}
			}
		}
	}
}

// runSources harvests the demo's web as two sources, and retires one.
func runSources(t *testing.T, data string) {
	web, err := demo.Start()
	check(t, err)
	defer web.Close()
	file := filepath.Join(t.TempDir(), "sources.yaml")
	check(t, os.WriteFile(file, []byte(`defaults: {delay: 0s, scope: any, seeds: [http://observatory.test/]}
sources: [{name: observatory, depth: 1}, {name: retired, depth: 2}]`), 0o600))
	for _, args := range [][]string{{"apply", file}, {"run", "--proxy", web.Proxy}, {"retire", "retired"}, {"pause", "observatory"}} {
		run(t, append([]string{"source", "--data", data}, args...)...)
	}
}

func makeSample(t *testing.T, name string) {
	dir := t.TempDir()
	data := filepath.Join(dir, "crashed")
	lodestone := func(args ...string) string { return run(t, append(args, "--data", data)...) }
	load := func(document, at, text string) {
		check(t, os.WriteFile(filepath.Join(dir, "last.nt"), []byte(text), 0o600))
		lodestone("load", filepath.Join(dir, "last.nt"), "--input-format", "trig", "--document", document, "--time", at, "--keep-raw", "--shards", "2")
	}
	const ada = `PREFIX xsd: <http://www.w3.org/2001/XMLSchema#> <#me> <http://xmlns.com/foaf/0.1/name> %q@en ;
		<#has> 1, 2.50, 3e0, true, "2026-01-01"^^xsd:date, "2026-01-01T00:00:00Z"^^xsd:dateTime, "x"@ar--rtl, [ <#is> <<( <#a> <#b> <#c> )>> ] .
		<urn:graph> { <#me> <#in> <urn:graph> }`
	load("http://people.test/ada", "2026-01-01", fmt.Sprintf(ada, "Ada"))
	first := runJSON[struct{ Epoch string }](t, "status", "--data", data)[0].Epoch
	lodestone("watch", "add", "--name", "names", "SELECT ?name { ?s foaf:name ?name }")
	load("http://people.test/ada", "2026-01-02", fmt.Sprintf(ada, "Ada L."))
	load("urn:gone", "2026-01-02", "<urn:a> <urn:b> <urn:c> .")
	crawlDemo(t, data, 4)
	runSources(t, data)
	lodestone("expire", "--older-than", "1ms")
	lodestone("search", "ada") // which builds the index of words
	lodestone("forget", "urn:gone", "--reason", "a sample")
	lodestone("backup", filepath.Join(dir, "backup"))

	server := command(t, "serve", "--listen", "127.0.0.1:0", "--data", data)
	server.Stderr = nil
	said, err := server.StderrPipe()
	check(t, err)
	check(t, server.Start())
	_, _ = bufio.NewReader(said).ReadString('\n')
	load("urn:last", "2026-02-01", "<urn:only> <urn:in> \"the commit log\" .\n")
	var answers txtar.Archive
	for _, q := range questions {
		q = strings.Replace(q, "FIRST", first, 1)
		answers.Files = append(answers.Files, txtar.File{Name: q, Data: []byte(sortedLines(lodestone(strings.Fields(q)...)))})
	}
	check(t, server.Process.Kill())
	_ = server.Wait()

	check(t, os.RemoveAll(filepath.Join(data, "tmp")))
	check(t, os.WriteFile(filepath.Join(dir, "answers.txt"), txtar.Format(&answers), 0o600))
	check(t, os.MkdirAll(filepath.Dir(name), 0o750))
	file, err := os.OpenFile(name, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	check(t, err)
	packed := zip.NewWriter(file)
	check(t, packed.AddFS(os.DirFS(dir)))
	check(t, packed.Close())
	check(t, file.Close())
}
