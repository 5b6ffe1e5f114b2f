package cli

import (
	"fmt"
	"io"

	"github.com/lodestone/lodestone/internal/base/rdfio"
	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/rdf"
)

// An rdfOutput writes all the statements that its syntax can hold, and names those that it leaves out.
type rdfOutput struct {
	writer  rdf.Writer
	stream  watchedWriter
	syntax  rdf.Syntax
	note    func(format string, args ...any)
	leftOut int64
}

// A watchedWriter remembers a failure of its stream.
type watchedWriter struct {
	io.Writer
	err error
}

func (w *watchedWriter) Write(p []byte) (n int, err error) {
	n, w.err = w.Writer.Write(p)
	return n, w.err
}

func newRDFOutput(to io.Writer, syntax rdf.Syntax, prefixes []rdf.Prefix, note func(string, ...any)) (o *rdfOutput, err error) {
	o = &rdfOutput{stream: watchedWriter{Writer: to}, syntax: syntax, note: note}
	o.writer, err = rdfio.NewWriter(syntax, &o.stream, prefixes...)
	return o, err
}

func (o *rdfOutput) Write(q rdf.Quad) error {
	const mostNamed = 100
	err := o.writer.Write(q)
	if err == nil || o.stream.err != nil {
		return err
	}
	o.leftOut++
	if o.leftOut <= mostNamed {
		o.note("Left out: %v", err)
	}
	return nil
}

// Close ends the document, and returns an error if it lacks anything.
func (o *rdfOutput) Close() error {
	if err := o.writer.Close(); err != nil || o.leftOut == 0 {
		return err
	}
	return &leftOutError{o.syntax, o.leftOut}
}

// A leftOutError says that a document is well formed, and lacks some statements.
type leftOutError struct {
	syntax rdf.Syntax
	count  int64
}

func (e *leftOutError) Error() string {
	return fmt.Sprintf("the output lacks %s that %s cannot hold; the rest is whole", units.Count(e.count, "statement"), e.syntax)
}
