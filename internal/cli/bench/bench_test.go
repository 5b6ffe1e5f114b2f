package bench

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/cli/bench/report"
	"github.com/lodestone/lodestone/internal/service/api"
)

func TestLatency(t *testing.T) {
	var s samples
	for i := 20; i > 0; i-- {
		s = append(s, float64(i))
	}
	if got, want := s.latency(), (Latency{Runs: 20, Median: 10.5, P95: 19, Max: 20}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestIngestIntoServer(t *testing.T) {
	host := &Bench{scratch: t.TempDir()}
	if _, err := host.withServer(t.Context(), "server", 0, func(c *api.Client) error {
		b := &Bench{Seed: 1, Dir: t.TempDir(), Note: t.Logf}
		in := Ingest{Quads: 3000, Step: 1000, DocumentQuads: 100, Inserts: 2, Server: c}
		r, err := b.Run(t.Context(), in)
		if err != nil {
			return err
		}
		steps, documents := r.Ingest[0].Steps, int64(1+2+2)
		for _, s := range steps {
			documents += s.Documents
		}
		held, err := status(t.Context(), c)
		if len(steps) != 3 || held.Documents != documents || held.Quads < steps[2].TotalQuads || steps[2].TotalQuads < 3000 {
			t.Errorf("the steps are %+v, and the server holds %+v", steps, held)
		}
		if _, err := b.Run(t.Context(), in); err == nil || !strings.Contains(err.Error(), "another --seed") {
			t.Errorf("the same data again: %v", err)
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
}

func TestInterruptionKeepsFiguresAndNoFiles(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	b := &Bench{Dir: t.TempDir(), Note: func(format string, _ ...any) {
		if strings.Contains(format, "on disk") { // the first step has ended
			interrupt()
		}
	}}
	r, err := b.Run(ctx, Ingest{Quads: 1e6, Step: 1000, DocumentQuads: 100, Inserts: 1, Shards: []int{1}})
	if !errors.Is(err, context.Canceled) || r.Stopped == "" || len(r.Ingest[0].Steps) != 1 {
		t.Errorf("got %v and %+v", err, r.Ingest[0])
	}
	if left, _ := os.ReadDir(b.Dir); len(left) > 0 {
		t.Errorf("%v was left", left)
	}
}

func TestGrowthIgnoresShortRemainder(t *testing.T) {
	r := IngestResult{StepQuads: 100, Steps: []Step{
		{Quads: 100, Cost: Cost{Seconds: 1}}, {Quads: 100, Cost: Cost{Seconds: 3}}, {Quads: 5, Cost: Cost{Seconds: 1}, TotalQuads: 205},
	}}
	var section report.Section
	r.addTotal(&section)
	if row := section.Rows[0]; row[2] != "5.00" || row[len(row)-1] != "3.00x" {
		t.Errorf("got %q", row)
	}
}
