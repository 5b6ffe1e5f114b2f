// Package bzip2 decodes the blocks of bzip2 streams on all cores. The standard library
// reads only whole streams, on one.
//
// Blocks start at any bit and do not give their length, so the input is cut wherever the
// marker of a block or of a stream's end appears. The same bits may appear by chance
// inside a block, which then fails to decode, and is tried again with the next piece.
package bzip2

import (
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"runtime"
	"slices"
)

const (
	blockMarker = 0x314159265359
	endMarker   = 0x177245385090
	markerBits  = 48
	headBits    = markerBits + 32 // each marker is followed by a checksum
	// maxPieceBytes is more than a block takes, with 20 bits for each of 900,000 symbols.
	maxPieceBytes = 3 << 20
	// maxJoins is how many false markers one block may have. One appears in about 10^13 bytes.
	maxJoins = 4
	readSize = 128 << 10
)

var (
	errHeader   = errors.New("a stream does not start as bzip2 does")
	errChecksum = errors.New("a checksum is wrong")
	errBlock    = errors.New("a block is malformed")
)

// A piece is the bits from one marker to the next, or to the end of the input.
type piece struct {
	data       []byte
	start, end int // bits of data
	isEnd      bool
	isLast     bool

	done  chan struct{} // closed once plain and err are set
	plain []byte
	err   error
}

func (p *piece) checksum() uint32 {
	in := newBitReader(p.data, p.start+markerBits)
	return uint32(in.take(16)<<16 | in.take(16))
}

// A Reader reads streams that may be joined. It reads its source only during Read.
type Reader struct {
	source io.Reader
	// buffer starts with the byte in which the next piece starts, at the bit start.
	buffer   []byte
	start    int
	searched int   // how many bytes of buffer are known to end no marker
	isEnd    bool  // the next piece is a stream's end
	failure  error // why no further piece can be cut

	pieces   []*piece
	plain    []byte
	current  *piece
	combined uint32 // the stream's checksum so far
	err      error
}

// NewReader returns a Reader, which must be closed.
func NewReader(source io.Reader) *Reader {
	r := &Reader{source: source}
	const headerBytes = len("BZh9")
	head := make([]byte, headerBytes+markerBits/8)
	_, r.failure = io.ReadFull(source, head)
	marker := binary.BigEndian.Uint64(head[len(head)-8:]) & (1<<markerBits - 1)
	switch {
	case errors.Is(r.failure, io.EOF):
		r.failure = io.ErrUnexpectedEOF
	case r.failure == nil && (!isHeader(head[:headerBytes]) || marker != blockMarker && marker != endMarker):
		r.failure = errHeader
	}
	r.buffer, r.isEnd = head[headerBytes:], marker == endMarker
	return r
}

func isHeader(b []byte) bool {
	return len(b) == 4 && string(b[:3]) == "BZh" && b[3] >= '1' && b[3] <= '9'
}

func (r *Reader) Read(p []byte) (int, error) {
	for len(r.plain) == 0 && r.err == nil {
		r.err = r.advance()
	}
	if len(r.plain) == 0 {
		return 0, r.err
	}
	n := copy(p, r.plain)
	r.plain = r.plain[n:]
	return n, nil
}

// Close waits for the blocks that are being decoded.
func (r *Reader) Close() error {
	for _, p := range r.pieces {
		<-p.done
	}
	r.pieces = nil
	return nil
}

// advance takes the next block's bytes, or checks the end of a stream.
func (r *Reader) advance() error {
	if r.current != nil {
		recycle(r.current.plain)
		r.current = nil
	}
	p, err := r.next()
	if err != nil {
		return err
	}
	if p.isEnd {
		return r.endStream(p)
	}
	isCutOff := p.isLast // no end marker follows
	for joins := 0; p.err != nil && !p.isLast && joins < maxJoins; joins++ {
		more, err := r.next()
		if err != nil {
			return err
		}
		p.data = append(p.data[:p.end/8:p.end/8], more.data...)
		p.end, p.isLast = p.end/8*8+more.end, more.isLast
		p.plain, p.err = decodeBlock(p)
	}
	if isCutOff || p.isLast && p.err == nil {
		return io.ErrUnexpectedEOF
	}
	r.current, r.plain, r.combined = p, p.plain, bits.RotateLeft32(r.combined, 1)^p.checksum()
	return p.err
}

func (r *Reader) endStream(p *piece) error {
	if p.end < p.start+headBits {
		return io.ErrUnexpectedEOF
	}
	if p.checksum() != r.combined {
		return errChecksum
	}
	r.combined = 0
	switch rest := p.data[(p.start+headBits+7)/8:]; {
	case p.isLast && len(rest) == 0:
		return io.EOF
	case p.isLast && rest[0] == 'B' && len(rest) < len("BZh9")+markerBits/8:
		return io.ErrUnexpectedEOF
	case p.isLast || p.end%8 != 0 || !isHeader(rest):
		return errHeader
	default:
		return nil
	}
}

// next returns the next piece, decoded, and keeps all cores busy with those after it.
func (r *Reader) next() (*piece, error) {
	for r.failure == nil && len(r.pieces) <= 2*runtime.GOMAXPROCS(0) {
		r.cut()
	}
	if len(r.pieces) == 0 {
		return nil, r.failure
	}
	p := r.pieces[0]
	r.pieces = slices.Delete(r.pieces, 0, 1)
	<-p.done
	return p, nil
}

// cut takes a piece off the input, and starts to decode it.
func (r *Reader) cut() {
	p := &piece{start: r.start, isEnd: r.isEnd, done: make(chan struct{})}
	for ended := false; ; {
		var found bool
		if p.end, r.isEnd, found = findMarker(r.buffer, r.searched, r.start+headBits); found {
			break
		}
		r.searched = len(r.buffer)
		if ended {
			p.end, p.isLast, r.failure = 8*len(r.buffer), true, io.ErrUnexpectedEOF
			break
		}
		if len(r.buffer) > maxPieceBytes {
			r.failure = errBlock
			return
		}
		r.buffer = slices.Grow(r.buffer, readSize)
		n, err := r.source.Read(r.buffer[len(r.buffer):][:readSize])
		r.buffer, ended = r.buffer[:len(r.buffer)+n], err == io.EOF
		if err != nil && !ended {
			r.failure = err
			return
		}
	}
	p.data = r.buffer[:(p.end+7)/8]
	r.buffer, r.start, r.searched = r.buffer[p.end/8:], p.end%8, 0
	r.pieces = append(r.pieces, p)
	if p.isEnd {
		close(p.done)
		return
	}
	go func() {
		defer close(p.done)
		p.plain, p.err = decodeBlock(p)
	}()
}

// markerMiddles has the pairs of bytes that come before the last byte of a marker, at each alignment.
var markerMiddles = func() (table [1 << 16]bool) {
	for shift := range 8 {
		table[uint16(uint64(blockMarker)<<shift>>8)], table[uint16(uint64(endMarker)<<shift>>8)] = true, true
	}
	return table
}()

// findMarker returns the bit at which the first marker starts, of those that start at
// the bit from or later, and that do not end within the first searched bytes.
func findMarker(data []byte, searched, from int) (at int, isEnd, found bool) {
	for end := max(searched+1, 8); end <= len(data); end++ {
		window := binary.BigEndian.Uint64(data[end-8:])
		if !markerMiddles[uint16(window>>8)] {
			continue
		}
		for shift := 7; shift >= 0; shift-- {
			marker, at := window>>shift&(1<<markerBits-1), 8*end-shift-markerBits
			if (marker == blockMarker || marker == endMarker) && at >= from {
				return at, marker == endMarker, true
			}
		}
	}
	return 0, false, false
}
