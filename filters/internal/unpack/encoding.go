package unpack

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zlib"
)

// The content codings of HTTP that have no signature, so that only the header tells them.
const (
	brotliCoding  = "brotli"
	deflateCoding = "deflate"
)

// IsDeclared reports whether a packing is known from the header, and not from the bytes.
func IsDeclared(packing string) bool { return packing == brotliCoding || packing == deflateCoding }

// unsignedCodings returns those of a Content-Encoding, in the order in which they were applied.
func unsignedCodings(header string) (codings []string) {
	for name := range strings.SplitSeq(strings.ToLower(header), ",") {
		switch strings.TrimSpace(name) {
		case "br":
			codings = append(codings, brotliCoding)
		case "deflate", "x-deflate":
			codings = append(codings, deflateCoding)
		}
	}
	return codings
}

// nextCoding returns the declared coding that head is in, or "". Some servers, and many
// archiving tools, leave the header on a body that is plain text.
func (w *walker) nextCoding(head []byte) string {
	if len(w.codings) == 0 || len(head) == 0 {
		return ""
	}
	coding := w.codings[len(w.codings)-1]
	w.codings = w.codings[:len(w.codings)-1]
	isControl := func(c byte) bool { return c < '\t' || c > '\r' && c < 0x1b }
	if slices.ContainsFunc(head[:min(len(head), 1024)], isControl) {
		return coding
	}
	const enough = 4096
	if plain, err := decode(coding, bufio.NewReader(bytes.NewReader(head))); err == nil {
		n, err := io.Copy(io.Discard, io.LimitReader(plain, enough))
		// Data that would not compress is stored as it is, so a cut-off stream can look like text behind a few odd bytes.
		if isCutOff := errors.Is(err, io.ErrUnexpectedEOF) && !utf8.Valid(head); n > 0 && (err == nil || isCutOff) {
			return coding
		}
	}
	w.codings = nil
	return ""
}

func decode(coding string, r *bufio.Reader) (io.ReadCloser, error) {
	if coding == brotliCoding {
		return io.NopCloser(brotli.NewReader(r)), nil
	}
	// The coding is zlib's format, but some servers send the bare stream (RFC 9110, 8.4.1.2).
	if head, _ := r.Peek(2); len(head) == 2 && head[0]&0x0f == 8 && (int(head[0])<<8|int(head[1]))%31 == 0 {
		return zlib.NewReader(r)
	}
	return flate.NewReader(r), nil
}
