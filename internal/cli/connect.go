package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive/datafolder"
	"github.com/lodestone/lodestone/internal/roles/node"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/client"
)

// A connection is a client of the archive, and the link that carries its calls.
type connection struct {
	client.Client
	link *node.Connection
}

// Close ends the link, and closes the archive if this process has it open.
func (c *connection) Close(ctx context.Context) error { return c.link.Close(ctx) }

// connect reaches the archive that the flags name.
func (a *app) connect(ctx context.Context, opts node.Options) (*connection, error) {
	if a.server == "" {
		opts.OnSlowClose = func() { a.note("Bringing the watches up to date. Ctrl-C leaves the rest for later.") }
		if opts.Repaired == nil {
			opts.Repaired = a.noteRepair
		}
		if opts.Archive.ToRead && !datafolder.Exists(a.data) {
			a.note("There is no archive at %s.", a.data)
		}
		link, err := node.Connect(ctx, a.data, opts)
		if err != nil {
			return nil, err
		}
		return &connection{client.Client{HTTP: link.Client}, link}, nil
	}
	root := a.server
	if !strings.Contains(root, "://") {
		root = "http://" + root
	}
	if u, err := url.Parse(root); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, usagef("--server takes a URL such as http://127.0.0.1:7878, not %q", a.server)
	}
	root = strings.TrimSuffix(strings.TrimRight(root, "/"), "/sparql")
	remote := &api.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment}, URL: root, Token: a.token}
	return &connection{client.Client{HTTP: remote}, &node.Connection{Client: remote}}, nil
}

// using runs a command on the archive, and then closes the connection.
func (a *app) using(ctx context.Context, opts node.Options, use func(client.Client) error) error {
	c, err := a.connect(ctx, opts)
	if err != nil {
		return err
	}
	return errors.Join(use(c.Client), c.Close(ctx))
}

// reading runs a command that changes nothing.
func (a *app) reading(ctx context.Context, use func(client.Client) error) error {
	return a.using(ctx, node.Options{Archive: datafolder.Options{ToRead: true}}, use)
}

// writing runs a command that may change the archive.
func (a *app) writing(ctx context.Context, use func(client.Client) error) error {
	return a.using(ctx, node.Options{}, use)
}

// holdingIfPossible runs a command that changes nothing, but keeps other writers out unless the folder cannot be written.
func (a *app) holdingIfPossible(ctx context.Context, use func(client.Client) error) error {
	c, err := a.connect(ctx, node.Options{})
	if datafolder.IsOutOfRoom(err) || errors.Is(err, datafolder.ErrReadOnly) {
		return a.reading(ctx, use)
	}
	if err != nil {
		return err
	}
	err, closing := use(c.Client), c.Close(ctx)
	if datafolder.IsOutOfRoom(closing) {
		return err
	}
	return errors.Join(err, closing)
}

// networkFlags say how requests reach the web.
type networkFlags struct {
	proxy, contact string
	caFile         string
	allowPrivate   bool
	models         map[string]string
}

func (n *networkFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&n.proxy, "proxy", "", "send every request through the proxy at this `URL`, and resolve no name locally")
	flags.BoolVar(&n.allowPrivate, "allow-private", false, "allow requests to loopback, private and link-local addresses")
	flags.StringVar(&n.contact, "contact", "", "a URL or e-mail `address` for the User-Agent header, so that publishers can reach you")
	flags.Func("ca-file", "a `file` of further certificate authorities to trust", func(name string) (err error) {
		n.caFile, err = filepath.Abs(name) // a server may be the one to read it
		return err
	})
	withEnvironment(flags, "proxy", "allow-private", "contact", "ca-file")
}

func (n *networkFlags) options() crawl.Options {
	return crawl.Options{Proxy: n.proxy, AllowPrivate: n.allowPrivate, Contact: n.contact, CAFile: n.caFile, ModelURLs: n.models}
}

// shardsFlag fixes the number of shards of a new archive.
func shardsFlag(flags *pflag.FlagSet, shards *int) {
	flags.IntVar(shards, "shards", 0, "the `number` of shards, which is fixed when the archive is made (default 1)")
}

// checkShards fails if the archive, which another process may have opened, has not the shards that --shards asks for.
func checkShards(ctx context.Context, c client.Client, shards int) error {
	if shards == 0 {
		return nil
	}
	status, err := c.Status(ctx, api.Moment{})
	if err == nil && status.Shards != shards {
		return fmt.Errorf("the archive's number of shards is %d, not %d: only reshard changes that", status.Shards, shards)
	}
	return err
}
