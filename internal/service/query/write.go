package query

import (
	"context"
	"io"
	"time"

	"github.com/lodestone/lodestone/sparql"
	"github.com/lodestone/lodestone/sparql/results"
)

// While every turn is taken, a query is tried within these limits, so that a lookup need not wait for long ones.
const (
	tryTime   = 250 * time.Millisecond
	tryMemory = 2 << 20
	tryAnswer = 256 << 10
)

// Write evaluates the query, and writes what the request asks for: the answer in
// a format, the plan as text, or an api.Answer with each row's sources.
func (e *Evaluation) Write(ctx context.Context, w io.Writer, format results.Format) error {
	var short shortAnswer
	reads := e.service.Reads
	entered, err := reads.enterOrTry(ctx, func() bool {
		return !e.Query.Volatile() && e.try(ctx, &short, format) == nil // so no endpoint is asked twice
	})
	switch {
	case entered:
		defer reads.Leave()
		err = e.service.timed(ctx, e.request.Limits, func(ctx context.Context) error {
			return e.write(ctx, e.options(ctx), reads.Yielding(ctx, w), format)
		})
	case err == nil:
		_, err = w.Write(short)
	}
	e.err = err
	return err
}

func (e *Evaluation) try(ctx context.Context, answer *shortAnswer, format results.Format) error {
	ctx, cancel := context.WithTimeout(ctx, tryTime)
	defer cancel()
	options := e.options(ctx)
	options.Memory, options.TempSpace = min(options.Memory, tryMemory), -1
	return e.write(ctx, options, answer, format)
}

func (e *Evaluation) write(ctx context.Context, options sparql.Options, w io.Writer, format results.Format) error {
	if page, ok := e.page(); ok {
		return e.writePage(ctx, options, w, page, format)
	}
	return e.start(ctx, e.Query, options, func(ctx context.Context, result *sparql.Result) error {
		switch {
		case e.request.Explain:
			if err := results.Write(io.Discard, result, format); err != nil {
				return err
			}
			text := result.Explain()
			for _, hint := range result.Hints() {
				text += "Hint: " + hint + "\n"
			}
			_, err := io.WriteString(w, text)
			return err
		case e.request.Why != nil:
			return e.writeWhy(ctx, w, result)
		}
		return results.Write(w, result, format)
	})
}

// A shortAnswer takes up to tryAnswer bytes.
type shortAnswer []byte

func (a *shortAnswer) Write(p []byte) (int, error) {
	if len(*a)+len(p) > tryAnswer {
		return 0, io.ErrShortWrite
	}
	*a = append(*a, p...)
	return len(p), nil
}
