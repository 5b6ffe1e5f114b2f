package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lodestone/lodestone/internal/cli/bench"
	"github.com/lodestone/lodestone/internal/cli/bench/dataset"
	"github.com/lodestone/lodestone/internal/roles/node"
)

func (a *app) benchIngestCommand(f *benchFlags) *cobra.Command {
	in := bench.Ingest{KeepFree: 2 << 30}
	var from string
	cmd := &cobra.Command{
		Use:   "ingest",
		Short: "Time a load as the archive grows, and small inserts before and after",
		Long: `Time a load as the archive grows, and small inserts before and after.

The data is streamed, with no file. It is generated, or with --from it is copies of
your documents under new names, with their literals made unique.

With --server the data goes to that server or cluster, and stays there.`,
		Example: `  lodestone bench ingest --quads 30M --shards 1,2,4
  lodestone bench ingest --quads 500M --from dbpedia/ --dir /mnt/disk --report ingest.html`,
	}
	flags := cmd.Flags()
	flags.Var(countFlag(&in.Quads, 30e6), "quads", "how many quads to load")
	flags.Var(countFlag(&in.Step, 10e6), "step", "the quads in each step that is reported")
	flags.Var(countFlag(&in.DocumentQuads, 10e3), "document-quads", "about how many quads a generated document has")
	flags.Var(countFlag(&in.Inserts, 200), "inserts", "how many small inserts to time, before and after")
	flags.IntSliceVar(&in.Shards, "shards", []int{1}, "fill an archive for each of these `numbers` of shards")
	flags.StringVar(&from, "from", "", "multiply the documents in this `folder` or file")
	flags.BoolVar(&in.NewSubjects, "new-subjects", false, "with --from, also give each copy subjects of its own")
	flags.Var(sizeFlag(&in.KeepFree), "keep-free", "stop rather than leave less than this on the disk")
	cmd.MarkFlagsMutuallyExclusive("from", "document-quads")
	return a.benchAction(cmd, f, func(ctx context.Context) (_ bench.Benchmark, err error) {
		// LODESTONE_SERVER names the user's real archive, so only the flag sends the data to a server.
		toServer := flags.Changed("server") && a.server != ""
		switch {
		case toServer && flags.Changed("shards"):
			return nil, usagef("a server has its own number of shards: give --shards or --server, not both")
		case len(in.Shards) == 0 || slices.Min(in.Shards) < 1:
			return nil, usagef("--shards takes numbers from 1 up, such as 1,2,4")
		case in.NewSubjects && from == "":
			return nil, usagef("--new-subjects needs --from")
		case toServer:
			c, err := a.connect(ctx, node.Options{})
			if err != nil {
				return nil, err
			}
			in.Server = c.HTTP
			a.note("The benchmark's data will stay in the server's archive.")
		}
		in.From, err = a.benchFiles(from)
		return in, err
	})
}

func (a *app) benchCrawlCommand(f *benchFlags) *cobra.Command {
	var c bench.Crawl
	cmd := &cobra.Command{
		Use:   "crawl",
		Short: "Time a crawl of small documents beside colly and wget, and queries during one",
		Long: `Time a whole, durable crawl of small documents from a web on loopback, with no delay
between requests. Bare colly and, if it is installed, wget then fetch the same web.
Last, queries are timed while a second crawl runs, and at rest.

With --server, that server or cluster does the crawl, and the data stays there. Its
workers must have been started with the address that --web-listen gives as their --proxy.`,
		Example: `  lodestone bench crawl --documents 100k
  lodestone bench crawl --hosts 400 --server http://127.0.0.1:7878 --web-listen 127.0.0.1:7900`,
	}
	flags := cmd.Flags()
	flags.Var(countFlag(&c.Documents, 20e3), "documents", "how many documents the web has")
	flags.Var(countFlag(&c.Hosts, 16), "hosts", "how many hosts they are spread over")
	flags.Var(countFlag(&c.Runs, 11), "runs", "how often each query is timed at rest")
	flags.StringVar(&c.WebAddress, "web-listen", "", "with --server, the `address` at which the web is served, as a proxy that reaches nothing else")
	return a.benchAction(cmd, f, func(ctx context.Context) (bench.Benchmark, error) {
		c.Hosts = min(c.Hosts, c.Documents)
		switch toServer := flags.Changed("server") && a.server != ""; {
		case toServer != (c.WebAddress != ""):
			return nil, usagef("--server and --web-listen go together")
		case toServer:
			server, err := a.connect(ctx, node.Options{})
			if err != nil {
				return nil, err
			}
			c.Server = server.HTTP
			a.note("The benchmark's data will stay in the server's archive.")
		}
		return c, nil
	})
}

func (a *app) benchQueryCommand(f *benchFlags) *cobra.Command {
	var q bench.Query
	var from, queries string
	cmd := &cobra.Command{
		Use:     "query",
		Short:   "Time queries over HTTP with the cache off and on, and a one-shot command",
		Example: "  lodestone bench query --quads 10M\n  lodestone bench query --from dumps/ --queries queries/",
	}
	flags := cmd.Flags()
	flags.Var(countFlag(&q.Quads, 1e6), "quads", "about how many quads to generate")
	flags.StringVar(&from, "from", "", "load the documents in this `folder` or file, in place of generated data")
	flags.StringVar(&queries, "queries", "", "time the .rq and .sparql files in this `folder`, or this file")
	flags.IntVar(&q.Shards, "shards", 1, "the `number` of shards")
	flags.Var(countFlag(&q.Runs, 7), "runs", "how often each query is timed")
	cmd.MarkFlagsMutuallyExclusive("from", "quads")
	return a.benchAction(cmd, f, func(context.Context) (_ bench.Benchmark, err error) {
		if q.Shards < 1 {
			return nil, usagef("--shards takes a number from 1 up")
		}
		if q.From, err = a.benchFiles(from); err == nil {
			q.Queries, err = a.benchQueries(queries)
		}
		return q, err
	})
}

func (a *app) benchHistoryCommand(f *benchFlags) *cobra.Command {
	var h bench.History
	cmd := &cobra.Command{
		Use:     "history",
		Short:   "Measure many versions: their size, queries of the past, diffs and lineage",
		Example: "  lodestone bench history --versions 365 --change 0.01",
	}
	flags := cmd.Flags()
	flags.Var(countFlag(&h.Documents, 1000), "documents", "how many documents there are, of ten entities each")
	flags.Var(countFlag(&h.Versions, 30), "versions", "how many daily versions each has")
	flags.Float64Var(&h.Change, "change", 0.05, "the `share` of entities that are edited each day")
	flags.Var(countFlag(&h.Runs, 5), "runs", "how often each request is timed")
	return a.benchAction(cmd, f, func(context.Context) (bench.Benchmark, error) {
		if isShare := h.Change >= 0 && h.Change <= 1; !isShare {
			return nil, usagef("--change takes a share from 0 to 1, such as 0.05")
		}
		return h, nil
	})
}

// benchFiles lists the files at a path, if one is given.
func (a *app) benchFiles(path string) (files []dataset.File, err error) {
	if path == "" {
		return nil, nil
	}
	if path == "-" {
		return nil, usagef("bench reads files and folders, not standard input")
	}
	inputs, err := a.listInputs([]string{path})
	if err == nil && len(inputs) == 0 {
		err = fmt.Errorf("there are no files in %s", path)
	}
	for _, in := range inputs {
		files = append(files, dataset.File{Path: in.path, Document: in.document})
	}
	return files, err
}

// benchQueries reads and checks the queries at a path, if one is given.
func (a *app) benchQueries(path string) (queries []dataset.Query, err error) {
	files, err := a.benchFiles(path)
	if err != nil || files == nil {
		return nil, err
	}
	for _, file := range files {
		name, extension := filepath.Base(file.Path), filepath.Ext(file.Path)
		if file.Path != path {
			if !strings.EqualFold(extension, ".rq") && !strings.EqualFold(extension, ".sparql") {
				continue
			}
			if name, err = filepath.Rel(path, file.Path); err != nil {
				return nil, err
			}
		}
		text, err := a.queryText(file.Path, nil)
		if err != nil {
			return nil, err
		}
		if _, err := parseQuery(text); err != nil {
			return nil, fmt.Errorf("%s: %w", file.Path, err)
		}
		queries = append(queries, dataset.Query{Name: strings.TrimSuffix(name, extension), Text: text})
	}
	if queries == nil {
		return nil, fmt.Errorf("there are no .rq or .sparql files in %s", path)
	}
	return queries, nil
}
