//go:build linux

package endurance_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"strconv"
	"strings"
)

var times = strings.Repeat

// numbered repeats a text, with its number for each § and the next for each ¶.
func numbered(text string, n int) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(strings.ReplaceAll(strings.ReplaceAll(text, "§", strconv.Itoa(i)), "¶", strconv.Itoa(i+1)))
	}
	return b.String()
}

// An endless reader repeats a block for ever, so only a limit can end its reading.
type endless struct {
	block string
	at    int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.block[e.at:])
	e.at = (e.at + n) % len(e.block)
	return n, nil
}

func forever(start, unit string) io.Reader {
	return io.MultiReader(strings.NewReader(start), &endless{block: times(unit, 1+1<<16/len(unit))})
}

func gzipped(text string, layers int) string {
	for range layers {
		var b bytes.Buffer
		z := gzip.NewWriter(&b)
		_, _ = io.WriteString(z, text)
		z.Close()
		text = b.String()
	}
	return text
}

// tarMembers returns members of a tar file, without its end.
func tarMembers(content string, n int) string {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	for i := range n {
		_ = w.WriteHeader(&tar.Header{Name: fmt.Sprint(i, ".nt"), Size: int64(len(content))})
		_, _ = io.WriteString(w, content)
	}
	_ = w.Flush()
	return b.String()
}

const (
	triple   = "<a:s> <a:p> <a:o> .\n"
	turtle   = "@prefix : <a:> .\n"
	rdfRoot  = `<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="a:">`
	jsonRoot = `{"@context": {"@vocab": "a:"}, `
	htmlRoot = `<!DOCTYPE html><html><body>`
	itemRoot = `<div itemscope itemtype="http://schema.org/Thing"`
)
