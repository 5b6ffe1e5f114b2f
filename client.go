package lodestone

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/lodestone/lodestone/internal/archive/datafolder"
	"github.com/lodestone/lodestone/internal/roles/node"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/client"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
	"github.com/lodestone/lodestone/sparql/results"
)

// A Client reads an archive that another process may hold. Each call sees what has been
// committed by then. Goroutines may share it.
type Client struct {
	dir    string      // of a folder
	server *api.Client // or else
}

// OpenReader returns a Client for the archive in dir. If a server or a command holds the
// folder, calls go to that process; otherwise they read the files. It keeps no writer out.
func OpenReader(ctx context.Context, dir string) (*Client, error) {
	return checked(ctx, &Client{dir: dir})
}

// Connect returns a Client for the server or cluster at a URL. The token may be empty.
func Connect(ctx context.Context, server, token string) (*Client, error) {
	if u, err := url.Parse(server); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("a server is named by a URL such as http://127.0.0.1:7878")
	}
	return checked(ctx, &Client{server: &api.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment}, URL: server, Token: token}})
}

func checked(ctx context.Context, c *Client) (*Client, error) {
	if _, err := c.Ask(ctx, "ASK {}", View{}); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Close closes the client's idle connections.
func (c *Client) Close() error {
	if c.server == nil {
		return nil
	}
	return (&node.Connection{Client: c.server}).Close(context.Background())
}

func (c *Client) call(ctx context.Context, f func(client.Client) error) error {
	if c.server != nil {
		return f(client.Client{HTTP: c.server})
	}
	link, err := node.Connect(ctx, c.dir, node.Options{Archive: datafolder.Options{ToRead: true}})
	if err != nil {
		return err
	}
	return errors.Join(f(client.Client{HTTP: link.Client}), link.Close(ctx))
}

// A View says what a Client reads. The zero View is the latest version of every document.
type View struct {
	AsOf  time.Time
	Epoch rdfstore.Epoch
	// Source, if set, names the source whose documents alone are read.
	Source string
}

func (v View) moment() api.Moment { return api.Moment{AsOf: v.AsOf, Epoch: v.Epoch, Source: v.Source} }

// Query writes the answer to a query of any form, as it arrives.
func (c *Client) Query(ctx context.Context, w io.Writer, query string, format results.Format, v View) error {
	return c.call(ctx, func(c client.Client) error {
		_, err := c.Query(ctx, w, client.Query{Text: query, Format: format, At: v.moment()})
		return err
	})
}

func (c *Client) answer(ctx context.Context, query string, v View) (answer api.Answer, err error) {
	err = c.call(ctx, func(c client.Client) error {
		answer, _, err = c.Answer(ctx, client.Query{Text: query, At: v.moment()})
		return err
	})
	return answer, err
}

// Select returns all the rows of a SELECT query, each with the terms of its bound variables.
func (c *Client) Select(ctx context.Context, query string, v View) ([]map[string]rdf.Term, error) {
	answer, err := c.answer(ctx, query, v)
	if err == nil && answer.Boolean != nil {
		err = errors.New("the query is not a SELECT")
	}
	if err != nil {
		return nil, err
	}
	rows := make([]map[string]rdf.Term, len(answer.Results.Bindings))
	for i, row := range answer.Results.Bindings {
		rows[i] = make(map[string]rdf.Term, len(row))
		for name, value := range row {
			rows[i][name] = value.Term
		}
	}
	return rows, nil
}

// Ask returns the answer to an ASK query.
func (c *Client) Ask(ctx context.Context, query string, v View) (bool, error) {
	answer, err := c.answer(ctx, query, v)
	if err == nil && answer.Boolean == nil {
		err = errors.New("the query is not an ASK")
	}
	return err == nil && *answer.Boolean, err
}

// Export writes one graph or, if that is empty, all.
func (c *Client) Export(ctx context.Context, w io.Writer, graph string, syntax rdf.Syntax, v View) error {
	return c.call(ctx, func(c client.Client) error { return c.Export(ctx, w, graph, syntax, v.moment()) })
}
