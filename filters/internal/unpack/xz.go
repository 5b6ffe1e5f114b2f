package unpack

import (
	"bufio"
	"errors"
	"io"

	"github.com/ulikunitz/xz"
)

// xzStreams checks that the input ends with a stream footer: the decoder takes a
// cut between two blocks for a clean end.
type xzStreams struct {
	source xzTail
	plain  *xz.Reader
}

func openXZ(r *bufio.Reader) io.ReadCloser { return io.NopCloser(&xzStreams{source: xzTail{r: r}}) }

func (x *xzStreams) Read(p []byte) (n int, err error) {
	if x.plain == nil {
		x.plain, err = xz.NewReader(&x.source)
	}
	if err == nil {
		n, err = x.plain.Read(p)
	}
	if errors.Is(err, io.EOF) && x.source.last != 'Y'<<8|'Z' {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// xzTail remembers the last two bytes that are not padding.
type xzTail struct {
	r    *bufio.Reader
	last uint16
}

func (t *xzTail) Read(p []byte) (int, error) {
	n, err := t.r.Read(p)
	for _, c := range p[:n] {
		if c != 0 {
			t.last = t.last<<8 | uint16(c)
		}
	}
	return n, err
}
