package cli

import (
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/cli/demo"
	"github.com/lodestone/lodestone/internal/roles/node"
	"github.com/lodestone/lodestone/internal/service/api/client"
	"github.com/lodestone/lodestone/sparql/results"
)

func (a *app) demoCommand() *cobra.Command {
	var listening listenFlags
	var exit bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Crawl a small built-in web, query it, and serve the result",
		Long: `Start a small web of made-up volcanoes on loopback, crawl it, print a query and
its answer, and then serve the archive. Nothing leaves this machine.

The archive is temporary, unless --data names a folder.`,
		Example: "  lodestone demo\n  lodestone demo --exit --data volcanoes",
		Args:    cobra.NoArgs,
	}
	cmd.RunE = action(func(ctx context.Context, _ []string) (err error) {
		if a.server != "" {
			return usagef("demo takes --data, not --server")
		}
		if a.data == defaultData && !cmd.Flags().Changed("data") {
			if a.data, err = os.MkdirTemp("", "lodestone-demo-"); err != nil {
				return err
			}
			defer os.RemoveAll(a.data)
			a.temporary = exit
		}
		return a.demo(ctx, &listening, exit)
	})
	cmd.Flags().BoolVar(&exit, "exit", false, "end after the answer, rather than serve")
	listening.register(cmd.Flags())
	return cmd
}

func (a *app) demo(ctx context.Context, listening *listenFlags, exit bool) error {
	web, err := demo.Start()
	if err != nil {
		return err
	}
	defer web.Close()
	a.note("Crawling %s, part of a small web behind the proxy %s.", demo.Seed, web.Proxy)
	f := &crawlFlags{spec: crawl.DefaultSpec(), network: networkFlags{proxy: web.Proxy}}
	f.spec.Depth, f.spec.Scope, f.spec.Delay = demo.Depth, crawl.ScopeAny, crawl.Duration(10*time.Millisecond)
	f.spec.Include = []string{demo.Include}
	if err := a.crawl(ctx, f, []string{demo.Seed}); err != nil {
		return err
	}
	format := results.JSON
	if !a.json {
		format = results.Table
		if _, err := a.stdout.Write([]byte("\n" + demo.Query + "\n\n")); err != nil {
			return err
		}
	}
	err = a.reading(ctx, func(c client.Client) error {
		_, err := c.Query(ctx, a.stdout, client.Query{Text: demo.Query, Format: format})
		return err
	})
	a.note("")
	if err != nil {
		return err
	}
	if exit {
		a.note("Now try a site of your own: lodestone crawl URL")
		return nil
	}
	return a.serve(ctx, listening, node.Options{Crawl: crawl.Options{Proxy: web.Proxy}})
}
