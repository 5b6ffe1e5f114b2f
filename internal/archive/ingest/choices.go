package ingest

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/base/spool"
	"github.com/lodestone/lodestone/rdf"
)

// Choices are what a user may say about the meaning of documents, in a job, a load or a conversion.
type Choices struct {
	// Tidy also makes the repairs that go against a specification.
	Tidy bool `json:"tidy,omitempty"`
	// FoldSchemaTo is "http" or "https", to give all schema.org IRIs that spelling.
	FoldSchemaTo string `json:"fold_schema_to,omitempty"`
	// Context is the text of the JSON-LD context for JSON that has none.
	Context string `json:"context,omitempty"`
	// ContextFor holds the text to use for remote contexts, by their URLs.
	ContextFor map[string]string `json:"context_for,omitempty"`
}

// Choose checks a user's choices, and adds them to the options.
func (o *ParseOptions) Choose(c Choices) (err error) {
	switch {
	case c.FoldSchemaTo != "" && c.FoldSchemaTo != "http" && c.FoldSchemaTo != "https":
		return fmt.Errorf("schema.org is folded to http or https, not to %q", c.FoldSchemaTo)
	case c.Tidy && o.Strict:
		return errors.New("tidy reading departs from the specifications, and strict reading does not: choose one")
	}
	o.Tidy = o.Tidy || c.Tidy
	if c.FoldSchemaTo != "" {
		o.FoldSchema, o.FoldToHTTPS = true, c.FoldSchemaTo == "https"
	}
	if c.Context != "" {
		if o.Context, err = contextDocument(c.Context); err != nil {
			return fmt.Errorf("the context: %w", err)
		}
	}
	pinned := make(map[string][]byte, len(o.ContextFor)+len(c.ContextFor))
	maps.Copy(pinned, o.ContextFor)
	for _, url := range slices.Sorted(maps.Keys(c.ContextFor)) {
		if !rdf.IsAbsolute(url) {
			return fmt.Errorf("a context is pinned for an absolute URL, not for %q", url)
		}
		if pinned[url], err = contextDocument(c.ContextFor[url]); err != nil {
			return fmt.Errorf("the context for %s: %w", url, err)
		}
	}
	o.ContextFor = pinned
	return nil
}

// contextDocument returns a user's context as a document with the key @context, which the user may leave out.
func contextDocument(text string) ([]byte, error) {
	body := bytes.TrimPrefix([]byte(text), []byte("\uFEFF"))
	if len(body) > MaxContextBytes-len(`{"@context":}`) {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", MaxContextBytes>>20)
	}
	if err := json.Unmarshal(body, new(json.RawMessage)); err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	var members map[string]json.RawMessage
	if json.Unmarshal(body, &members) == nil && members["@context"] != nil {
		return body, nil
	}
	if first := bytes.TrimSpace(body)[0]; first != '{' && first != '[' {
		return nil, errors.New("it is not a JSON object")
	}
	return slices.Concat([]byte(`{"@context":`), body, []byte("}")), nil
}

// contextsHash stands for the contexts that the user gave.
func (o ParseOptions) contextsHash() uint64 {
	sum := xxh3.Hash(o.Context)
	for url, text := range o.ContextFor {
		sum += xxh3.HashSeed(text, xxh3.HashString(url))
	}
	return sum
}

// A record of a loaded WARC file has no job to say how it was read. So the load's choices are
// kept as a capture, and a decision of this operator names that.
const choicesOperator = "choices"

// keepChoices archives the choices in the options, and returns the decision that names them, if there are any.
func keepChoices(ctx context.Context, a *archive.Archive, o ParseOptions) ([]capturedb.Decision, error) {
	c := Choices{Tidy: o.Tidy, Context: string(o.Context), ContextFor: map[string]string{}}
	for url, text := range o.ContextFor {
		c.ContextFor[url] = string(text)
	}
	if o.FoldSchema {
		c.FoldSchemaTo = map[bool]string{false: "http", true: "https"}[o.FoldToHTTPS]
	}
	text, err := json.Marshal(c)
	if err != nil || string(text) == "{}" {
		return nil, err
	}
	name := fmt.Sprintf("urn:lodestone:choices:%.16x", sha256.Sum256(text))
	err = keepContext(ctx, a, name, &warc.Capture{URL: name, Time: time.Now(), Header: http.Header{"Content-Type": {"application/json"}}, Body: spool.Of(text)})
	return []capturedb.Decision{{Operator: choicesOperator, Input: "the load", Output: name, Reason: "the options and contexts that it was read with"}}, err
}

// ChoicesOf returns the decision by which a parse result names the choices of its load, if it has one.
func ChoicesOf(result capturedb.ParseResult) (capturedb.Decision, bool) {
	i := slices.IndexFunc(result.Decisions, func(d capturedb.Decision) bool { return d.Operator == choicesOperator })
	if i < 0 {
		return capturedb.Decision{}, false
	}
	return result.Decisions[i], true
}

// RecallChoices reads the choices that such a decision names.
func RecallChoices(ctx context.Context, a *archive.Archive, d capturedb.Decision) (c Choices, err error) {
	capture, err := a.Catalog.Captures.LatestContext(ctx, d.Output)
	if err != nil {
		return c, fmt.Errorf("the options of its load: %w", err)
	}
	record, err := a.Original(ctx, capture)
	if err != nil {
		return c, fmt.Errorf("the options of its load: %w", err)
	}
	defer record.Close()
	text, err := io.ReadAll(record.Body)
	if err == nil {
		err = json.Unmarshal(text, &c)
	}
	return c, err
}
