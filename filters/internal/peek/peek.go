// Package peek buffers a stream so that its start can be looked at before it is read.
package peek

import (
	"bufio"
	"io"
	"sync"
)

// HeadBytes is how much Head shows, until Grow is called.
const HeadBytes = 64 << 10

// A Reader is a buffered stream that remembers why it ended.
type Reader struct {
	*bufio.Reader
	first  *bufio.Reader
	source stickyReader
}

// stickyReader repeats its source's first error, which bufio reports only once.
type stickyReader struct {
	r   io.Reader
	err error
}

func (s *stickyReader) Read(p []byte) (n int, err error) {
	if s.err == nil {
		n, s.err = s.r.Read(p)
	}
	return n, s.err
}

var pool = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, HeadBytes) }}

// New buffers source.
func New(source io.Reader) *Reader {
	buffer := pool.Get().(*bufio.Reader)
	r := &Reader{Reader: buffer, first: buffer, source: stickyReader{r: source}}
	buffer.Reset(&r.source)
	return r
}

// Release gives up the buffer. The Reader must not be used again.
func (r *Reader) Release() {
	r.first.Reset(nil)
	pool.Put(r.first)
	r.Reader, r.first = nil, nil
}

// Head returns as many of the next bytes as the buffer holds, without consuming them.
func (r *Reader) Head() []byte {
	head, _ := r.Peek(r.Size()) // Err tells why it is short
	return head
}

// Whole reports whether Head holds all that is left.
func (r *Reader) Whole() bool { return len(r.Head()) < r.Size() }

// Grow makes Head four times as long.
func (r *Reader) Grow() { r.Reader = bufio.NewReaderSize(r.Reader, 4*r.Size()) }

// Err returns the error that the source has failed with, if any. Its end is none.
func (r *Reader) Err() error {
	if r.source.err == io.EOF { //nolint:errorlint // Only io.EOF itself is a clean end.
		return nil
	}
	return r.source.err
}
