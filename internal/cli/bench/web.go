package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gocolly/colly/v2"

	"github.com/lodestone/lodestone/internal/cli/bench/dataset"
)

// A web is the handler of a proxy that answers for a world's hosts, and reaches no others.
type web struct {
	dataset.World
	proxy  string
	served atomic.Int64
	onPage func(served int64)
}

func (w *web) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	path := r.URL.Path
	n, err := strconv.ParseInt(path[strings.LastIndexByte(path, '_')+1:], 10, 64)
	if err != nil || n < 0 || n >= w.Entities || w.Name(n) != "http://"+r.Host+path {
		http.NotFound(out, r)
		return
	}
	var body bytes.Buffer
	_, _ = w.Write(&body, n) // into memory
	out.Header().Set("Content-Type", "application/n-triples")
	out.Header().Set("Content-Length", strconv.Itoa(body.Len()))
	w.onPage(w.served.Add(1))
	_, _ = body.WriteTo(out) // the client knows if it failed
}

// visiting serves a world while a client visits it, which must ask for all of it.
func (b *Bench) visiting(ctx context.Context, world dataset.World, client string, visit func(*web) error) error {
	return b.visitingAt(ctx, anyLoopbackPort, world, client, visit)
}

func (b *Bench) visitingAt(ctx context.Context, address string, world dataset.World, client string, visit func(*web) error) error {
	w := &web{World: world, onPage: func(served int64) {
		if served%100 == 1 {
			b.show(client, served, world.Entities, "document")
		}
	}}
	err := serveAt(ctx, address, w, func(url string) error {
		w.proxy = url
		return visit(w)
	})
	if served := w.served.Load(); err == nil && served < w.Entities {
		return fmt.Errorf("%s fetched only %d of %d documents", client, served, w.Entities)
	}
	return err
}

// fetchWithColly fetches every document and drops it, with one request at a time to each host.
func (w *web) fetchWithColly(ctx context.Context) error {
	proxy, err := url.Parse(w.proxy)
	if err != nil {
		return err
	}
	transport := &http.Transport{Proxy: http.ProxyURL(proxy), MaxIdleConnsPerHost: int(w.Hosts)}
	defer transport.CloseIdleConnections()
	collector := colly.NewCollector(colly.StdlibContext(ctx))
	collector.WithTransport(transport)
	failures := make([]error, w.Hosts)
	var hosts sync.WaitGroup
	for host := range w.Hosts {
		hosts.Go(func() {
			for n := host; n < w.Entities && failures[host] == nil; n += w.Hosts {
				failures[host] = collector.Visit(w.Name(n))
			}
		})
	}
	hosts.Wait()
	return errors.Join(failures...)
}

// fetchWithWget has wget write every document to a WARC file in dir.
func (w *web) fetchWithWget(ctx context.Context, program, dir string) (cpuSeconds float64, err error) {
	var list strings.Builder
	for n := range w.Entities {
		list.WriteString(w.Name(n) + "\n")
	}
	cmd := exec.CommandContext(ctx, program, "--no-config", "--quiet", "--tries=1", "--input-file=-",
		"--output-document="+os.DevNull, "--warc-file=wget", "--warc-tempdir=.")
	// With no other setting, nothing can lead wget past the proxy.
	cmd.Dir, cmd.Env, cmd.Stdin = dir, []string{"http_proxy=" + w.proxy, "HOME=" + dir}, strings.NewReader(list.String())
	if output, err := cmd.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("wget: %w %s", err, output)
	}
	return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), nil
}
