package testenv

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// A CorpusFile is a row of the corpus's expected.tsv.
type CorpusFile struct {
	Name   string // its path within the corpus
	Path   string // where it was unpacked
	Format string
	Base   string
	Quads  int    // distinct; 0 if the reference parsers gave no count
	Status string // agreed, majority, disputed or rejected
	Notes  string
}

// Corpus unpacks the corpus of published RDF files and lists it.
func Corpus(t testing.TB) []CorpusFile {
	t.Helper()
	table, err := os.ReadFile(Shared(t, "corpus/expected.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	dir := Unpack(t, "corpus/core.tar.gz", "corpus/bulk.tar.gz")
	var files []CorpusFile
	for _, line := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		cells := strings.Split(line, "\t")
		quads, _ := strconv.Atoi(cells[3])
		files = append(files, CorpusFile{
			Name: cells[0], Path: filepath.Join(dir, "corpus", cells[0]),
			Format: cells[1], Base: cells[2], Quads: quads, Status: cells[5], Notes: cells[7],
		})
	}
	return files
}
