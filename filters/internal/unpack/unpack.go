// Package unpack undoes compression and opens archives, layer by layer, by their magic bytes.
package unpack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/lodestone/lodestone/filters/internal/peek"
)

// The failures that callers tell apart.
var (
	ErrCutOff = errors.New("cut off before its end")
	ErrLimit  = errors.New("over an unpacking limit")
)

// Limits are documented as filters.UnpackLimits.
type Limits struct {
	Bytes   int64
	Ratio   int64
	Members int
	Layers  int
}

// ratioCheckedAbove is the unpacked size below which any ratio is harmless.
const ratioCheckedAbove = 64 << 20

// Options configure Walk.
type Options struct {
	Limits
	TempDir string
	// Encoding is the input's Content-Encoding.
	Encoding string
	// Layer, if set, is called for each layer of packing.
	Layer func(member, packing string)
	// GzipMember, if set, is called at the end of each member of an input that is gzip.
	GzipMember func(GzipMember)
}

// A GzipMember is documented as filters.GzipMember.
type GzipMember struct{ PackedStart, PackedEnd, Start, End int64 }

// A File is bytes that are not packed.
type File struct {
	Member string // "" outside an archive
	Body   *peek.Reader
}

// Walk calls visit for each file in body: once, unless there is an archive in it.
func Walk(ctx context.Context, body io.Reader, opts Options, visit func(File) error) error {
	opts.Limits = Limits{
		Bytes:   cmp.Or(opts.Bytes, 8<<40),
		Ratio:   cmp.Or(opts.Ratio, 1000),
		Members: cmp.Or(opts.Members, 1_000_000),
		Layers:  cmp.Or(opts.Layers, 8),
	}
	w := &walker{ctx: ctx, opts: opts, visit: visit, codings: unsignedCodings(opts.Encoding)}
	if file, ok := body.(*os.File); ok {
		w.file = section(file)
	}
	return w.walk(&layerReader{w: w, r: body}, "", 0)
}

type walker struct {
	ctx              context.Context
	opts             Options
	visit            func(File) error
	file             *io.SectionReader // the input, if it can be read at any place
	packed, unpacked int64
	members          int
	codings          []string // those of the input that are still to be undone
}

func (w *walker) walk(source io.Reader, member string, depth int) error {
	r := peek.New(source)
	defer r.Release()
	packing := detect(r.Head())
	if err := r.Err(); err != nil {
		return err
	}
	if packing == "" && member == "" {
		packing = w.nextCoding(r.Head())
	}
	if packing == "" {
		return w.visit(File{member, r})
	}
	if depth >= w.opts.Layers {
		return fmt.Errorf("%w: more than %d layers of packing", ErrLimit, w.opts.Layers)
	}
	if w.opts.Layer != nil {
		w.opts.Layer(member, packing)
	}
	switch packing {
	case "zip":
		return w.zip(r, member, depth)
	case "tar":
		return w.tar(r, member, depth)
	}
	plain, err := decompress(packing, r.Reader)
	if streams, ok := plain.(*gzipStreams); ok && depth == 0 {
		streams.offset = func() int64 { return w.packed - int64(r.Buffered()) }
		streams.ended = w.opts.GzipMember
	}
	if err != nil {
		return explain(packing, err)
	}
	defer plain.Close()
	return w.walk(&layerReader{w: w, r: plain, packing: packing}, member, depth+1)
}

// A layerReader counts the bytes of one layer against the limits, and names the layer in its errors.
type layerReader struct {
	w       *walker
	r       io.Reader
	packing string // "" for the input itself
}

func (m *layerReader) Read(p []byte) (int, error) {
	w := m.w
	if err := w.ctx.Err(); err != nil {
		return 0, explainedError{err}
	}
	n, err := m.r.Read(p)
	switch m.packing {
	case "":
		w.packed += int64(n)
	case "tar": // a member's bytes were counted as the archive's
	default:
		w.unpacked += int64(n)
		if w.unpacked > w.opts.Bytes {
			return 0, explainedError{fmt.Errorf("%w: the input unpacks to more than %d bytes", ErrLimit, w.opts.Bytes)}
		}
		if w.unpacked > ratioCheckedAbove && w.unpacked/w.opts.Ratio > w.packed {
			return 0, explainedError{fmt.Errorf("%w: the input unpacks to more than %d times its size", ErrLimit, w.opts.Ratio)}
		}
	}
	if err != nil && err != io.EOF { //nolint:errorlint // Only io.EOF itself is a clean end.
		err = explain(m.packing, err)
	}
	return n, err
}

// An explainedError is an error whose message is final: the layers that it passes through do not wrap it.
type explainedError struct{ error }

func (f explainedError) Unwrap() error { return f.error }

// explain names the layer of packing in which err arose, unless that has been done.
func explain(packing string, err error) error {
	var known explainedError
	switch cut := errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF); {
	case errors.As(err, &known):
		return known
	case cut && packing == "":
		return explainedError{fmt.Errorf("the input is %w", ErrCutOff)}
	case cut:
		return explainedError{fmt.Errorf("the %s stream is %w", packing, ErrCutOff)}
	case packing == "":
		return explainedError{err}
	default:
		return explainedError{fmt.Errorf("the %s stream is damaged: %w", packing, err)}
	}
}
