package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/service/api/client"
	"github.com/lodestone/lodestone/internal/service/watch"
)

func (a *app) watchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Keep a query standing, and be told when its answer changes",
		Example: `  lodestone watch add --name datasets 'SELECT ?d ?title { ?d a dcat:Dataset ; dcterms:title ?title }'
  lodestone watch tail datasets`,
		Args: cobra.NoArgs,
		RunE: action(a.listWatches),
	}
	cmd.AddCommand(a.watchAddCommand(), a.watchTailCommand(),
		&cobra.Command{Use: "list", Short: "List the watches", Example: "  lodestone watch list", Args: cobra.NoArgs, RunE: action(a.listWatches)},
		&cobra.Command{
			Use: "remove NAME", Short: "End a watch and delete its events; a graph that it derived stays",
			Example: "  lodestone watch remove classes",
			Args:    cobra.ExactArgs(1), RunE: action(a.removeWatch),
		})
	return cmd
}

func (a *app) watchAddCommand() *cobra.Command {
	var spec watch.Spec
	var network networkFlags
	var file string
	cmd := &cobra.Command{
		Use:   "add [QUERY]",
		Short: "Add a watch, and print its name",
		Long: `Add a watch, and print its name.

Its events are the rows that each commit adds to the query's answer or removes.
With --window they are its answers over what was captured in each stretch of event time.
Events are kept for "watch tail", and sent to a webhook or a NATS subject if one is given.`,
		Example: `  lodestone watch add 'SELECT ?c { ?c a owl:Class }' --from '30d ago'
  lodestone watch add --file gone.rq --webhook https://example.org/hooks/lodestone
  lodestone watch add 'SELECT (COUNT(*) AS ?n) { ?e a schema:Event }' --window 1h
  lodestone watch add 'CONSTRUCT { ?s rdfs:label ?n } { ?s schema:name ?n }' --into urn:example:labels
  lodestone watch add --trends --by host
  lodestone watch add --health --webhook https://example.org/hooks/alerts`,
		Args: cobra.MaximumNArgs(1),
		RunE: action(func(ctx context.Context, args []string) (err error) {
			if !spec.Trends && !spec.Health || len(args) > 0 || file != "" {
				if spec.Query, err = a.queryText(file, args); err == nil {
					_, err = parseQuery(spec.Query)
				}
			}
			if err != nil {
				return err
			}
			return a.addWatch(ctx, spec, network)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&spec.Name, "name", "", "the watch's `name` (default: its number)")
	flags.StringVar(&file, "file", "", "read the query from this `file`")
	flags.Var(timeFlag(&spec.From, units.ParseTime), "from", "start from this past time, with the changes since")
	flags.BoolVar(&spec.Initial, "initial", false, "deliver the first answer whole, before any change")
	flags.Var(durationFlag((*time.Duration)(&spec.Window)), "window", "answer over what was captured in each window of this length")
	flags.Var(durationFlag((*time.Duration)(&spec.Slide)), "slide", "start a window this often (default: its length)")
	flags.StringVar((*string)(&spec.Late), "late", "", "the `policy` for data whose window has fired: correct (the default) or drop")
	flags.StringVar(&spec.Into, "into", "", "keep the graph with this `IRI` equal to the answer of a CONSTRUCT")
	flags.BoolVar(&spec.Trends, "trends", false, "in place of a query, deliver spikes and dips")
	flags.BoolVar(&spec.Health, "health", false, "in place of a query, deliver changes in the health of named sources")
	flags.StringVar(&spec.Source, "source", "", "with --health, only the source with this `name`")
	subjectFlags(flags, (*string)(&spec.By), &spec.Key)
	flags.StringVar(&spec.Webhook, "webhook", "", "post each event to this `URL`")
	flags.StringVar(&spec.Secret, "secret", "", "the `secret` that signs a webhook's requests (default: a new one, shown once)")
	flags.StringVar(&spec.Subject, "nats-subject", "", "publish each event on this `subject` of the server's --watch-nats")
	network.register(flags)
	return cmd
}

func (a *app) addWatch(ctx context.Context, spec watch.Spec, network networkFlags) error {
	var access crawl.Access
	if spec.Webhook != "" {
		access = network.access()
	}
	return a.writing(ctx, func(c client.Client) error {
		watch, err := c.AddWatch(ctx, spec, access)
		if err != nil {
			return asUsage(err)
		}
		if a.json {
			return printJSON(a.stdout, watch)
		}
		a.say("%s", watch.Name)
		if watch.Secret != spec.Secret {
			a.note("Its requests are signed with this secret, which is not shown again: %s", watch.Secret)
		}
		a.suggest("See its events", "watch tail "+watch.Name)
		return nil
	})
}

func (a *app) removeWatch(ctx context.Context, args []string) error {
	return a.writing(ctx, func(c client.Client) error { return c.RemoveWatch(ctx, args[0]) })
}

func (a *app) listWatches(ctx context.Context, _ []string) error {
	return a.reading(ctx, func(c client.Client) error {
		watches, err := c.Watches(ctx)
		switch {
		case err != nil:
			return err
		case a.json:
			return printEach(a.stdout, watches)
		case len(watches) == 0:
			a.suggest("There are no watches. Add one", "watch add QUERY")
			return nil
		}
		t := newTable(a.stdout, "NAME", "EVENTS", "STATE", "KIND", "QUERY")
		for _, w := range watches {
			t.row(w.Name, units.Number(w.Events), watchState(w), watchKind(w), abridge(w.Query))
		}
		return t.Flush()
	})
}

func watchState(w watch.Status) string {
	state := "up to date"
	if w.Fault != "" {
		state = "stuck: " + w.Fault
	} else if w.Behind {
		state = "behind"
	}
	if w.LateVersions > 0 {
		state += fmt.Sprintf(", %s late", units.Number(w.LateVersions))
	}
	if waiting := w.Events - w.Delivered; waiting > 0 && w.Webhook+w.Subject != "" {
		state += fmt.Sprintf(", %s to deliver", units.Number(waiting))
	}
	if w.DeliveryFault != "" {
		state += ": " + w.DeliveryFault
	}
	return state
}

func watchKind(w watch.Status) string {
	kind := "changes"
	switch {
	case w.Health:
		kind = "health of " + cmp.Or(w.Source, "all sources")
	case w.Trends:
		kind = strings.TrimSpace(fmt.Sprintf("trends in %v %s %s", w.Window, w.By, w.Key))
	case w.Slide != w.Window:
		kind = fmt.Sprintf("windows of %v every %v", w.Window, w.Slide)
	case w.Window != 0:
		kind = fmt.Sprintf("windows of %v", w.Window)
	}
	if w.Into != "" {
		kind += " into <" + w.Into + ">"
	}
	if to := cmp.Or(w.Webhook, w.Subject); to != "" {
		kind += " to " + to
	}
	return kind
}

// abridge puts a query on one short line.
func abridge(query string) string {
	const width = 60
	line := []rune(strings.Join(strings.Fields(query), " "))
	if len(line) > width {
		return string(line[:width-1]) + "…"
	}
	return string(line)
}

// watchFlags are the operator's choices for standing queries.
type watchFlags struct{ nats string }

func (f *watchFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.nats, "watch-nats", "", "the `URL` of the NATS server on which watches publish")
	withEnvironment(flags, "watch-nats")
}

// options connects to NATS, if it was asked for, and goes on trying if that is down. Close the connection, which may be nil.
func (f *watchFlags) options(a *app) (opts watch.Options, err error) {
	opts.Warn = func(err error) { a.note("Watches are held up: %v", err) }
	if f.nats != "" {
		if opts.NATS, err = nats.Connect(f.nats, nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.ReconnectBufSize(-1)); err != nil {
			err = usagef("--watch-nats: %v", err)
		}
	}
	return opts, err
}
