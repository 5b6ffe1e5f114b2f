package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"
	"github.com/spf13/cobra"

	"github.com/lodestone/lodestone/internal/cli/progress"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/client"
	"github.com/lodestone/lodestone/rdf"
)

// documentName returns the IRI that an argument stands for: itself, or the URL of a file.
func documentName(arg string) string {
	if strings.HasPrefix(arg, "<") && strings.HasSuffix(arg, ">") {
		return arg[1 : len(arg)-1]
	}
	if _, err := os.Stat(arg); err == nil || !rdf.IsAbsolute(arg) {
		return fileURL(arg)
	}
	return arg
}

// columnTime writes a time so that a column of them lines up, and --as-of can take it.
func columnTime(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.UTC().Format("2006-01-02T15:04:05.000000Z")
}

func (a *app) historyCommand() *cobra.Command {
	var at api.Moment
	var all bool
	cmd := &cobra.Command{
		Use:   "history IRI",
		Short: "List the versions at which a document changed",
		Long: `List the versions at which a document changed, oldest first.

An IRI with a fragment, one that redirects, and the path of a loaded file all
lead to their document. Redirects are followed as they stood at each time.
Reads go by the event time. Except on a terminal, three more times say when
the capture was recorded, when it was read, and when it was stored.`,
		Example: `  lodestone history https://example.org/vocab#Volcano
  lodestone history --all dumps/catalogue.ttl`,
		Args: cobra.ExactArgs(1),
		RunE: action(func(ctx context.Context, args []string) error {
			return a.reading(ctx, func(c client.Client) error { return a.history(ctx, c, documentName(args[0]), all, at) })
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "list every sighting, also those that found no change and the checks that failed")
	momentFlags(cmd.Flags(), &at)
	return cmd
}

func (a *app) history(ctx context.Context, c client.Client, name string, all bool, at api.Moment) error {
	var versions []api.Version
	document, listed := name, 0
	err := c.History(ctx, name, all, at, func(v api.Version) error {
		listed++
		switch {
		case v.NoVersion || v.Document == document:
		case listed == 1:
			a.note("<%s> leads to the document <%s>.", name, v.Document)
		default:
			a.note("From %s it leads to <%s>.", columnTime(v.Time), v.Document)
		}
		if !v.NoVersion {
			document = v.Document
		}
		if a.json {
			return printJSON(a.stdout, v)
		}
		versions = append(versions, v)
		return nil
	})
	if err == nil && listed == 0 {
		a.note("<%s> has never had a statement; --all lists the visits that found none.", name)
	}
	return errors.Join(err, printVersions(a.stdout, versions, progress.IsTerminal(a.stdout)))
}

// printVersions prints a history. If it is to be narrow it fits in 100 columns, without the times that reads do not go by.
func printVersions(w io.Writer, versions []api.Version, narrow bool) error {
	if len(versions) == 0 {
		return nil
	}
	rows := [][]string{{"EVENT TIME", "QUADS", "ADDED", "REMOVED", "OUTCOME", "CAPTURE", "INGESTED", "PROCESSED", "COMMITTED", "VERSION"}}
	for _, v := range versions {
		capture := fmt.Sprint(v.Capture)
		if v.NoVersion && v.Capture == 0 {
			capture = "-"
		}
		rows = append(rows, []string{columnTime(v.Time), fmt.Sprint(v.Quads), fmt.Sprint("+", v.Added), fmt.Sprint("-", v.Removed), string(v.Outcome),
			capture, columnTime(v.Ingested), columnTime(v.Processed), columnTime(v.Committed), strings.Join(strings.Fields(v.VersionInfo), " ")})
	}
	const always, times, width = 6, 3, 100 // columns of each kind, and the terminal's
	room := width
	for column := range always {
		room -= 2 + len(slices.MaxFunc(rows, func(a, b []string) int { return len(a[column]) - len(b[column]) })[column])
	}
	hasVersions := slices.ContainsFunc(versions, func(v api.Version) bool { return v.VersionInfo != "" })
	t := newTable(w)
	for _, row := range rows {
		if narrow {
			row = append(row[:always], runewidth.Truncate(row[always+times], room, "…"))
		}
		if !hasVersions {
			row = row[:len(row)-1]
		}
		t.row(row...)
	}
	return t.Flush()
}

func (a *app) whenCommand() *cobra.Command {
	var at api.Moment
	var graph string
	cmd := &cobra.Command{
		Use:   "when SUBJECT [PREDICATE [OBJECT]]",
		Short: "Show when a fact held, and in which documents",
		Long: `Show when each statement that matches a pattern held, and in which documents.

A term is an IRI, a name with a common prefix, a literal as in Turtle, or ? for any.`,
		Example: `  lodestone when https://example.org/id/1 rdfs:label '"Etna"@it'
  lodestone when '?' owl:deprecated true`,
		Args: cobra.RangeArgs(1, 3),
		RunE: action(func(ctx context.Context, args []string) error {
			pattern := [4]string{3: graph}
			copy(pattern[:], args)
			return a.reading(ctx, func(c client.Client) error { return a.when(ctx, c, pattern, at) })
		}),
	}
	cmd.Flags().StringVar(&graph, "graph", "", "only statements in the graph with this `IRI`")
	momentFlags(cmd.Flags(), &at)
	return cmd
}

func (a *app) when(ctx context.Context, c client.Client, pattern [4]string, at api.Moment) error {
	out, last := bufio.NewWriter(a.stdout), ""
	err := c.Facts(ctx, pattern, at, func(f api.Fact) (err error) {
		isNew := f.Quad != last
		last = f.Quad
		if a.json {
			return printJSON(out, f)
		}
		if isNew {
			fmt.Fprintln(out, progress.Printable(f.Quad))
		}
		for _, interval := range f.Intervals {
			end := "until " + stamp(interval.Until)
			if interval.Until.IsZero() {
				end = "on, last seen " + stamp(f.LastSeen)
			}
			_, err = fmt.Fprintf(out, "  from %s %s, in %s\n", stamp(interval.From), end, progress.Printable(f.Document))
		}
		return err
	})
	if err == nil && last == "" {
		a.note("No document has stated anything that matches.")
	}
	return errors.Join(asUsage(err), out.Flush())
}

func (a *app) captureCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "capture NUMBER",
		Short: "Write the original bytes of a capture to standard output",
		Long: `Write the bytes of a capture to standard output, as they were received.

history, why and query --why give the numbers. With --json, describe the capture instead.`,
		Example: "  lodestone capture 12 > page.html",
		Args:    cobra.ExactArgs(1),
		RunE: action(func(ctx context.Context, args []string) error {
			id, err := strconv.ParseUint(args[0], 10, 63)
			if err != nil {
				return usagef("a capture is named by its number, not by %q", args[0])
			}
			return a.reading(ctx, func(c client.Client) error {
				if a.json {
					return c.Capture(ctx, a.stdout, int64(id))
				}
				cause, err := c.CaptureBody(ctx, a.stdout, int64(id))
				if cause != "" {
					a.note("The capture holds only the start of the body (cause: %s).", cause)
				}
				return err
			})
		}),
	}
}
