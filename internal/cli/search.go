package cli

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/lodestone/lodestone/internal/base/fulltext"
	"github.com/lodestone/lodestone/internal/cli/progress"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/client"
	"github.com/lodestone/lodestone/internal/service/search"
)

func (a *app) searchCommand() *cobra.Command {
	s := new(client.Search)
	cmd := &cobra.Command{
		Use:   "search WORDS",
		Short: "Find resources by the words of their literals",
		Long: `Find resources by the words of their literals, the best first.

All the words must be in one literal. Case and accents do not count. A search may have
"phrases", prefix*, AND, OR, NOT and brackets. The first one builds the index.`,
		Example: `  lodestone search sea ice --class dcat:Dataset
  lodestone search '"sea ice" (arctic OR antarc*) NOT model' --as-of 2026-01-31 --json`,
		Args: cobra.MinimumNArgs(1),
		RunE: action(func(ctx context.Context, args []string) error {
			s.Text = strings.Join(args, " ")
			return a.search(ctx, *s)
		}),
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&s.Classes, "class", nil, "only resources of this `class`, as an IRI or a name such as dcat:Dataset; may be repeated")
	flags.StringArrayVar(&s.Predicates, "predicate", nil, "only the values of this `predicate`; may be repeated")
	flags.StringVar(&s.Language, "language", "", "only literals with this language `tag`; en takes in en-GB")
	flags.Int64Var(&s.Limit, "limit", search.DefaultLimit, "the `number` of resources to list")
	flags.Int64Var(&s.Offset, "offset", 0, "the `number` of resources to skip")
	momentFlags(flags, &s.At)
	sourceFlag(flags, &s.At)
	return cmd
}

func (a *app) search(ctx context.Context, s client.Search) error {
	if _, err := (fulltext.Syntax{}).Parse(s.Text); err != nil {
		return usage(err)
	}
	if s.Limit < 1 || s.Offset < 0 {
		return usagef("--limit is at least 1, and --offset at least 0")
	}
	return a.reading(ctx, func(c client.Client) error {
		if err := a.indexWords(ctx, c); err != nil {
			return err
		}
		found := false
		err := c.Search(ctx, s, func(m api.Match) error {
			found = true
			if a.json {
				return printJSON(a.stdout, m)
			}
			a.say("%s  %s", m.Resource, m.Label)
			if m.Snippet != m.Label {
				a.say("    %s", m.Snippet)
			}
			return nil
		})
		if err == nil && !found {
			a.note("Nothing matches. All the words must be in one literal: try fewer, OR between them, or a prefix such as glaci*.")
		}
		return asUsage(err)
	})
}

// indexWords shows the progress of any indexing that is due.
func (a *app) indexWords(ctx context.Context, c client.Client) error {
	var latest atomic.Pointer[api.Indexing]
	var meter *progress.Meter
	err := c.IndexWords(ctx, func(p api.Indexing) error {
		if latest.Swap(&p) == nil {
			meter = progress.Start(a.stderr, func() progress.State {
				p := latest.Load()
				return progress.State{Done: p.Done, Total: p.Total, Text: fmt.Sprintf("indexed the words of %d of %d terms", p.Done, p.Total)}
			})
		}
		return nil
	})
	if meter != nil {
		meter.Stop()
	}
	return err
}
