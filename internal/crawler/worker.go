package crawler

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/httpcall"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/base/openfiles"
	"github.com/lodestone/lodestone/internal/crawler/fetch"
	"github.com/lodestone/lodestone/internal/crawler/frontier"
	"github.com/lodestone/lodestone/internal/crawler/polite"
	"github.com/lodestone/lodestone/internal/crawler/render"
	"github.com/lodestone/lodestone/internal/crawler/worker"
)

// Options are the operator's choices, which hold for every job.
type Options struct {
	// Proxy, if set, carries every request, and no other name is resolved
	// locally. The environment's proxy variables are never used.
	Proxy string
	// AllowPrivate turns the address guard off.
	AllowPrivate bool
	// Contact is a URL or an e-mail address for the User-Agent header.
	Contact string
	// CAFile names a file of further certificate authorities.
	CAFile string
	// ModelURLs holds the HTTP services that recipes may call, by name.
	ModelURLs map[string]string
	// Connections bounds the requests in flight. The default is 256. It is lowered
	// to a sixteenth of the files that the process may have open.
	Connections int
	// Hosts bounds the hosts that are worked on at a time. The default is 4,096.
	Hosts int
	// LeaseTerm is how long a worker may be silent before others take its work. The default is 20 s.
	LeaseTerm time.Duration
	// Querying, if set, reports whether this process is answering queries. Fetches then start less often.
	Querying func() bool
	// Resolver and Dial, if set, replace the system's. Dial is given addresses, never names.
	Resolver Resolver
	Dial     func(ctx context.Context, network, address string) (net.Conn, error)
}

// A Resolver looks names up. *net.Resolver is one.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// A Worker runs jobs.
type Worker struct {
	archive *archive.Archive
	opts    Options
	cluster *frontier.Membership // nil on one machine

	mu      sync.Mutex
	clients map[route]*fetch.Client
}

// NewWorker returns a Worker that stores in an archive. It starts nothing.
func NewWorker(a *archive.Archive, opts Options) (*Worker, error) {
	if err := cmp.Or(checkAccess(opts.Proxy, opts.Contact), checkAuthorities(opts.CAFile), checkTargets("model", opts.ModelURLs, httpcall.CheckURL)); err != nil {
		return nil, err
	}
	opts.Connections, opts.Hosts = cmp.Or(max(opts.Connections, 0), 256), cmp.Or(max(opts.Hosts, 0), 4096)
	// For each request in flight there may be two idle connections, and a large body's file.
	opts.Connections = max(openfiles.Quarter(4*opts.Connections)/4, 1)
	opts.LeaseTerm = cmp.Or(max(opts.LeaseTerm, 0), 20*time.Second)
	return &Worker{archive: a, opts: opts, clients: map[route]*fetch.Client{}}, nil
}

// Join makes w one of several workers that share a cluster's jobs. Its labels let
// it serve the jobs that ask for one of them. joined, if set, is told the id of
// its leases, which is new each time that it has lost them.
func (w *Worker) Join(labels []string, joined func(id int64)) error {
	if _, err := render.Find(); err == nil {
		labels = append(slices.Clip(labels), frontierdb.RenderLabel)
	}
	w.cluster = &frontier.Membership{Labels: labels, Joined: joined}
	return checkLabels(labels...)
}

// Run serves every job until ctx ends, and then returns nil: what was fetched
// is kept, and the next worker goes on from there, as it does after a crash. An
// error is a failure of the archive itself, such as a full disk.
func (w *Worker) Run(ctx context.Context) error { return w.run(ctx, frontier.Config{}) }

// RunJob is like Run, but serves one job, and also returns when that has ended.
func (w *Worker) RunJob(ctx context.Context, id JobID) error {
	job, err := w.archive.Catalog.Frontier.Job(context.WithoutCancel(ctx), id)
	if err != nil {
		return err
	}
	return w.run(ctx, frontier.Config{Only: job.ID})
}

// run serves the jobs that a Config picks, and fills in the rest of that.
func (w *Worker) run(ctx context.Context, c frontier.Config) error {
	c.Archive, c.Hosts, c.LeaseTerm, c.Cluster = w.archive, w.opts.Hosts, w.opts.LeaseTerm, w.cluster
	defer w.Close()
	return worker.Run(ctx, worker.Config{
		Frontier: c, Plan: w.plan, Connections: w.opts.Connections, Querying: w.opts.Querying,
	})
}

// Close closes idle connections. Run and RunJob do so themselves.
func (w *Worker) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, c := range w.clients {
		c.Close()
	}
}

// ContextFetcher returns a way to get remote JSON-LD contexts outside any job,
// for ingest.Contexts. It keeps to the worker's options, to robots.txt
// and to the default delay.
func (w *Worker) ContextFetcher() ingest.ContextFetcher {
	hosts := &polite.Hosts{}
	policy := w.policy(DefaultSpec(), Access{}, nil)
	return func(ctx context.Context, url string) (*warc.Capture, error) {
		return hosts.Context(ctx, &policy, url, ingest.MaxContextBytes)
	}
}

// A route is what makes two jobs' connections differ.
type route struct{ proxy, caFile string }

func (w *Worker) client(r route) *fetch.Client {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.clients[r] == nil {
		proxy, _ := parseProxy(r.proxy) // both have been checked
		authorities, _ := fetch.Authorities(r.caFile)
		w.clients[r] = fetch.New(fetch.Options{
			Proxy: proxy, Authorities: authorities, Resolver: w.opts.Resolver, Dial: w.opts.Dial, TempDir: w.archive.TempDir, IdleConnections: 2 * w.opts.Connections,
		})
	}
	return w.clients[r]
}

func checkAuthorities(file string) error {
	if _, err := fetch.Authorities(file); err != nil {
		return invalidError{err}
	}
	return nil
}

const module = "github.com/lodestone/lodestone"

func userAgent(contact string) string {
	version := "dev"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Path == module && strings.HasPrefix(info.Main.Version, "v") {
		version, _, _ = strings.Cut(info.Main.Version[1:], "-")
	}
	if contact != "" {
		contact = "; " + strings.NewReplacer("(", `\(`, ")", `\)`).Replace(contact)
	}
	return polite.Token + "/" + version + " (+https://" + module + contact + ")"
}
