package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/pprof"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/cli/bench"
	"github.com/lodestone/lodestone/internal/cli/bench/report"
	"github.com/lodestone/lodestone/internal/cli/progress"
)

// benchFlags are those that all benchmarks share.
type benchFlags struct {
	seed                 uint64
	dir, report, profile string
}

func (a *app) benchCommand() *cobra.Command {
	f := new(benchFlags)
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure loads, crawls, queries and history on this machine",
		Long: `Measure loads, crawls, queries and history on this machine.

Each benchmark makes its own data and a temporary archive, which it removes.
Your archive is not touched, and nothing leaves this machine without --server.`,
		Example: "  lodestone bench ingest --quads 50M --report ingest.html\n  lodestone bench query --json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return usagef("choose a benchmark: ingest, pages, documents, crawl, query or history")
		},
	}
	flags := cmd.PersistentFlags()
	flags.Uint64Var(&f.seed, "seed", 1, "the `number` that the data is made from")
	flags.StringVar(&f.dir, "dir", "", "the `folder`, and so the disk, for the temporary archive (default: the system's)")
	flags.StringVar(&f.report, "report", "", "also write a report with charts to this HTML `file`")
	flags.StringVar(&f.profile, "cpu-profile", "", "write a profile for 'go tool pprof' to this `file`")
	cmd.AddCommand(a.benchIngestCommand(f), a.benchPagesCommand(f), a.benchDocumentsCommand(f), a.benchVersionsCommand(f),
		a.benchCrawlCommand(f), a.benchQueryCommand(f), a.benchHistoryCommand(f))
	return cmd
}

// benchAction makes a command run the benchmark that prepare returns.
func (a *app) benchAction(cmd *cobra.Command, f *benchFlags, prepare func(context.Context) (bench.Benchmark, error)) *cobra.Command {
	cmd.Args = cobra.NoArgs
	cmd.RunE = action(func(ctx context.Context, _ []string) error {
		switch flags := cmd.Flags(); {
		case flags.Changed("data"):
			return usagef("bench makes a temporary archive, so it takes no --data: --dir chooses the disk")
		case flags.Changed("server") && cmd.Name() != "ingest" && cmd.Name() != "crawl":
			return usagef("only 'bench ingest' and 'bench crawl' take --server")
		}
		benchmark, err := prepare(ctx)
		if err != nil {
			return err
		}
		return a.bench(ctx, cmd, f, benchmark)
	})
	return cmd
}

func (a *app) bench(ctx context.Context, cmd *cobra.Command, f *benchFlags, benchmark bench.Benchmark) (err error) {
	b := &bench.Bench{Seed: f.seed, Dir: f.dir, Version: versionText()}
	if b.Program, err = os.Executable(); err != nil {
		return err
	}
	var html *os.File
	if f.report != "" { // A bad path is better found before hours of work.
		if html, err = os.Create(f.report); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, html.Close()) }()
	}
	if f.profile != "" {
		profile, err := os.Create(f.profile)
		if err != nil {
			return err
		}
		defer profile.Close()
		if err := pprof.StartCPUProfile(profile); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	meter := progress.Start(a.stderr, b.State)
	b.Note = meter.Printf
	result, err := b.Run(ctx, benchmark)
	meter.Stop()

	page := result.Page(cmd.CommandPath())
	page.Facts = append(page.Facts, report.Fact{Name: "Command", Value: commandLine(cmd)})
	if html != nil {
		err = errors.Join(err, page.WriteHTML(html))
	}
	if a.json {
		return errors.Join(err, printJSON(a.stdout, result))
	}
	return errors.Join(err, a.printPage(page))
}

// commandLine repeats a command without what may be secret.
func commandLine(cmd *cobra.Command) string {
	line := cmd.CommandPath()
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		switch list, isList := flag.Value.(pflag.SliceValue); {
		case flag.Name == "token" || flag.Name == "server":
			line += " --" + flag.Name + "=..."
		case isList:
			line += " --" + flag.Name + "=" + strings.Join(list.GetSlice(), ",")
		default:
			line += " --" + flag.Name + "=" + quote(flag.Value.String())
		}
	})
	return line
}

func (a *app) printPage(page report.Page) error {
	if len(page.Sections) == 0 {
		return nil
	}
	for _, fact := range page.Facts {
		a.say("%-10s %s", fact.Name, fact.Value)
	}
	for _, section := range page.Sections {
		a.say("")
		a.say("%s", section.Title)
		t := newTable(a.stdout, section.Headings...)
		for _, row := range section.Rows {
			t.row(row...)
		}
		if err := t.Flush(); err != nil {
			return err
		}
		for _, note := range section.Notes {
			a.say("%s", note)
		}
	}
	return nil
}

// countFlag reads a number from 1 up, such as 500, 20k or 1.5M.
func countFlag(target *int64, initial int64) pflag.Value {
	*target = initial
	parse := func(text string) (int64, error) {
		n, err := units.ParseBytes(text)
		if err != nil || n < 1 || n > 1e12 || strings.ContainsAny(text, "iIbB") {
			return 0, fmt.Errorf("%q is not a count such as 500, 20k or 1.5M", text)
		}
		return n, nil
	}
	show := func(n int64) string {
		suffix := 0
		for ; n%1000 == 0 && suffix < 3; suffix++ {
			n /= 1000
		}
		return fmt.Sprint(n, []string{"", "k", "M", "G"}[suffix])
	}
	return parsedFlag[int64]{target, "count", parse, show}
}
