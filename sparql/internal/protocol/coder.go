package protocol

import (
	"encoding/binary"
	"errors"
	"math"
)

var errMalformed = errors.New("a message between a query and a shard is malformed")

// A coder writes a message or reads one. Each function that takes a coder does either, so the two cannot disagree.
type coder struct {
	data    []byte // what has been written, or what is left to read
	reading bool
	err     error // the first; nothing more is read after it

	variables int // how many the fragment has
	depth     int
}

func (c *coder) fail(err error) {
	if c.err == nil {
		c.err, c.data = err, nil
	}
}

// require fails unless what has been read makes sense.
func (c *coder) require(holds bool) {
	if !holds {
		c.fail(errMalformed)
	}
}

type integer interface {
	~uint8 | ~int32 | ~int | ~int64 | ~uint64
}

func number[T integer](c *coder, n *T) {
	if !c.reading {
		c.data = binary.AppendUvarint(c.data, uint64(*n))
		return
	}
	read, size := binary.Uvarint(c.data)
	if size <= 0 {
		c.fail(errMalformed)
		return
	}
	*n, c.data = T(read), c.data[size:]
}

func flag(c *coder, set *bool) {
	var n uint8
	if *set {
		n = 1
	}
	number(c, &n)
	if c.reading {
		*set = n != 0
	}
}

func float(c *coder, f *float64) {
	bits := math.Float64bits(*f)
	number(c, &bits)
	if c.reading {
		*f = math.Float64frombits(bits)
	}
}

// length codes the size of something whose every item takes a byte or more, and returns it.
func length(c *coder, n int) int {
	number(c, &n)
	if c.reading && (n < 0 || n > len(c.data)) {
		c.fail(errMalformed)
		return 0
	}
	return n
}

// text codes a string or bytes. Bytes that are read share the message's memory.
func text[T ~string | ~[]byte](c *coder, s *T) {
	if n := length(c, len(*s)); !c.reading {
		c.data = append(c.data, *s...)
	} else if n > 0 {
		*s, c.data = T(c.data[:n:n]), c.data[n:]
	}
}

func list[S ~[]T, T any](c *coder, items *S, item func(*coder, *T)) {
	if n := length(c, len(*items)); c.reading && n > 0 {
		*items = make(S, n)
	}
	for i := 0; i < len(*items) && c.err == nil; i++ {
		item(c, &(*items)[i])
	}
}

// maxDepth is beyond the nesting of any query that can be parsed.
const maxDepth = 1 << 15

// optional codes a pointer that may be nil.
func optional[T any](c *coder, p **T, value func(*coder, *T)) {
	present := *p != nil
	flag(c, &present)
	c.depth++
	c.require(c.depth < maxDepth)
	if present && c.err == nil {
		if c.reading {
			*p = new(T)
		}
		value(c, *p)
	}
	c.depth--
}

// required codes a pointer that must not be nil.
func required[T any](value func(*coder, *T)) func(*coder, **T) {
	return func(c *coder, p **T) {
		optional(c, p, value)
		c.require(*p != nil)
	}
}
