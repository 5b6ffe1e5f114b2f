package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/cli/bench/dataset"
	"github.com/lodestone/lodestone/internal/cli/bench/report"
	"github.com/lodestone/lodestone/internal/roles/node"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/client"
)

// Pages times the load of a WARC file of HTML pages, beside only unpacking it.
type Pages struct {
	Pages int64
	// From, if set, is a WARC file whose replies are repeated under other URLs, in place of generated pages.
	From string
}

// Documents times the load of a WARC file of small documents, beside the same statements as one file.
type Documents struct {
	Documents int64
	// From is as in Pages.
	From string
}

// Versions times the load of a WARC file with one URL's long history, beside the same replies under a URL each.
type Versions struct {
	Versions int64
	// From is as in Pages.
	From string
}

// A ShapeResult compares a load with the work that it is held to.
type ShapeResult struct {
	Shape string `json:"shape"`
	// Records counts the replies in the WARC file, and Bytes their bodies.
	Records int64 `json:"records"`
	Bytes   int64 `json:"bytes"`
	// Documents counts those that had data.
	Documents int64 `json:"documents"`
	Quads     int64 `json:"quads"`
	// Load includes opening and closing the archive.
	Load         Cost   `json:"load"`
	Baseline     Cost   `json:"baseline"`
	BaselineName string `json:"baseline_name"`
}

func (p Pages) run(ctx context.Context, b *Bench, r *Result) error {
	replies, err := repliesOf(ctx, p.From, p.Pages, b.world("pages", p.Pages, 1).Page)
	if err != nil {
		return err
	}
	result, path, err := b.loadShape(ctx, "pages", p.Pages, replies, p.From == "")
	if err != nil {
		return err
	}
	r.Shape, result.BaselineName = result, "only unpacking it"
	result.Baseline, err = costOf(func() error {
		return withFile(path, func(file io.Reader) error {
			return filters.Unpack(ctx, filters.Input{Body: file}, filters.Options{}, func(f filters.File) error {
				_, err := io.Copy(io.Discard, f.Body)
				return err
			})
		})
	})
	return err
}

func (d Documents) run(ctx context.Context, b *Bench, r *Result) error {
	replies, err := repliesOf(ctx, d.From, d.Documents, b.world("documents", d.Documents, 1).Reply)
	if err != nil {
		return err
	}
	result, path, err := b.loadShape(ctx, "small documents", d.Documents, replies, d.From == "")
	if err != nil {
		return err
	}
	r.Shape, result.BaselineName = result, "its statements as one N-Quads file"
	b.announce("writing the statements as one file")
	dump := b.folder("dump.nq")
	if err := dataset.WriteDump(ctx, dump, path); err != nil {
		return err
	}
	cost, stored, err := b.timeLoad(ctx, dump)
	if err == nil && stored.Quads != result.Quads {
		b.Note("The one file has %s, and the documents %s.", units.Count(stored.Quads, "quad"), units.Number(result.Quads))
	}
	result.Baseline = cost
	return err
}

func (v Versions) run(ctx context.Context, b *Bench, r *Result) error {
	replies, err := repliesOf(ctx, v.From, v.Versions, b.world("versions", v.Versions, 1).Reply)
	if err != nil {
		return err
	}
	result, _, err := b.loadShape(ctx, "versions of one URL", v.Versions, replies.Under(replies(0).URL), v.From == "")
	if err != nil {
		return err
	}
	r.Shape, result.BaselineName = result, "the same under a URL each"
	apart, _, err := b.loadShape(ctx, "as many URLs", v.Versions, replies, v.From == "")
	if err == nil {
		result.Baseline = apart.Load
	}
	return err
}

// repliesOf returns the replies in a user's WARC file or, given none, the generated ones.
func repliesOf(ctx context.Context, from string, n int64, generated dataset.Replies) (dataset.Replies, error) {
	if from == "" {
		return generated, nil
	}
	replies, err := dataset.ReadReplies(ctx, from, n)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", from, err)
	}
	return replies, nil
}

// loadShape writes a WARC file of n replies, and times its load.
func (b *Bench) loadShape(ctx context.Context, shape string, n int64, reply dataset.Replies, allHaveData bool) (_ *ShapeResult, path string, err error) {
	b.announce("writing a WARC file of " + shape)
	result, path := &ShapeResult{Shape: shape, Records: n}, b.folder("input.warc.gz")
	if result.Bytes, err = dataset.WriteWARC(ctx, path, n, reply); err != nil {
		return nil, "", err
	}
	cost, stored, err := b.timeLoad(ctx, path)
	if seen := stored.Documents + stored.NotRDF + stored.Failed; err == nil && (seen != n || allHaveData && stored.Documents != n) {
		err = fmt.Errorf("of %d records, %d were read and %d stored", n, seen, stored.Documents)
	}
	result.Load, result.Documents, result.Quads = cost, stored.Documents, stored.Quads
	return result, path, err
}

// timeLoad loads a file into a new archive.
func (b *Bench) timeLoad(ctx context.Context, path string) (cost Cost, stored ingest.Result, err error) {
	const name = "shape"
	cost, err = costOf(func() error {
		_, err := b.withArchive(ctx, name, node.Options{}, func(n *node.Node) error {
			b.announce("loading")
			return withFile(path, func(file io.Reader) error {
				return client.Client{HTTP: n.Client()}.Load(ctx, client.Upload{Document: "urn:lodestone:bench", Body: file}, func(event api.LoadEvent) error {
					if event.Result != nil {
						stored = *event.Result
					}
					if event.Failure != nil {
						return errors.New(event.Failure.Reason)
					}
					return nil
				})
			})
		})
		return err
	})
	return cost, stored, errors.Join(err, os.RemoveAll(b.folder(name)))
}

func withFile(path string, use func(io.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return use(file)
}

func (r *ShapeResult) sections() []report.Section {
	s := report.Section{Title: "A WARC file of " + r.Shape, Headings: []string{"WORK", "SECONDS", "CPU S", "RECORDS/S", "PEAK HEAP MiB"}}
	row := func(name string, c Cost) {
		if c.Seconds > 0 {
			s.Row(name, report.Figure(c.Seconds), report.Figure(c.CPUSeconds), report.Figure(float64(r.Records)/c.Seconds), report.Figure(float64(c.PeakHeapBytes)/mebibyte))
		}
	}
	row("loading it", r.Load)
	row(r.BaselineName, r.Baseline)
	s.Row("ratio", report.Ratio(r.Load.Seconds, r.Baseline.Seconds), report.Ratio(r.Load.CPUSeconds, r.Baseline.CPUSeconds), "-", "-")
	s.Notes = []string{fmt.Sprintf("%s of %s gave %s with %s.", units.Count(r.Records, "record"), units.Bytes(r.Bytes), units.Count(r.Documents, "document"), units.Count(r.Quads, "quad"))}
	return []report.Section{s}
}
