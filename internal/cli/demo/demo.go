// Package demo is a small web of made-up volcanoes, with the things that a
// crawler meets on the real one: HTML with embedded data, 303 redirects, content
// negotiation, a compressed dump, a broken file and robots.txt. Its hosts have
// .test names, and are reached through a proxy on loopback that knows no others.
package demo

import (
	"bytes"
	"compress/gzip"
	"embed"
	"net"
	"net/http"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// What the demo crawls and asks.
const (
	Seed    = "http://atlas.test/"
	Depth   = 3
	Include = `^http://[a-z]+\.test/`

	// Query joins the atlas's pages with the observatory's dump.
	Query = `PREFIX v: <http://vocab.test/volcano#>
SELECT ?volcano ?metres (COUNT(?eruption) AS ?eruptions) (MAX(?year) AS ?latest)
WHERE {
  ?v a v:Volcano ; rdfs:label ?volcano ; v:elevation ?metres .
  ?eruption v:volcano ?v ; v:year ?year .
}
GROUP BY ?volcano ?metres
ORDER BY DESC(?metres)`
)

//go:embed web
var files embed.FS

// A Web is the running demo web.
type Web struct {
	// Proxy is the URL of the proxy that serves all its hosts.
	Proxy string

	server  *http.Server
	serving sync.WaitGroup
	alerts  atomic.Int64 // how often they were fetched
}

// Start starts the web on a free port of loopback.
func Start() (*Web, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	w := &Web{Proxy: "http://" + listener.Addr().String()}
	w.server = &http.Server{Handler: http.HandlerFunc(w.serve), ReadHeaderTimeout: time.Minute}
	w.serving.Go(func() { _ = w.server.Serve(listener) })
	return w, nil
}

// Close stops the web.
func (w *Web) Close() {
	_ = w.server.Close()
	w.serving.Wait()
}

var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".ttl": "text/turtle", ".rdf": "application/rdf+xml",
	".jsonld": "application/ld+json", ".txt": "text/plain", ".gz": "application/gzip",
}

func (w *Web) serve(out http.ResponseWriter, r *http.Request) {
	name := r.Host + r.URL.Path
	switch thing, isThing := strings.CutPrefix(name, "atlas.test/id/"); {
	case !strings.HasSuffix(r.Host, ".test"):
		http.Error(out, "the demo's proxy serves only its own web", http.StatusBadGateway)
	case isThing: // a volcano is not a document, so it points to one
		http.Redirect(out, r, "http://atlas.test/doc/"+thing, http.StatusSeeOther)
	case name == "observatory.test/alerts.ttl" && w.alerts.Add(1)%2 == 0: // so that a second crawl finds a change
		send(out, r, "observatory.test/alerts-later.ttl")
	case strings.HasSuffix(name, "/"):
		send(out, r, name+"index.html")
	case path.Ext(r.URL.Path) == "":
		out.Header().Set("Vary", "Accept")
		send(out, r, negotiate(name, r.Header.Get("Accept")))
	default:
		send(out, r, name)
	}
}

// negotiate picks among a resource's files: data if the client names its type, and otherwise the page.
func negotiate(name, accept string) (file string) {
	for _, extension := range []string{".html", ".jsonld", ".rdf", ".ttl"} {
		mediaType, _, _ := strings.Cut(mediaTypes[extension], ";")
		if _, err := files.ReadFile("web/" + name + extension); err == nil && (file == "" || strings.Contains(accept, mediaType)) {
			file = name + extension
		}
	}
	return file
}

func send(out http.ResponseWriter, r *http.Request, name string) {
	plain, packed := strings.CutSuffix(name, ".gz")
	content, err := files.ReadFile("web/" + plain)
	if err != nil {
		http.NotFound(out, r)
		return
	}
	if packed {
		var buffer bytes.Buffer
		zip := gzip.NewWriter(&buffer)
		_, _ = zip.Write(content) // into memory
		_ = zip.Close()
		content = buffer.Bytes()
	}
	out.Header().Set("Content-Type", mediaTypes[path.Ext(name)])
	_, _ = out.Write(content)
}
