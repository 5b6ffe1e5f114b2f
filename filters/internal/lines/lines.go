// Package lines reads text that may be N-Triples, N-Quads, Turtle or TriG without
// knowing which. It reads N-Quads, which holds N-Triples, for as long as that
// works. At a line that does not, it tries both N-Quads and TriG, which holds
// Turtle, on what follows, and goes on with the one that does better.
package lines

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/lodestone/lodestone/internal/base/rdfio"
	"github.com/lodestone/lodestone/rdf"
)

const (
	blockBytes  = 2 << 20
	sampleBytes = 32 << 10
)

var pool = sync.Pool{New: func() any { return new([blockBytes]byte) }}

// Read reads text, and reports whether it needed the syntax of Turtle or TriG.
// declared is the syntax that the text is claimed to have, if any.
func Read(text io.Reader, declared rdf.Syntax, opts rdf.ReadOptions, emit rdf.Handler) (usedTriG bool, err error) {
	block := pool.Get().(*[blockBytes]byte)
	defer pool.Put(block)
	r := &reader{source: text, buf: block[:], declared: declared, opts: opts, emit: emit}
	err = r.run()
	return r.usedTriG, err
}

func (r *reader) run() error {
	for {
		if err := r.fill(); err != nil || len(r.rest) == 0 {
			return err
		}
		whole := r.wholeLines(r.rest)
		switch {
		case r.sawGraph || len(whole) == 0 && r.declaredLineBased():
			return r.read(rdf.NQuads, r.remaining())
		case !r.mixed && startsWithDirective(whole) && r.hasPrefixedQuads(whole):
			return r.read(rdf.NQuads, r.remaining())
		case len(whole) == 0 || startsWithDirective(whole): // Turtle may be one line of any length
			return r.read(rdf.TriG, r.remaining())
		}
		strictBytes, err := r.readStrictPrefix(whole)
		if err != nil {
			return err
		}
		r.advance(strictBytes)
		if strictBytes == len(whole) || startsWithDirective(r.rest) {
			continue
		}
		if err := r.fill(); err != nil {
			return err
		}
		sample, syntax := r.sample(), rdf.NQuads
		switch r.choose(sample) {
		case restAsTriG:
			return r.read(rdf.TriG, r.remaining())
		case sampleAsTriG:
			syntax, r.mixed = rdf.TriG, true
		}
		if err := r.read(syntax, bytes.NewReader(sample)); err != nil {
			return err
		}
		r.advance(len(sample))
	}
}

type reader struct {
	source   io.Reader
	buf      []byte
	rest     []byte // read from source into buf, and not yet parsed
	ended    bool
	line     int  // how many lines come before rest
	sawGraph bool // the N-Quads reader has met a graph name
	usedTriG bool // the TriG reader has been used
	mixed    bool // some statements come from outside the next run of the TriG reader
	declared rdf.Syntax
	opts     rdf.ReadOptions
	emit     rdf.Handler
}

// emitNQuad emits a statement from the N-Quads reader.
func (r *reader) emitNQuad(q rdf.Quad) error {
	r.sawGraph = r.sawGraph || len(q.Graph) > 0
	r.mixed = true
	return r.emit(q)
}

// fill tops rest up to a block that holds a whole line, if the term limit allows.
func (r *reader) fill() error {
	for !r.ended && (len(r.rest) < 2*sampleBytes || len(r.wholeLines(r.rest)) == 0) {
		if len(r.rest) == len(r.buf) {
			if len(r.buf) > r.opts.Limits.TermBytes {
				return nil
			}
			r.buf = make([]byte, 2*len(r.buf))
		}
		n := copy(r.buf, r.rest)
		for n < len(r.buf) && !r.ended {
			more, err := r.source.Read(r.buf[n:])
			n += more
			r.ended = errors.Is(err, io.EOF)
			if err != nil && !r.ended {
				return err
			}
		}
		r.rest = r.buf[:n]
	}
	return nil
}

// wholeLines cuts a prefix of rest after its last line end.
func (r *reader) wholeLines(b []byte) []byte {
	if r.ended && len(b) == len(r.rest) {
		return b
	}
	for i := len(b) - 1; i >= 0; i-- {
		if b[i] == '\n' || b[i] == '\r' && i+1 < len(b) {
			return b[:i+1]
		}
	}
	return nil
}

// sample returns the next lines. Where it can, it ends with a dot, so that the
// end of the sample is not taken for a document that lacks its last one.
func (r *reader) sample() []byte {
	for size := sampleBytes; size < len(r.rest); size *= 2 {
		for _, end := range []string{".\n", ".\r\n"} {
			if dot := bytes.LastIndex(r.rest[:size], []byte(end)); dot >= size/2 {
				return r.rest[:dot+len(end)]
			}
		}
		if sample := r.wholeLines(r.rest[:size]); len(sample) > 0 {
			return sample
		}
	}
	if sample := r.wholeLines(r.rest); len(sample) > 0 {
		return sample
	}
	return r.rest
}

func (r *reader) advance(n int) {
	r.line += countLines(r.rest[:n])
	r.rest = r.rest[n:]
}

// readStrictPrefix delivers the lines of block up to the first that is not strict
// N-Quads, and returns their length.
func (r *reader) readStrictPrefix(block []byte) (int, error) {
	var emitErr error
	err := rdfio.Read(rdf.NQuads, bytes.NewReader(block), rdf.ReadOptions{Strict: true, Limits: r.opts.Limits}, func(q rdf.Quad) error {
		emitErr = r.emitNQuad(q)
		return emitErr
	})
	fault, isFault := errors.AsType[*rdf.SyntaxError](err)
	if emitErr != nil || !isFault {
		return len(block), err
	}
	return lineStart(block, fault.Line), nil
}

func (r *reader) remaining() io.Reader {
	if r.ended {
		return bytes.NewReader(r.rest)
	}
	return io.MultiReader(bytes.NewReader(r.rest), r.source)
}

// read parses text that starts where rest does, with positions in the whole document.
func (r *reader) read(syntax rdf.Syntax, text io.Reader) error {
	opts, emit := r.opts, rdf.Handler(r.emitNQuad)
	if syntax == rdf.TriG {
		r.usedTriG, emit = true, r.emit
		if r.mixed {
			emit = reconcileLabels(r.line, emit)
		}
	}
	opts.LinesBefore += r.line
	return rdfio.Read(syntax, text, opts, emit)
}

// countLines counts line ends: LF, CR LF, and CR alone.
func countLines(b []byte) int {
	n := bytes.Count(b, []byte("\n"))
	if bytes.IndexByte(b, '\r') >= 0 {
		n += bytes.Count(b, []byte("\r")) - bytes.Count(b, []byte("\r\n"))
	}
	return n
}

// lineStart returns the offset of a line, counted from 1.
func lineStart(b []byte, line int) int {
	at := 0
	for ; line > 1; line-- {
		end := bytes.IndexAny(b[at:], "\r\n")
		if end < 0 {
			break
		}
		at += end + 1
		if b[at-1] == '\r' && at < len(b) && b[at] == '\n' {
			at++
		}
	}
	return at
}
