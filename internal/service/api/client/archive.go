package client

import (
	"context"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/route"
	"github.com/lodestone/lodestone/internal/service/backup"
	"github.com/lodestone/lodestone/internal/service/expire"
	"github.com/lodestone/lodestone/internal/service/upkeep"
)

// ReadOptions say how files are parsed.
type ReadOptions struct {
	Base, Syntax, FoldSchemaTo              string
	Strict, Tidy, FoldSchema, FetchContexts bool
	Limits                                  []string // each NAME=VALUE
}

func (o ReadOptions) params() params {
	return params{"limit": o.Limits}.text("base", o.Base).text("input-format", o.Syntax).text("fold-schema-to", o.FoldSchemaTo).
		flag("strict", o.Strict).flag("tidy", o.Tidy).flag("fold-schema", o.FoldSchema).flag("fetch-contexts", o.FetchContexts)
}

// Parse checks the options, and returns them as a server would take them.
func (o ReadOptions) Parse() (ingest.ParseOptions, error) {
	return api.ParseOptions(url.Values(o.params()))
}

// An Upload is one file, or a multipart body with a Content-Location on each part.
type Upload struct {
	ReadOptions
	Time    time.Time
	KeepRaw bool
	// Document and Name are those of a single file; MediaType is that of a multipart body.
	Document, Name, MediaType string
	Body                      io.Reader
}

// Load stores files as documents.
func (c Client) Load(ctx context.Context, u Upload, visit func(api.LoadEvent) error) error {
	p := u.params().time("time", u.Time).flag("keep-raw", u.KeepRaw).text("document", u.Document).text("name", u.Name)
	return api.Each(ctx, c.HTTP, withBody(request(route.Load, p), u.MediaType, u.Body), visit)
}

// Status returns what the archive holds.
func (c Client) Status(ctx context.Context, at api.Moment) (api.Status, error) {
	return api.Call[api.Status](ctx, c.HTTP, request(route.Status, momentParams(at)))
}

// Compact merges the store's files as far as they go.
func (c Client) Compact(ctx context.Context) (api.Status, error) {
	return api.Call[api.Status](ctx, c.HTTP, request(route.Compact, nil))
}

// Reshard switches a cluster to another number of shards.
func (c Client) Reshard(ctx context.Context, shards int, visit func(api.Resharding) error) error {
	return api.Each(ctx, c.HTTP, request(route.Reshard, params{}.number("shards", int64(shards))), visit)
}

// Check verifies every stored file.
func (c Client) Check(ctx context.Context, visit func(upkeep.Event) error) error {
	return api.Each(ctx, c.HTTP, request(route.Check, nil), visit)
}

// Repair mends the catalog and the store from each other and the WARC files.
func (c Client) Repair(ctx context.Context) (api.Repair, error) {
	return api.Call[api.Repair](ctx, c.HTTP, request(route.Repair, nil))
}

// Expire drops what is old and changes no answer.
func (c Client) Expire(ctx context.Context, r expire.Request) (expire.Result, error) {
	return api.Call[expire.Result](ctx, c.HTTP, withJSON(request(route.Expire, nil), r))
}

// Backup brings a backup folder up to date.
func (c Client) Backup(ctx context.Context, folder *backup.Folder) (backup.Report, error) {
	stream := io.ReadCloser(http.NoBody)
	defer func() { stream.Close() }()
	return folder.Update(ctx, func(r backup.Request) (*multipart.Reader, error) {
		call := withJSON(request(route.Backup, nil), r)
		call.Header.Set("Accept-Encoding", "identity")
		reply, err := c.HTTP.Do(ctx, call) //nolint:bodyclose // it is, as stream
		if err != nil {
			return nil, err
		}
		stream = reply.Body
		_, attributes, err := mime.ParseMediaType(reply.Header.Get("Content-Type"))
		return multipart.NewReader(stream, attributes["boundary"]), err
	})
}

// Forget erases documents or hosts for good.
func (c Client) Forget(ctx context.Context, r upkeep.Request) (upkeep.Forgotten, error) {
	return api.Call[upkeep.Forgotten](ctx, c.HTTP, withJSON(request(route.Forget, nil), r))
}

// Forgettings returns the record of what was forgotten.
func (c Client) Forgettings(ctx context.Context) ([]capturedb.Forgetting, error) {
	return api.Call[[]capturedb.Forgetting](ctx, c.HTTP, request(route.Forgettings, nil))
}
