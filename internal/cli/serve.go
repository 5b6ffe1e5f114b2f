package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lodestone/lodestone/internal/archive/datafolder"
	"github.com/lodestone/lodestone/internal/base/memory"
	"github.com/lodestone/lodestone/internal/roles/node"
	"github.com/lodestone/lodestone/internal/server/listen"
	"github.com/lodestone/lodestone/internal/server/viewer"
	"github.com/lodestone/lodestone/internal/service/expire"
	"github.com/lodestone/lodestone/rdfstore"
)

// serviceFlags say where SERVICE may go.
type serviceFlags struct{ services []string }

func (s *serviceFlags) register(flags *pflag.FlagSet) {
	flags.StringSliceVar(&s.services, "allow-service", nil, "let SERVICE call the endpoint at this `URL`; may be repeated")
	withEnvironment(flags, "allow-service")
}

func (s *serviceFlags) apply(config *viewer.Config) { config.Services = s.services }

// listenFlags say how a viewer meets the network.
type listenFlags struct {
	serviceFlags
	address, certificate, key string
	origins                   []string
	memory                    int64
	config                    viewer.Config
}

func (l *listenFlags) register(flags *pflag.FlagSet) {
	c := &l.config
	*c = viewer.Config{
		CacheSize: viewer.DefaultCacheSize, QueryTimeout: viewer.DefaultQueryTimeout,
		QueryMemory: viewer.DefaultQueryMemory, MaxUpload: viewer.DefaultMaxUpload,
	}
	flags.StringVar(&l.address, "listen", "127.0.0.1:7878", "the `address` to listen on; on any but loopback, writes need --token")
	flags.StringVar(&l.certificate, "tls-cert", "", "serve HTTPS with the certificate in this PEM `file`")
	flags.StringVar(&l.key, "tls-key", "", "the PEM `file` with the certificate's key")
	flags.BoolVar(&c.Access.PrivateReads, "private-reads", false, "make reads need the token too")
	flags.StringSliceVar(&c.Access.Hosts, "allow-host", nil, "on loopback, also answer to this host `name`, as behind a reverse proxy")
	flags.StringSliceVar(&l.origins, "cors", nil, "let only pages of this `origin` read replies, or 'none' or '*' (default: any page may query and export)")
	flags.Var(sizeFlag(&l.memory), "max-memory", "the memory that queries, watches, the cache and loads share (default: the machine's or the container's)")
	flags.Var(sizeFlag(&c.CacheSize), "cache-size", "the memory for cached answers; 0 turns the cache off")
	flags.Var(durationFlag(&c.QueryTimeout), "query-timeout", "the time limit of a query")
	flags.Var(sizeFlag(&c.QueryMemory), "query-memory", "the memory budget of a query")
	flags.IntVar(&c.MaxQueries, "max-queries", 0, "the `number` of queries that run at once (default: twice the cores, at least 8)")
	flags.Var(sizeFlag(&c.MaxUpload), "max-upload", "the largest request")
	withEnvironment(flags, "listen", "tls-cert", "tls-key", "private-reads", "allow-host", "cors", "max-memory", "cache-size", "query-timeout", "query-memory", "max-queries", "max-upload")
	l.serviceFlags.register(flags)
}

// listen opens the server's port, completes l.config, and returns the server's URL.
func (l *listenFlags) listen(token string) (net.Listener, string, error) {
	access := &l.config.Access
	switch {
	case access.PrivateReads && token == "":
		return nil, "", usagef("--private-reads needs --token")
	case (l.certificate == "") != (l.key == ""):
		return nil, "", usagef("--tls-cert and --tls-key go together")
	case !strings.Contains(l.address, ":"):
		return nil, "", usagef("--listen takes a host and a port, such as 127.0.0.1:7878, not %q", l.address)
	case l.memory != 0 && l.memory < 128<<20:
		return nil, "", usagef("--max-memory takes at least 128MiB")
	}
	var err error
	if access.Origins, err = parseOrigins(l.origins); err != nil {
		return nil, "", err
	}
	memory.SetBudget(l.memory)
	listener, err := net.Listen("tcp", l.address)
	if err != nil {
		return nil, "", fmt.Errorf("%w: choose another address with --listen", err)
	}
	address, _ := listener.Addr().(*net.TCPAddr)
	access.Token, access.Public = token, !address.IP.IsLoopback()
	l.apply(&l.config)
	if l.certificate == "" {
		return listener, "http://" + address.String(), nil
	}
	certificate, err := tls.LoadX509KeyPair(l.certificate, l.key)
	if err != nil {
		return nil, "", errors.Join(fmt.Errorf("reading the TLS certificate: %w", err), listener.Close())
	}
	return tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}}), "https://" + address.String(), nil
}

// parseOrigins returns the values of --cors as browsers write origins: nil if there is none, and an empty list for 'none'.
func parseOrigins(values []string) ([]string, error) {
	switch {
	case slices.Equal(values, []string{"none"}):
		return []string{}, nil
	case slices.Equal(values, []string{"*"}):
		return values, nil
	}
	var origins []string
	for _, value := range values {
		u, err := url.Parse(strings.ToLower(value))
		if err != nil || u.Scheme == "" || u.Host == "" || len(u.Path) > 1 {
			return nil, usagef("--cors takes origins such as https://example.org, or else 'none' or '*' alone, not %q", value)
		}
		defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
		origins = append(origins, u.Scheme+"://"+strings.TrimSuffix(u.Host, defaultPort))
	}
	return origins, nil
}

func (a *app) serveCommand() *cobra.Command {
	var listening listenFlags
	var network networkFlags
	var watching watchFlags
	var shards int
	var expiry expire.Request
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve SPARQL, the API and the web pages, and run the archive's jobs",
		Long: `Serve SPARQL, the API and the web pages, and run the archive's jobs.

While it runs, other commands on the same folder work through it.`,
		Example: `  lodestone serve
  LODESTONE_TOKEN=secret lodestone serve --listen :7878 --tls-cert cert.pem --tls-key key.pem`,
		Args: cobra.NoArgs,
		RunE: action(func(ctx context.Context, _ []string) error {
			watches, err := watching.options(a)
			if err != nil {
				return err
			}
			defer watches.NATS.Close()
			return a.serve(ctx, &listening, node.Options{Watches: watches, Archive: datafolder.Options{Shards: shards}, Crawl: network.options(), Expire: expiry})
		}),
	}
	listening.register(cmd.Flags())
	network.register(cmd.Flags())
	network.registerModels(cmd.Flags())
	watching.register(cmd.Flags())
	shardsFlag(cmd.Flags(), &shards)
	expiryFlags(cmd.Flags(), &expiry)
	return cmd
}

func (a *app) serve(ctx context.Context, l *listenFlags, opts node.Options) error {
	if a.server != "" {
		return usagef("serve takes --data, not --server")
	}
	listener, root, err := l.listen(a.token)
	if err != nil {
		return err
	}
	defer listener.Close()
	opts.Viewer, opts.Serving, opts.Warn = l.config, true, func(err error) { a.note("%v", err) }
	opts.Repaired = a.noteRepair
	c, err := node.Connect(ctx, a.data, opts)
	if err != nil {
		return err
	}
	if c.Node == nil {
		return errors.Join(fmt.Errorf("%s: %w: stop that one first, or use it", a.data, rdfstore.ErrInUse), c.Close(ctx))
	}
	a.note("Serving %s at %s (SPARQL: %s/sparql). Ctrl-C stops.", a.data, root, root)
	if l.config.Access.Public && a.token == "" {
		a.note("This address is not loopback and there is no --token, so the server takes no writes over the network.")
	}
	if access := l.config.Access; access.Origins == nil && !access.PrivateReads {
		a.note("Any web page that is open in a browser can query this server; --cors none stops that.")
	}
	err = listen.Serve(ctx, listener, c.Node.Viewer)
	return errors.Join(err, c.Close(ctx))
}
