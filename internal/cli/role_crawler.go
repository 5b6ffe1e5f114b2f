package cli

import (
	"cmp"
	"context"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/lodestone/lodestone/internal/roles/cluster"
	"github.com/lodestone/lodestone/internal/roles/supervisor"
)

// Crawler runs the crawler command and returns its exit status.
func Crawler(args []string) int { return runRole((*app).crawlerCommand, args) }

func (a *app) crawlerCommand() *cobra.Command {
	var membership clusterFlags
	var monitor monitorFlag
	var network networkFlags
	config := supervisor.Config{Memory: 2 << 30}
	cmd := &cobra.Command{
		Use:   "crawler",
		Short: "Run a machine's share of a cluster's workers",
		Long: `Run a machine's share of a cluster's workers: as many as the queued work calls for.
Dead ones are started again. On SIGTERM they record what they have, and end.`,
		Example: "  crawler --postgres postgres://db/lodestone --nats nats://n1,nats://n2,nats://n3 --workers 4 --captures /mnt/captures",
		Args:    cobra.NoArgs,
		RunE: untilStopped(func(ctx context.Context) (err error) {
			if config.Config, err = membership.check(); err != nil {
				return err
			}
			config.Proxy, config.AllowPrivate, config.Contact, config.Models = network.proxy, network.allowPrivate, network.contact, network.models
			config.CAFile = network.caFile
			if err := completeCrawler(&config); err != nil {
				return err
			}
			listener, err := monitor.listen()
			if err != nil {
				return err
			}
			defer listener.Close()
			return supervisor.Run(ctx, config, listener)
		}),
	}
	flags := cmd.Flags()
	membership.register(flags)
	membership.registerCaptures(flags)
	monitor.register(flags)
	network.register(flags)
	network.registerModels(flags)
	flags.IntVar(&config.MaxWorkers, "workers", 0, "the largest `number` of workers (default: half the cores, at least --min-workers)")
	flags.IntVar(&config.MinWorkers, "min-workers", 1, "the `number` of workers that run even with nothing to do")
	flags.IntVar(&config.Connections, "connections", 256, "the largest `number` of requests that one worker has open")
	flags.Var(sizeFlag(&config.Memory), "worker-memory", "kill a worker that uses more memory; 0 sets no cap")
	flags.StringSliceVar(&config.Labels, "label", nil, "let the workers serve jobs that ask for this `label`; may be repeated")
	flags.StringVar(&config.Binary, "worker-binary", "", "the `file` that workers are run from, read now and at each upgrade (default: this program's)")
	flags.StringVar(&config.TempDir, "temp-dir", "", "the `folder` for large bodies and for copies of the worker's binary (default: the system's)")
	withEnvironment(flags, "workers", "min-workers", "connections", "worker-memory", "label", "worker-binary", "temp-dir")
	cmd.AddCommand(a.workerCommand())
	return cmd
}

// completeCrawler checks a crawler's flags, and fills in the defaults that depend on the machine.
func completeCrawler(c *supervisor.Config) (err error) {
	c.MaxWorkers = cmp.Or(c.MaxWorkers, max(runtime.GOMAXPROCS(0)/2, c.MinWorkers, 1))
	switch {
	case c.MinWorkers < 0 || c.MaxWorkers < c.MinWorkers:
		return usagef("--min-workers is from 0 to --workers")
	case c.Connections < 1:
		return usagef("--connections is at least 1")
	}
	if err := c.Check(); err != nil {
		return usage(err)
	}
	if c.Binary == "" {
		c.Binary, err = installedPath()
	}
	return err
}

// installedPath returns the path by which this program was run, with no symbolic
// link resolved, since an upgrade may point one elsewhere.
func installedPath() (string, error) {
	path, err := exec.LookPath(os.Args[0])
	if err != nil {
		return os.Executable()
	}
	return filepath.Abs(path)
}

func (a *app) workerCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "worker",
		Short:  "Be one worker of the crawler that started this process",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: untilStopped(func(ctx context.Context) error {
			signal.Ignore(syscall.SIGPIPE) // a worker outlives its supervisor for long enough to drain
			a.stderr = io.Discard          // its supervisor logs its failure
			return cluster.RunWorker(ctx, versionText(), a.stdin, a.stdout)
		}),
	}
}
