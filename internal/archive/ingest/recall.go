package ingest

import (
	"context"
	"encoding/hex"
	"errors"
	"slices"
	"sync"

	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/rdf/jsonld"
)

// PastContexts gives remote contexts as they were when a capture was first read, with no network.
// It is safe for concurrent use.
type PastContexts struct {
	Archive *archive.Archive

	mu       sync.Mutex
	captures map[string][]capturedb.Capture // by URL, oldest first
	texts    map[int64]jsonld.Remote        // by capture
	bytes    int
}

// Of returns a loader of the contexts that a capture was first read with. Where its decisions do
// not tell the copy, it takes the last that had been fetched by then, or else the first.
func (p *PastContexts) Of(capture int64) jsonld.Loader {
	return func(ctx context.Context, iri string) (jsonld.Remote, error) {
		url, err := weburl.Normalize(iri)
		if err != nil {
			return jsonld.Remote{}, err
		}
		first, err := p.Archive.Catalog.Captures.ParseResult(ctx, capture, 0)
		if err != nil {
			return jsonld.Remote{}, err
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.captures == nil || p.bytes > contextMemory {
			p.captures, p.texts, p.bytes = map[string][]capturedb.Capture{}, map[int64]jsonld.Remote{}, 0
		}
		copies, err := p.copiesOf(ctx, url)
		if err != nil {
			return jsonld.Remote{}, err
		}
		for _, c := range copies {
			digest := "sha256:" + hex.EncodeToString(c.Digest)
			if slices.ContainsFunc(first.Decisions, func(d capturedb.Decision) bool { return d.Operator == "context" && d.Output == digest }) {
				return p.text(ctx, c)
			}
		}
		later := slices.IndexFunc(copies, func(c capturedb.Capture) bool { return c.Time.After(first.Processed) })
		if later < 0 {
			later = len(copies)
		}
		return p.text(ctx, copies[max(0, later-1)])
	}
}

func (p *PastContexts) copiesOf(ctx context.Context, url string) ([]capturedb.Capture, error) {
	copies, known := p.captures[url]
	if !known {
		all, err := p.Archive.Catalog.Captures.CapturesOf(ctx, url)
		if err != nil {
			return nil, err
		}
		copies = slices.DeleteFunc(all, func(c capturedb.Capture) bool { return c.Kind != capturedb.Context })
		p.captures[url], p.bytes = copies, p.bytes+len(url)+256*(1+len(copies))
	}
	if len(copies) == 0 {
		return nil, errors.New("it is not in the archive")
	}
	return copies, nil
}

func (p *PastContexts) text(ctx context.Context, c capturedb.Capture) (jsonld.Remote, error) {
	if text, known := p.texts[c.ID]; known {
		return text, nil
	}
	text, err := keptContext(ctx, p.Archive, c)
	if err == nil {
		p.texts[c.ID], p.bytes = text, p.bytes+len(text.Body)
	}
	return text, err
}
