package client

import (
	"context"
	"io"
	"strconv"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/route"
	"github.com/lodestone/lodestone/internal/service/watch"
	"github.com/lodestone/lodestone/internal/service/watch/watermark"
)

// Watches lists every watch.
func (c Client) Watches(ctx context.Context) ([]watch.Status, error) {
	return api.Call[[]watch.Status](ctx, c.HTTP, request(route.Watches, nil))
}

// Watch returns one watch.
func (c Client) Watch(ctx context.Context, name string) (watch.Status, error) {
	return api.Call[watch.Status](ctx, c.HTTP, request(route.Watch, nil, name))
}

// AddWatch adds a watch. The access is for its webhook.
func (c Client) AddWatch(ctx context.Context, spec watch.Spec, access crawl.Access) (watch.Status, error) {
	return api.Call[watch.Status](ctx, c.HTTP, withJSON(request(route.AddWatch, accessParams(access)), spec))
}

// RemoveWatch ends a watch and deletes its events.
func (c Client) RemoveWatch(ctx context.Context, name string) error {
	_, err := c.HTTP.Copy(ctx, io.Discard, request(route.RemoveWatch, nil, name))
	return err
}

// A Feed picks a watch's events.
type Feed struct {
	After string // an event's id, or "latest"
	Limit int64  // 0 for any number
	// Follow waits for further events; Wait lets the watch catch up first.
	Follow, Wait bool
	Why          Why
}

// WatchEvents lists a watch's events.
func (c Client) WatchEvents(ctx context.Context, name string, f Feed, visit func(watch.Event) error) error {
	p := params{}.text("after", f.After).number("limit", f.Limit).flag("follow", f.Follow).flag("wait", f.Wait).why(f.Why)
	return api.Each(ctx, c.HTTP, request(route.WatchEvents, p, name), visit)
}

// Trends returns the changes in windows of time, with their spikes and dips.
func (c Client) Trends(ctx context.Context, r api.TrendRequest) (api.Trends, error) {
	p := params{}.text("window", r.Window.String()).text("by", string(r.By)).text("key", r.Key).
		time("from", r.From).time("to", r.To).text("top", strconv.Itoa(r.Top))
	return api.Call[api.Trends](ctx, c.HTTP, request(route.Trends, p))
}

// Watermark returns the watermark of each stage.
func (c Client) Watermark(ctx context.Context) (watermark.Marks, error) {
	return api.Call[watermark.Marks](ctx, c.HTTP, request(route.Watermark, nil))
}

// DeclareWatermark declares that a source has nothing more from before a time.
func (c Client) DeclareWatermark(ctx context.Context, source string, t time.Time) (watermark.Marks, error) {
	return api.Call[watermark.Marks](ctx, c.HTTP, withJSON(request(route.DeclareWatermark, nil, source), api.Declaration{Watermark: t}))
}

// ReleaseWatermark withdraws a source's watermark.
func (c Client) ReleaseWatermark(ctx context.Context, source string) (watermark.Marks, error) {
	return api.Call[watermark.Marks](ctx, c.HTTP, request(route.ReleaseWatermark, nil, source))
}
