package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive/datafolder"
	"github.com/lodestone/lodestone/internal/base/spool"
	"github.com/lodestone/lodestone/internal/roles/node"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/rdf"
)

type crawlFlags struct {
	spec      crawl.Spec
	seedFiles []string
	headers   []string
	network   networkFlags
	recipe    recipeFlags
	choices   choiceFlags
	prefixes  []rdf.Prefix
	shards    int
	detach    bool
}

func (a *app) crawlCommand() *cobra.Command {
	f := &crawlFlags{spec: crawl.DefaultSpec()}
	cmd := &cobra.Command{
		Use:   "crawl [URL...]",
		Short: "Crawl from seed URLs into the archive",
		Long: `Crawl from seed URLs into the archive, and wait for the job to end.

Ctrl-C stops cleanly. Run again, the same command resumes an unfinished job,
or else visits the URLs again and stores what has changed.`,
		Example: `  lodestone crawl https://example.org/catalog.ttl --depth 2
  lodestone crawl https://example.org/sitemap.xml --depth 0 --fold-schema --every 24h
  lodestone crawl --seeds seeds.csv --scope any --follow owl:sameAs --max-pages 10000`,
		RunE: action(func(ctx context.Context, args []string) error { return a.crawl(ctx, f, args) }),
	}
	f.register(cmd.Flags())
	return cmd
}

func (f *crawlFlags) register(flags *pflag.FlagSet) {
	s := &f.spec
	duration := func(d *crawl.Duration) pflag.Value { return durationFlag((*time.Duration)(d)) }
	flags.SortFlags = false
	flags.StringArrayVar(&f.seedFiles, "seeds", nil, "a `file` of seeds, or - for standard input: a URL on each line, or a CSV or TSV table")
	flags.IntVar(&s.Depth, "depth", s.Depth, "how many `links` to follow from a seed")
	flags.StringVar((*string)(&s.Scope), "scope", string(s.Scope), "`where` links are followed: site (the seeds' hosts), domain or any")
	flags.StringArrayVar(&s.Follow, "follow", nil, "follow only the objects of this `predicate`; may be repeated")
	flags.StringArrayVar(&s.NoFollow, "no-follow", nil, "never follow the objects of this `predicate`")
	prefixFlag(flags, &f.prefixes, "for --follow and --no-follow")
	flags.StringArrayVar(&s.Include, "include", nil, "follow only URLs that match this `regexp`")
	flags.StringArrayVar(&s.Exclude, "exclude", nil, "never follow URLs that match this `regexp`")
	flags.StringVar((*string)(&s.Sitemaps), "sitemaps", string(s.Sitemaps), "`when` to read the sitemaps that robots.txt names: auto (a seed is the site's root), always or never")
	flags.StringArrayVar(&s.Endpoints, "endpoint", nil, "read the SPARQL endpoint at this `URL` whole, in pages")
	flags.IntVar(&s.PageSize, "page-size", s.PageSize, "the `triples` in a page of an endpoint")
	flags.BoolVar(&s.FollowEndpoints, "follow-endpoints", false, "also read the endpoints that void:sparqlEndpoint names")
	flags.StringVar(&s.Construct, "construct", "", "read the answer to this CONSTRUCT `query` from the endpoints, not all that they have")
	flags.Func("oai-pmh", "harvest the OAI-PMH service at this `URL`, a document for each record", setOnce(&s.OAIPMH))
	flags.StringArrayVar(&s.OAISets, "oai-set", nil, "harvest only this `set`; may be repeated")
	flags.StringVar(&s.OAIFormat, "oai-format", "", "the metadataPrefix `name` to ask for (default an RDF format, or else oai_dc)")
	flags.Var(duration(&s.FullEvery), "full-every", "how often to list all of an OAI-PMH service that may forget its deletions (default 7d)")
	flags.Func("csw", "harvest the CSW catalogue at this `URL`, a document for each record", setOnce(&s.CSW))
	flags.BoolVar(&s.Render, "render", false, "run the JavaScript of a page that has no data in Chromium, and read what it makes")
	flags.BoolVar(&s.BreadthFirst, "breadth-first", false, "fetch by depth alone, not the likeliest RDF first")

	flags.Var(duration(&s.Delay), "delay", "the least time between two requests to a host")
	flags.Var(duration(&s.Timeout), "timeout", "how long a server may stay silent")
	flags.Var(duration(&s.MaxWait), "max-wait", "the longest Retry-After to wait for")
	flags.Var(sizeFlag(&s.Bandwidth), "bandwidth", "the most to download in a second")
	flags.StringVar(&s.Label, "label", "", "in a cluster, leave the job to the workers that carry this `label`")
	flags.Var(sizeFlag(&s.MaxDocumentBytes), "max-document-size", "fail a document that is larger")
	flags.Var(duration(&s.MaxDownloadTime), "max-download-time", "fail a document whose download takes longer (default 6h)")
	flags.BoolVar(&s.Refetch, "refetch", false, "download every document, whatever validators and lastmod say")
	for _, b := range []struct {
		budget       *crawl.Budget
		infix, whose string
	}{{&s.Budget, "", "the job"}, {&s.HostBudget, "host-", "each host"}, {&s.DomainBudget, "domain-", "each registrable domain"}} {
		flags.Int64Var(&b.budget.MaxPages, "max-"+b.infix+"pages", 0, "the most `URLs` to fetch for "+b.whose)
		flags.Var(sizeFlag(&b.budget.MaxBytes), "max-"+b.infix+"bytes", "the most to download for "+b.whose)
		flags.Var(duration(&b.budget.MaxTime), "max-"+b.infix+"time", "the most time to spend on "+b.whose)
	}

	flags.BoolVar(&s.KeepGraphs, "keep-graphs", false, "keep the graph names that documents declare")
	flags.BoolVar(&s.FoldSchema, "fold-schema", false, "rewrite https://schema.org/ as http://schema.org/")
	flags.BoolVar(&s.Strict, "strict", false, "store nothing of a document that has a fault")
	f.choices.register(flags)
	f.recipe.register(flags)
	destinationsFlag(flags, &s.Destinations)
	flags.Var(duration(&s.Every), "every", "repeat the job at this interval; documents that do not change are visited less often")
	flags.BoolVar(&s.FixedInterval, "fixed-interval", false, "with --every, visit every document each time")
	flags.BoolVar(&s.Prune, "prune", false, "retract the documents that a sitemap or catalogue has stopped listing")

	flags.StringArrayVar(&f.headers, "header", nil, "a header for one host alone, as `'HOST Name: value'`; it is kept out of WARC files and logs")
	f.network.register(flags)
	f.network.registerModels(flags)
	shardsFlag(flags, &f.shards)
	flags.BoolVar(&f.detach, "detach", false, "record the job for a server to run, and return at once")
}

func (a *app) crawl(ctx context.Context, f *crawlFlags, seeds []string) error {
	moreSeeds := spool.New("")
	defer moreSeeds.Release()
	if err := a.completeSpec(ctx, f, seeds, moreSeeds); err != nil {
		return err
	}
	c, err := a.connect(ctx, node.Options{Archive: datafolder.Options{Shards: f.shards}})
	if err != nil {
		return err
	}
	var job api.Job
	access := f.network.access()
	access.TrustSeeds = true
	if err = checkShards(ctx, c.Client, f.shards); err == nil {
		job, err = c.SubmitJob(ctx, f.spec, moreSeeds.Reader(), access)
	}
	if err == nil && job.Resumed {
		a.note("Resuming job %d.", job.ID)
	}
	if err != nil {
		return errors.Join(asUsage(err), c.Close(ctx))
	}
	if f.detach {
		return errors.Join(a.reportDetached(job), c.Close(ctx))
	}
	return a.followJob(ctx, c, job)
}

// completeSpec adds the seeds, headers and recipe, and checks the whole.
// Most seeds of a long list go to moreSeeds instead, as JSON.
func (a *app) completeSpec(ctx context.Context, f *crawlFlags, seeds []string, moreSeeds io.Writer) (err error) {
	if f.spec.Recipe, err = a.readRecipe(ctx, &f.recipe); err != nil {
		return err
	}
	choices, err := f.choices.read(ctx)
	if err != nil {
		return err
	}
	f.spec.Tidy, f.spec.FoldSchemaTo, f.spec.Context, f.spec.ContextFor = choices.Tidy, choices.FoldSchemaTo, choices.Context, choices.ContextFor
	f.spec.Prefixes = map[string]string{}
	for _, prefix := range f.prefixes {
		f.spec.Prefixes[prefix.Name] = prefix.Namespace
	}
	f.spec.Seeds = seeds
	for _, name := range f.seedFiles {
		if err := a.readSeeds(ctx, name, &f.spec, moreSeeds); err != nil {
			return fmt.Errorf("reading the seeds in %s: %w", name, err)
		}
	}
	if len(f.spec.Seeds) == 0 && !f.spec.HasServices() {
		if len(f.seedFiles) > 0 {
			return fmt.Errorf("%s holds no URL that can be crawled", strings.Join(f.seedFiles, " and "))
		}
		return usagef("give a URL to start from, or a list of them with --seeds")
	}
	for _, header := range f.headers {
		host, field, _ := strings.Cut(strings.TrimSpace(header), " ")
		name, value, ok := strings.Cut(field, ":")
		if !ok || strings.HasSuffix(host, ":") {
			return usagef("--header names the host that it is for, as in 'example.org Authorization: Bearer SECRET'")
		}
		if f.spec.Headers == nil {
			f.spec.Headers = make(map[string]map[string]string)
		}
		if f.spec.Headers[host] == nil {
			f.spec.Headers[host] = make(map[string]string)
		}
		f.spec.Headers[host][strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	return usage(f.spec.Validate())
}

func (a *app) readSeeds(ctx context.Context, name string, spec *crawl.Spec, more io.Writer) error {
	const inSpec = 1000
	list, err := a.openInput(name)
	if err != nil {
		return err
	}
	defer list.Close()
	rest := bufio.NewWriter(more)
	err = crawl.ReadSeeds(ctx, list, func(url string) error {
		if len(spec.Seeds) < inSpec {
			spec.Seeds = append(spec.Seeds, url)
			return nil
		}
		return printJSON(rest, url)
	}, func(line crawl.BadSeed) { a.note("%s: %s", name, line) })
	return errors.Join(err, rest.Flush())
}

func (a *app) reportDetached(job api.Job) error {
	if job.Unattended {
		defer a.suggest("No server holds this archive, so the job waits for one", "serve")
	}
	if a.json {
		return printJSON(a.stdout, jobSummary{job.ID, job})
	}
	a.say("Job %d is %s.", job.ID, job.State)
	return nil
}

// setOnce returns the setter of a flag whose second value would drop the first in silence.
func setOnce(value *string) func(string) error {
	return func(given string) error {
		if *value != "" {
			return errors.New("a job takes one; for several, use named sources")
		}
		*value = given
		return nil
	}
}
