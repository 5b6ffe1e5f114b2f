// Package destination sends a job's documents to places besides the archive: files, folders and Graph Stores.
package destination

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/archive/httpcall"
	"github.com/lodestone/lodestone/internal/base/spool"
)

// A Destination receives a job's documents. Sending one twice does no harm.
type Destination interface {
	// Send makes some N-Triples the content of a document. With nil, it removes the document.
	Send(ctx context.Context, document string, triples *spool.Buffer) error
}

// IsFile reports whether a target names a file or a folder, and not a store.
func IsFile(target string) bool { return !strings.Contains(target, "://") }

// CheckTarget returns an error unless Open can take the target.
func CheckTarget(target string) error {
	switch {
	case !IsFile(target):
		return httpcall.CheckURL(target)
	case !filepath.IsAbs(target):
		return errors.New("it is neither a URL nor an absolute path")
	}
	return nil
}

// Open returns the destination that a target names: the URL of a Graph Store, a
// file whose name ends in .nq, or a folder. It touches none of them.
func Open(target string, transport http.RoundTripper) Destination {
	switch {
	case !IsFile(target):
		return graphStore{httpcall.NewClient(transport), target}
	case strings.HasSuffix(target, ".nq"):
		return &journal{path: target}
	}
	return folder(target)
}

// A graphStore takes each document as the graph of that name, by the SPARQL Graph Store Protocol.
type graphStore struct {
	client *httpcall.Client
	url    string
}

func (s graphStore) Send(ctx context.Context, document string, triples *spool.Buffer) error {
	const timeout, slowestBytesPerSecond = 30 * time.Second, 100 << 10
	separator := "?"
	if strings.Contains(s.url, "?") {
		separator = "&"
	}
	r := httpcall.Request{Method: http.MethodDelete, URL: fmt.Sprint(s.url, separator, "graph=", url.QueryEscape(document)), Timeout: timeout}
	if triples != nil {
		// N-Triples is Turtle, and that is the syntax that every store takes.
		r.Method, r.ContentType, r.Size = http.MethodPut, "text/turtle", triples.Size()
		r.Body = func() io.Reader { return triples.Reader() }
		r.Timeout += time.Duration(r.Size/slowestBytesPerSecond) * time.Second
	}
	_, err := s.client.Do(ctx, r)
	if refused := (*httpcall.StatusError)(nil); triples == nil && errors.As(err, &refused) && refused.Status == http.StatusNotFound {
		return nil
	}
	return err
}
