package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/lodestone/lodestone/internal/cli/bench"
)

const fromWARC = "repeat the replies in this WARC `file` under other URLs, in place of generated ones"

func (a *app) benchPagesCommand(f *benchFlags) *cobra.Command {
	var p bench.Pages
	cmd := &cobra.Command{
		Use:     "pages",
		Short:   "Time the load of a WARC file of HTML pages, beside only unpacking it",
		Example: "  lodestone bench pages --from crawl.warc.gz --pages 5k",
	}
	cmd.Flags().Var(countFlag(&p.Pages, 1000), "pages", "how many pages to load")
	cmd.Flags().StringVar(&p.From, "from", "", fromWARC)
	return a.benchAction(cmd, f, func(context.Context) (bench.Benchmark, error) { return p, nil })
}

func (a *app) benchDocumentsCommand(f *benchFlags) *cobra.Command {
	var d bench.Documents
	cmd := &cobra.Command{
		Use:     "documents",
		Short:   "Time the load of a WARC file of small documents, beside the same statements as one file",
		Example: "  lodestone bench documents --documents 200k",
	}
	cmd.Flags().Var(countFlag(&d.Documents, 68e3), "documents", "how many documents to load")
	cmd.Flags().StringVar(&d.From, "from", "", fromWARC)
	return a.benchAction(cmd, f, func(context.Context) (bench.Benchmark, error) { return d, nil })
}

func (a *app) benchVersionsCommand(f *benchFlags) *cobra.Command {
	var v bench.Versions
	cmd := &cobra.Command{
		Use:     "versions",
		Short:   "Time the load of one URL's long history, beside the same replies under a URL each",
		Example: "  lodestone bench versions --versions 60k",
	}
	cmd.Flags().Var(countFlag(&v.Versions, 6000), "versions", "how many versions to load")
	cmd.Flags().StringVar(&v.From, "from", "", fromWARC)
	return a.benchAction(cmd, f, func(context.Context) (bench.Benchmark, error) { return v, nil })
}
