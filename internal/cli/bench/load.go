package bench

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"time"

	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/cli/bench/dataset"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/route"
)

// A request takes as many documents as the load command's do, and stays well under a server's limit on size.
const (
	requestDocuments = 1000
	requestQuads     = 1_000_000
)

// A feed streams a source's documents to /api/load, in their order.
type feed struct {
	client *api.Client
	source dataset.Source
	time   time.Time // of the versions; zero is now
	// skip, if set, hears of a document that was not stored. Otherwise that is an error, as a rejected statement is.
	skip func(api.LoadFailure)

	next   int64 // the next document
	stored ingest.Result
}

const (
	feedBuffer = 256 << 10
	unbounded  = math.MaxInt64
)

// send makes one request, which ends before the document numbered end, or with the one that reaches quads.
func (f *feed) send(ctx context.Context, end, quads int64) error {
	body, pipe := io.Pipe()
	buffer := bufio.NewWriterSize(pipe, feedBuffer)
	parts := multipart.NewWriter(buffer)
	first, written := f.next, make(chan struct{})
	go func() {
		defer close(written)
		err := f.write(parts, min(end, first+requestDocuments), min(quads, requestQuads))
		pipe.CloseWithError(cmp.Or(err, buffer.Flush()))
	}()
	header := http.Header{"Content-Type": {parts.FormDataContentType()}}
	call := api.Request{Method: http.MethodPost, Path: route.Load.Path, Header: header, Body: body}
	if !f.time.IsZero() {
		call.Params = url.Values{"time": {stamp(f.time)}}
	}
	before := f.stored.Documents
	err := api.Each(ctx, f.client, call, f.onEvent)
	body.Close()
	<-written
	if sent, stored := f.next-first, f.stored.Documents-before; err == nil && f.skip == nil && stored != sent {
		return fmt.Errorf("%d documents were sent, but %d stored", sent, stored)
	}
	return err
}

func (f *feed) write(parts *multipart.Writer, end, quads int64) error {
	for ; f.next < end && quads > 0; f.next++ {
		part, err := parts.CreatePart(textproto.MIMEHeader{"Content-Location": {f.source.Name(f.next)}})
		if err != nil {
			return err
		}
		n, err := f.source.Write(part, f.next)
		if err != nil {
			return err
		}
		quads -= n
	}
	return parts.Close()
}

func (f *feed) onEvent(event api.LoadEvent) error {
	switch {
	case event.Result != nil:
		f.stored.Documents += event.Result.Documents
		f.stored.Changed += event.Result.Changed
		f.stored.Quads += event.Result.Quads
		f.stored.Rejected += event.Result.Rejected
	case event.Failure != nil && f.skip != nil:
		f.skip(*event.Failure)
	case event.Failure != nil:
		return fmt.Errorf("%s was not stored: %s", event.Failure.Document, event.Failure.Reason)
	case event.Problem != nil && event.Problem.Rejected() && f.skip == nil:
		return fmt.Errorf("a statement of %s was rejected: %s", event.Problem.Document, event.Problem.Reason)
	}
	return nil
}

// sendAll sends the documents up to end.
func (f *feed) sendAll(ctx context.Context, b *Bench, what string, end int64) error {
	for f.next < end {
		b.show(what, f.next, end, "document")
		if err := f.send(ctx, end, unbounded); err != nil {
			return err
		}
	}
	return nil
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// world returns an encyclopaedia whose names no other seed or purpose shares.
func (b *Bench) world(purpose string, entities, perDocument int64) dataset.World {
	const hosts = 200
	return dataset.World{Seed: b.Seed, Domain: fmt.Sprintf("%s%d.test", purpose, b.Seed), Hosts: hosts, Entities: entities, PerDocument: perDocument}
}
