package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lodestone/lodestone/internal/roles/cluster"
)

// runRole runs the command of one of a cluster's programs, and returns its exit status.
func runRole(command func(*app) *cobra.Command, args []string) int {
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	root := command(a)
	root.CompletionOptions.DisableDefaultCmd = true
	return a.execute(root, args)
}

// untilStopped adapts the body of a role, for which a signal is the usual end, even while it starts.
func untilStopped(run func(ctx context.Context) error) func(*cobra.Command, []string) error {
	return action(func(ctx context.Context, _ []string) error {
		err := run(ctx)
		if ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, errInterrupted)) {
			return nil
		}
		return err
	})
}

// clusterFlags say how a process reaches its cluster.
type clusterFlags struct {
	config    cluster.Config
	logFormat string
}

func (f *clusterFlags) register(flags *pflag.FlagSet) {
	c := &f.config
	c.LeaseTerm, c.Version = cluster.DefaultLeaseTerm, versionText()
	flags.StringVar(&c.Postgres, "postgres", "", "the catalog's `URL`, such as postgres://user@host/database?sslmode=verify-full")
	flags.IntVar(&c.PostgresConnections, "postgres-connections", cluster.DefaultPostgresConnections, "the largest `number` of connections that one process opens; a worker opens 2")
	flags.StringVar(&c.NATS.URL, "nats", "", "the NATS servers, as `URLs` with commas between")
	flags.StringVar(&c.NATS.Credentials, "nats-creds", "", "a NATS credentials `file`")
	flags.StringVar(&c.NATS.CA, "nats-ca", "", "use TLS, and trust the authority in this PEM `file`")
	flags.StringVar(&c.NATS.Certificate, "nats-cert", "", "the PEM `file` with a client certificate for NATS")
	flags.StringVar(&c.NATS.Key, "nats-key", "", "the PEM `file` with its key")
	flags.Var(durationFlag(&c.LeaseTerm), "lease", "how long a process may be silent before others take its work; the same on all")
	flags.StringVar(&f.logFormat, "log-format", "json", "the `format` of the log on standard error: json or text")
	withEnvironment(flags, "postgres", "postgres-connections", "nats", "nats-creds", "nats-ca", "nats-cert", "nats-key", "lease", "log-format")
}

func (f *clusterFlags) registerCaptures(flags *pflag.FlagSet) {
	flags.StringVar(&f.config.Captures, "captures", "",
		"the `place` for captures: a folder that all machines share, or s3://BUCKET/PREFIX?endpoint=URL (default: the first that any member was given)")
	withEnvironment(flags, "captures")
}

func (f *clusterFlags) check() (cluster.Config, error) {
	c := f.config
	c.TextLogs = f.logFormat == "text"
	switch {
	case c.Postgres == "" || c.NATS.URL == "":
		return c, usagef("give the cluster's addresses with --postgres and --nats")
	case c.PostgresConnections < 3:
		return c, usagef("--postgres-connections is at least 3")
	case (c.NATS.Certificate == "") != (c.NATS.Key == ""):
		return c, usagef("--nats-cert and --nats-key go together")
	case c.LeaseTerm < time.Second:
		return c, usagef("--lease is at least 1s")
	case !c.TextLogs && f.logFormat != "json":
		return c, usagef("--log-format is json or text, not %q", f.logFormat)
	}
	return c, nil
}

// monitorFlag is the address of a role that serves only /healthz and /metrics.
type monitorFlag struct{ address string }

func (m *monitorFlag) register(flags *pflag.FlagSet) {
	flags.StringVar(&m.address, "listen", "127.0.0.1:0", "the `address` for /healthz and /metrics; port 0 takes a free one, which lodestone status shows")
	withEnvironment(flags, "listen")
}

func (m *monitorFlag) listen() (net.Listener, error) {
	listener, err := net.Listen("tcp", m.address)
	if err != nil {
		return nil, fmt.Errorf("%w: choose another address with --listen", err)
	}
	return listener, nil
}

// frontFlags are those of a role that serves the whole HTTP interface.
type frontFlags struct {
	listening listenFlags
	network   networkFlags
	token     string
}

func (f *frontFlags) register(flags *pflag.FlagSet) {
	f.listening.register(flags)
	f.network.register(flags)
	f.network.registerModels(flags)
	flags.StringVar(&f.token, "token", "", "the secret `token` that writes need")
	withEnvironment(flags, "token")
}

func (f *frontFlags) listen() (cluster.HTTPConfig, error) {
	listener, _, err := f.listening.listen(f.token)
	return cluster.HTTPConfig{Listener: listener, Viewer: f.listening.config, Crawl: f.network.options()}, err
}
