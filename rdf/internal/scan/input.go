// Package scan holds what the streaming readers share: a window on the input
// that knows lines and columns, the policy of repairing and rejecting, and the
// rules for IRIs, blank node labels, escapes and language tags.
package scan

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/lodestone/lodestone/rdf"
)

// BOM is the byte order mark in UTF-8.
const BOM = "\uFEFF"

const (
	firstReadSize = 8 << 10 // most documents are small
	maxReadSize   = 128 << 10
	maxEmptyReads = 100
)

var errNotUTF8 = errors.New("the text is not valid UTF-8")

// An Input is a window on a document. The window holds only whole, valid UTF-8
// characters. Every offset that its methods take counts from Pos.
type Input struct {
	Buf    []byte
	Pos    int // the bytes before it are done with
	Strict bool
	Limits rdf.Limits

	source   io.Reader
	report   func(rdf.Problem)
	err      error  // why source will give no more
	partial  []byte // the start of a character that the last read cut in two
	readSize int
	started  bool
	dropped  int64 // how many bytes have left the window

	cursor       cursor
	strayOffsets []int64 // offsets, not yet reported, of each line's first stray byte: one that is not UTF-8
	lineHasStray bool    // the last line read has had a stray byte
	scratch      []byte
	tag          []byte // where a language tag is repaired
	blankCount   uint64 // how many blank nodes have been generated
}

// WithDefaults returns opts with its Limits and its Report set.
func WithDefaults(opts rdf.ReadOptions) rdf.ReadOptions {
	opts.Limits = opts.Limits.WithDefaults()
	if opts.Report == nil {
		opts.Report = func(rdf.Problem) {}
	}
	return opts
}

// NewInput returns an empty window on r; More fills it.
func NewInput(r io.Reader, opts rdf.ReadOptions) *Input {
	opts = WithDefaults(opts)
	readSize := firstReadSize
	if sized, ok := r.(interface{ Len() int }); ok { // text in memory needs a window of no more than its size
		readSize = min(sized.Len()+1, maxReadSize)
	}
	return &Input{
		Strict: opts.Strict, Limits: opts.Limits,
		source: r, report: opts.Report, readSize: readSize,
		cursor: cursor{Position: rdf.Position{Line: 1 + opts.LinesBefore, Column: 1}},
	}
}

// Rest returns the part of the window that is still to be read.
func (in *Input) Rest() []byte { return in.Buf[in.Pos:] }

// Offset returns how many bytes of the document lie before Pos.
func (in *Input) Offset() int64 { return in.dropped + int64(in.Pos) }

// More lengthens Rest and reports whether it could. It moves the window, so
// that slices of Buf go stale. A long Rest grows by half, which lets a caller
// scan an unfinished token again from its start at linear cost.
func (in *Input) More() bool {
	if in.err != nil {
		return false
	}
	in.Position(0)
	in.dropped += int64(in.Pos)
	kept := copy(in.Buf, in.Rest())
	in.Buf, in.Pos = in.Buf[:kept], 0
	want := kept + 1
	if kept > 1024 {
		want = max(want, min(kept+kept/2, in.Limits.TermBytes+maxReadSize))
	}
	in.Buf = slices.Grow(in.Buf, want-kept)
	for len(in.Buf) < want && in.err == nil {
		in.read()
	}
	return len(in.Buf) > kept
}

// Need tries to make Rest at least n bytes long, and returns it.
func (in *Input) Need(n int) []byte {
	for more := true; more && len(in.Buf)-in.Pos < n; {
		more = in.More()
	}
	return in.Rest()
}

// SkipLine moves Pos to the next line end, and reports whether there is one.
func (in *Input) SkipLine() bool {
	for {
		if i := bytes.IndexAny(in.Rest(), "\r\n"); i >= 0 {
			in.Pos += i
			return true
		}
		in.Pos = len(in.Buf)
		if !in.More() {
			return false
		}
	}
}

// Failed reports whether the input stops short of the document's true end.
func (in *Input) Failed() bool {
	return in.err != nil && in.err != io.EOF //nolint:errorlint // only io.EOF itself is a clean end, never a wrapped one
}

// Err returns what ended the input, once More has failed: nil at the true end
// of the document, or the underlying reader's error as it is.
func (in *Input) Err() error {
	switch end := in.Position(len(in.Rest())); {
	case errors.Is(in.err, errNotUTF8):
		return &rdf.SyntaxError{Position: end, Reason: in.err.Error()}
	case in.Failed():
		return in.err
	default:
		return nil
	}
}

func (in *Input) read() {
	start := len(in.Buf)
	buf := append(slices.Grow(in.Buf, in.readSize+utf8.UTFMax), in.partial...)
	var n int
	for tries := 0; n == 0 && in.err == nil; tries++ {
		n, in.err = in.source.Read(buf[len(buf) : len(buf)+in.readSize])
		if n == 0 && tries == maxEmptyReads {
			in.err = io.ErrNoProgress
		}
	}
	if n == in.readSize {
		in.readSize = min(2*n, maxReadSize)
	}
	buf = buf[:len(buf)+n]
	whole := len(buf)
	if in.err == nil || in.Failed() {
		whole -= unfinishedCharacter(buf[start:])
	}
	in.Buf, in.partial = buf[:whole], append(in.partial[:0], buf[whole:]...)
	if !in.started && whole > 0 {
		in.started = true
		if bytes.HasPrefix(in.Buf, []byte(BOM)) {
			in.Buf = slices.Delete(in.Buf, 0, len(BOM))
		}
	}
	if fresh := in.Buf[start:]; !utf8.Valid(fresh) {
		in.transcode(start)
	} else if in.lineHasStray && bytes.ContainsAny(fresh, "\r\n") {
		in.lineHasStray = false
	}
}

// unfinishedCharacter returns how many bytes at the end of b begin a character.
func unfinishedCharacter(b []byte) int {
	for n := 1; n < utf8.UTFMax && n <= len(b); n++ {
		if tail := b[len(b)-n:]; utf8.RuneStart(tail[0]) && !utf8.FullRune(tail) {
			return n
		}
	}
	return 0
}

// transcode reads each byte of Buf[start:] that is not UTF-8 as windows-1252.
// In strict mode the input ends at the first such byte.
func (in *Input) transcode(start int) {
	in.scratch = append(in.scratch[:0], in.Buf[start:]...)
	in.Buf = in.Buf[:start]
	for raw := in.scratch; len(raw) > 0; {
		r, size := utf8.DecodeRune(raw)
		switch {
		case r == '\n' || r == '\r':
			in.lineHasStray = false
		case r != utf8.RuneError || size > 1:
		case in.Strict:
			in.err = errNotUTF8
			return
		default:
			if !in.lineHasStray {
				in.strayOffsets, in.lineHasStray = append(in.strayOffsets, in.dropped+int64(len(in.Buf))), true
			}
			r = charmap.Windows1252.DecodeByte(raw[0])
			if r == utf8.RuneError {
				r = rune(raw[0])
			}
		}
		in.Buf, raw = utf8.AppendRune(in.Buf, r), raw[size:]
	}
}
