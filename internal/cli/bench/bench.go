// Package bench measures Lodestone on the user's machine. Each benchmark works on
// temporary archives through the HTTP interface, as commands do, with every write
// durable, and checks that the work it timed was done.
package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/cli/bench/report"
	"github.com/lodestone/lodestone/internal/cli/progress"
)

// A Bench is what all benchmarks share.
type Bench struct {
	Seed uint64
	// Dir is where the temporary folder is made; "" is the system's choice.
	Dir string
	// Program is the lodestone executable, and Version its version.
	Program, Version string
	// Note hears what the user should know.
	Note func(format string, args ...any)

	scratch string
	state   atomic.Pointer[progress.State]
}

// A Benchmark is an Ingest, Pages, Documents, Versions, a Crawl, a Query or a History.
type Benchmark interface {
	// run adds figures to the result as it gets them.
	run(ctx context.Context, b *Bench, r *Result) error
}

// A Result has the figures of one benchmark, and what they were measured on.
type Result struct {
	Version  string    `json:"version"`
	Started  time.Time `json:"started"`
	Seed     uint64    `json:"seed"`
	Hardware Hardware  `json:"hardware"`
	// Stopped says why the figures are incomplete, if they are.
	Stopped string `json:"stopped,omitempty"`

	Ingest  []*IngestResult `json:"ingest,omitempty"`
	Shape   *ShapeResult    `json:"shape,omitempty"`
	Crawl   *CrawlResult    `json:"crawl,omitempty"`
	Query   *QueryResult    `json:"query,omitempty"`
	History *HistoryResult  `json:"history,omitempty"`
}

// Run runs a benchmark and removes its files. With an error, the result has the figures so far.
func (b *Bench) Run(ctx context.Context, benchmark Benchmark) (r Result, err error) {
	r = Result{Version: b.Version, Started: time.Now().UTC().Truncate(time.Second), Seed: b.Seed, Hardware: hardware()}
	if b.scratch, err = os.MkdirTemp(b.Dir, "lodestone-bench-"); err != nil {
		err = fmt.Errorf("making the temporary folder: %w", err)
	} else {
		r.Hardware.MemoryDisk = diskOf(b.scratch).inMemory
		if r.Hardware.MemoryDisk {
			b.Note("%s is in memory, where syncing costs nothing: choose a folder on a disk with --dir.", b.scratch)
		}
		if err = benchmark.run(ctx, b, &r); err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		err = errors.Join(err, os.RemoveAll(b.scratch))
	}
	if err != nil {
		r.Stopped = err.Error()
	}
	return r, err
}

// State says how far the benchmark has come. Any goroutine may call it.
func (b *Bench) State() progress.State {
	if s := b.state.Load(); s != nil {
		return *s
	}
	return progress.State{Text: "starting"}
}

func (b *Bench) show(what string, done, total int64, noun string) {
	b.state.Store(&progress.State{Done: done, Total: total, Text: fmt.Sprintf("%s: %s of %s", what, units.Number(done), units.Count(total, noun))})
}

func (b *Bench) announce(what string) { b.state.Store(&progress.State{Text: what}) }

// Page lays the result out for people.
func (r Result) Page(title string) report.Page {
	h := r.Hardware
	machine := fmt.Sprintf("%s, %s", h.Processor, units.Count(int64(h.Cores), "core"))
	if h.MemoryBytes > 0 {
		machine += ", " + units.Bytes(h.MemoryBytes)
	}
	machine += ", " + h.System
	if h.MemoryDisk {
		machine += ", archives in memory"
	}
	p := report.Page{Title: title, Stopped: r.Stopped, Facts: []report.Fact{
		{Name: "Machine", Value: machine},
		{Name: "Lodestone", Value: r.Version + ", " + runtime.Version()},
		{Name: "Run", Value: fmt.Sprintf("%s, seed %d", r.Started.Format(time.RFC3339), r.Seed)},
	}}
	var sections []report.Section
	switch {
	case r.Ingest != nil:
		sections = ingestSections(r.Ingest)
	case r.Shape != nil:
		sections = r.Shape.sections()
	case r.Crawl != nil:
		sections = r.Crawl.sections()
	case r.Query != nil:
		sections = r.Query.sections()
	case r.History != nil:
		sections = r.History.sections()
	}
	for _, s := range sections {
		if len(s.Rows) > 0 {
			p.Sections = append(p.Sections, s)
		}
	}
	return p
}
