package bench

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"time"

	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/cli/bench/dataset"
	"github.com/lodestone/lodestone/internal/roles/node"
	"github.com/lodestone/lodestone/internal/service/api"
)

// Ingest fills an archive step by step, and times small inserts before and after.
type Ingest struct {
	Quads, Step int64
	// DocumentQuads is the size of generated documents.
	DocumentQuads int64
	// From, if set, is multiplied in place of generated data. NewSubjects is as in dataset.CopyOptions.
	From        []dataset.File
	NewSubjects bool
	// Shards has an archive filled for each number, unless there is a Server, which keeps the data.
	Shards  []int
	Server  *api.Client
	Inserts int64
	// KeepFree is the disk space to leave.
	KeepFree int64
}

// An IngestResult is the filling of one archive.
type IngestResult struct {
	Shards int `json:"shards"`
	// Server says that the archive was a server's, whose processor time and heap are not known.
	Server bool `json:"server,omitempty"`
	// QuadsBefore is what a server held at the start.
	QuadsBefore int64  `json:"quads_before,omitempty"`
	StepQuads   int64  `json:"step_quads"`
	Steps       []Step `json:"steps"`
	// SourceRate is how many quads a second are made when nothing stores them.
	SourceRate   float64 `json:"source_quads_per_second"`
	InsertBefore Latency `json:"insert_before,omitzero"`
	InsertAfter  Latency `json:"insert_after,omitzero"`
	// CloseSeconds is the time of the last checkpoint, and ClosedBytes the data folder's size after it.
	CloseSeconds float64 `json:"close_seconds,omitempty"`
	ClosedBytes  int64   `json:"closed_bytes,omitempty"`
	OneShot      OneShot `json:"one_shot,omitzero"`
}

// A Step is a stretch of a load. It ends with a whole document.
type Step struct {
	Quads     int64 `json:"quads"`
	Documents int64 `json:"documents"`
	Cost
	// TotalQuads and DiskBytes are those at its end. In a cluster, DiskBytes is the shards' alone.
	TotalQuads int64 `json:"total_quads"`
	DiskBytes  int64 `json:"disk_bytes"`
}

func (in Ingest) run(ctx context.Context, b *Bench, r *Result) error {
	source, err := in.source(ctx, b)
	if err != nil {
		return err
	}
	rate, err := in.sourceRate(source)
	if err != nil {
		return err
	}
	begin := func(shards int) *ingestRun {
		f := &ingestRun{Ingest: in, b: b, result: &IngestResult{Shards: shards, Server: in.Server != nil, StepQuads: min(in.Step, in.Quads), SourceRate: rate}}
		f.bulk.source, f.small.source = source, b.world("inserts", 2*in.Inserts+1, 1)
		r.Ingest = append(r.Ingest, f.result)
		return f
	}
	if in.Server != nil {
		return begin(0).fillServer(ctx)
	}
	for _, shards := range in.Shards {
		if err := begin(shards).fillTemporary(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (in Ingest) source(ctx context.Context, b *Bench) (dataset.Source, error) {
	if in.From == nil {
		return b.world("ingest", dataset.Entities(in.Quads), dataset.Entities(min(in.DocumentQuads, in.Step, in.Quads))), nil
	}
	b.announce("reading the documents to multiply")
	return dataset.ReadCopies(ctx, in.From, dataset.CopyOptions{Seed: b.Seed, NewSubjects: in.NewSubjects, Note: b.Note})
}

func (in Ingest) sourceRate(source dataset.Source) (float64, error) {
	if _, err := source.Write(io.Discard, 0); err != nil { // to warm up
		return 0, err
	}
	var made int64
	sink, start := bufio.NewWriterSize(io.Discard, feedBuffer), time.Now()
	for n := int64(0); made < min(in.Quads, requestQuads); n++ {
		quads, err := source.Write(sink, n)
		made += quads
		if err != nil {
			return 0, err
		}
	}
	return float64(made) / max(time.Since(start), 1).Seconds(), nil
}

// A ingestRun is the work on one archive.
type ingestRun struct {
	Ingest
	b           *Bench
	result      *IngestResult
	bulk, small feed
	size        func() int64 // of a temporary archive
}

func (f *ingestRun) fillServer(ctx context.Context) error {
	before, err := status(ctx, f.Server)
	if err != nil {
		return err
	}
	f.result.Shards, f.result.QuadsBefore = before.Shards, before.Quads
	return f.fill(ctx, f.Server)
}

func (f *ingestRun) fillTemporary(ctx context.Context) error {
	const name = "ingest"
	debug.FreeOSMemory() // what came before is not this archive's heap
	var filled time.Time
	bytes, err := f.b.withArchive(ctx, name, sharded(f.result.Shards), func(n *node.Node) error {
		defer func() { filled = time.Now() }()
		f.size = n.Folder.Size
		return f.fill(ctx, n.Client())
	})
	if err != nil {
		return err
	}
	f.result.CloseSeconds, f.result.ClosedBytes = time.Since(filled).Seconds(), bytes
	f.result.OneShot, err = f.b.oneShot(ctx, name, f.b.world("inserts", 1, 1).IRI(0))
	return errors.Join(err, os.RemoveAll(f.b.folder(name)))
}

func (f *ingestRun) fill(ctx context.Context, c *api.Client) (err error) {
	f.bulk.client, f.small.client = c, c
	if err := f.small.send(ctx, 1, unbounded); err != nil { // to warm up
		return err
	}
	if f.small.stored.Changed == 0 {
		return errors.New("the server holds this benchmark's data already, and would only compare it: choose another --seed")
	}
	if f.result.InsertBefore, err = f.insert(ctx); err != nil {
		return err
	}
	for err == nil && f.bulk.stored.Quads < f.Quads {
		err = f.step(ctx, min((f.bulk.stored.Quads/f.Step+1)*f.Step, f.Quads))
	}
	if err != nil && !errors.Is(err, errDiskFull) {
		return err
	}
	after, insertErr := f.insert(ctx)
	f.result.InsertAfter = after
	return errors.Join(err, insertErr)
}

// insert loads new documents of one entity, each with a commit of its own.
func (f *ingestRun) insert(ctx context.Context) (Latency, error) {
	var times samples
	for i := range f.Inserts {
		f.b.show("small inserts", i, f.Inserts, "document")
		if err := times.time(func() error { return f.small.send(ctx, f.small.next+1, unbounded) }); err != nil {
			return Latency{}, err
		}
	}
	return times.latency(), nil
}

// step loads until the goal is reached, and records what it did even if it is stopped.
func (f *ingestRun) step(ctx context.Context, goal int64) error {
	before, now := f.bulk.stored, &f.bulk.stored
	cost, err := costOf(func() (err error) {
		for err == nil && now.Quads < goal {
			f.b.show(f.result.name(), now.Quads, f.Quads, "quad")
			if err = f.checkDisk(); err == nil {
				err = f.bulk.send(ctx, unbounded, goal-now.Quads)
			}
		}
		return err
	})
	if now.Quads == before.Quads || err != nil && !errors.Is(err, errDiskFull) {
		return err
	}
	s := Step{Quads: now.Quads - before.Quads, Documents: now.Documents - before.Documents, Cost: cost, TotalQuads: now.Quads}
	if f.Server == nil {
		s.DiskBytes = f.size()
	} else {
		held, statusErr := status(ctx, f.Server)
		s.Cost, s.DiskBytes, err = Cost{Seconds: cost.Seconds}, max(held.Bytes, held.IndexBytes), statusErr
	}
	f.result.Steps = append(f.result.Steps, s)
	if goal < f.Quads {
		f.b.Note("%s: %s, the last %s in %.1f s; %s on disk", f.result.name(), units.Count(s.TotalQuads, "quad"), units.Number(s.Quads), s.Seconds, units.Bytes(s.DiskBytes))
	}
	return err
}

var errDiskFull = errors.New("stopped before the disk fills")

// checkDisk leaves room for a merge, which writes its segment before it removes those that it read.
func (f *ingestRun) checkDisk() error {
	if f.Server != nil {
		return nil
	}
	free, merge := diskOf(f.b.scratch).free, f.size()/2
	if free-merge >= f.KeepFree {
		return nil
	}
	return fmt.Errorf("%w, at %s: %s is free, merging may need %s, and --keep-free is %s; --dir chooses another disk",
		errDiskFull, units.Count(f.bulk.stored.Quads, "quad"), units.Bytes(free), units.Bytes(merge), units.Bytes(f.KeepFree))
}
