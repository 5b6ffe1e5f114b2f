//go:build unix

package rdf_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/base/rdfio"
	"github.com/lodestone/lodestone/internal/testing/testenv"
	"github.com/lodestone/lodestone/rdf"
)

// BenchmarkAgainstPeers reads one file with our reader and with serdi or rapper,
// in turns, and reports the medians of the ratios of CPU time. "x-convert" has
// both sides write N-Quads to the null device. "x-read" has neither write, which
// only rapper offers. Run it with -benchtime 5x.
func BenchmarkAgainstPeers(b *testing.B) {
	const triples = 500_000
	for _, syntax := range streamingSyntaxes {
		b.Run(string(syntax), func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "sample")
			if err := os.WriteFile(path, sample(b, syntax, triples), 0o644); err != nil {
				b.Fatal(err)
			}
			var rates, readRatios, convertRatios []float64
			for b.Loop() {
				read := ourTime(b, syntax, path, discard)
				w, _ := rdfio.NewWriter(rdf.NQuads, io.Discard)
				convert := ourTime(b, syntax, path, w.Write)
				rates = append(rates, triples/read)
				if syntax == rdf.RDFXML {
					readRatios = append(readRatios, peerTime(b, "rapper", "-q", "-c", "-i", "rdfxml", path)/read)
					convertRatios = append(convertRatios, peerTime(b, "rapper", "-q", "-i", "rdfxml", "-o", "nquads", path)/convert)
				} else {
					convertRatios = append(convertRatios, peerTime(b, "serdi", "-b", "-f", "-i", string(syntax), "-o", "nquads", path)/convert)
				}
			}
			for unit, values := range map[string][]float64{"triples/s": rates, "x-read": readRatios, "x-convert": convertRatios} {
				if slices.Sort(values); len(values) > 0 {
					b.ReportMetric(values[len(values)/2], unit)
				}
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

func ourTime(b *testing.B, syntax rdf.Syntax, path string, emit rdf.Handler) float64 {
	used := func() time.Duration {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			b.Fatal(err)
		}
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	before := used()
	file, err := os.Open(path)
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	if err := rdfio.Read(syntax, file, rdf.ReadOptions{Report: func(p rdf.Problem) { b.Fatal(p) }}, emit); err != nil {
		b.Fatal(err)
	}
	return (used() - before).Seconds()
}

func peerTime(b *testing.B, program string, args ...string) float64 {
	cmd := exec.Command(testenv.Program(b, program), args...)
	if err := cmd.Run(); err != nil {
		b.Fatalf("%s: %v", cmd, err)
	}
	return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
}
