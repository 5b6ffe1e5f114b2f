package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/route"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/results"
)

// A Query is a SPARQL query, and how to answer it. Only its Text is needed.
type Query struct {
	Text         string
	At           api.Moment
	Format       results.Format
	DefaultGraph string
	Explain      bool
	Why          Why
	Timeout      time.Duration
	Memory       int64
	// Hint, if set, is told each reason that is found for an empty answer.
	Hint func(string)
}

// Why asks, if On is set, for a page of each row's sources.
type Why struct {
	On            bool
	Offset, Limit uint
}

func (p params) why(why Why) params {
	if why.On {
		p.flag("why", true).text("why-offset", fmt.Sprint(why.Offset))
	}
	if why.On && why.Limit > 0 {
		p.text("why-limit", fmt.Sprint(why.Limit))
	}
	return p
}

const queryType = "application/sparql-query"

// Query writes the answer to a query, and returns the epoch that it was read at.
func (c Client) Query(ctx context.Context, w io.Writer, q Query) (epoch string, err error) {
	p := momentParams(q.At).text("format", string(q.Format)).text("default-graph-uri", q.DefaultGraph).
		flag("explain", q.Explain).flag("hints", q.Hint != nil).why(q.Why).number("memory", q.Memory)
	if q.Timeout > 0 {
		p.text("timeout", q.Timeout.String())
	}
	header, err := c.HTTP.Copy(ctx, w, withBody(request(route.PostQuery, p), queryType, strings.NewReader(q.Text)))
	for _, hint := range header.Values(api.HintHeader) {
		if text, err := new(mime.WordDecoder).DecodeHeader(hint); err == nil && q.Hint != nil {
			q.Hint(text)
		}
	}
	return header.Get(api.EpochHeader), err
}

// Answer returns the decoded answer to a SELECT, an ASK, or any query with Why, and its epoch.
func (c Client) Answer(ctx context.Context, q Query) (answer api.Answer, epoch string, err error) {
	var body bytes.Buffer
	q.Format = results.JSON
	if epoch, err = c.Query(ctx, &body, q); err == nil {
		err = json.Unmarshal(body.Bytes(), &answer)
	}
	return answer, epoch, err
}

// Export writes one graph or, if that is empty, the whole archive.
func (c Client) Export(ctx context.Context, w io.Writer, graph string, syntax rdf.Syntax, at api.Moment) error {
	return c.ExportSelection(ctx, w, Selection{Graph: graph}, syntax, at)
}

func diffParams(from time.Time, to api.Moment) params {
	return momentParams(api.Moment{Epoch: to.Epoch, Source: to.Source}).time("from", from).time("to", to.AsOf)
}

// Diff writes the changes to one document or to all. The format is "json", or empty for RDF Patch.
func (c Client) Diff(ctx context.Context, w io.Writer, document string, from time.Time, to api.Moment, format string) error {
	_, err := c.HTTP.Copy(ctx, w, request(route.Diff, diffParams(from, to).text("document", document).text("format", format)))
	return err
}

// DiffRows returns how a query's rows differ between two times.
func (c Client) DiffRows(ctx context.Context, query string, from time.Time, to api.Moment) (api.RowDiff, error) {
	return api.Call[api.RowDiff](ctx, c.HTTP, withBody(request(route.PostDiffRows, diffParams(from, to)), queryType, strings.NewReader(query)))
}

// History lists a document's versions: all, or those that changed something.
func (c Client) History(ctx context.Context, document string, all bool, at api.Moment, visit func(api.Version) error) error {
	return api.Each(ctx, c.HTTP, request(route.History, momentParams(at).text("document", document).flag("all", all)), visit)
}

// Facts lists when the quads of a pattern held. Its subject, predicate, object and graph are as in Turtle, or empty for any.
func (c Client) Facts(ctx context.Context, pattern [4]string, at api.Moment, visit func(api.Fact) error) error {
	p := momentParams(at).text("subject", pattern[0]).text("predicate", pattern[1]).text("object", pattern[2]).text("graph", pattern[3])
	return api.Each(ctx, c.HTTP, request(route.Facts, p), visit)
}

// Why says why a URL is in the archive, or why it is not.
func (c Client) Why(ctx context.Context, url string) (api.Account, error) {
	return api.Call[api.Account](ctx, c.HTTP, request(route.Why, params{}.text("url", url)))
}

// Capture writes the description of a capture, as JSON.
func (c Client) Capture(ctx context.Context, w io.Writer, id int64) error {
	_, err := c.HTTP.Copy(ctx, w, request(route.Capture, nil, fmt.Sprint(id)))
	return err
}

// CaptureBody writes a capture's bytes. If they are only the start of the body, it says why.
func (c Client) CaptureBody(ctx context.Context, w io.Writer, id int64) (truncated string, err error) {
	header, err := c.HTTP.Copy(ctx, w, request(route.CaptureBody, nil, fmt.Sprint(id)))
	return header.Get(api.TruncatedHeader), err
}

// CaptureProblems lists a capture's rejected statements and repairs.
func (c Client) CaptureProblems(ctx context.Context, id int64, visit func(capturedb.Problem) error) error {
	return api.Each(ctx, c.HTTP, request(route.CaptureProblems, nil, fmt.Sprint(id)), visit)
}
