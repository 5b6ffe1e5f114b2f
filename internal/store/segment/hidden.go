package segment

import (
	"bytes"

	"github.com/lodestone/lodestone/internal/base/index"
)

// Hidden is the set of a segment's spans that the present does not show.
type Hidden struct {
	Spans []byte `json:"spans,omitempty"` // a bit each; empty if none is hidden
	Rows  int    `json:"rows,omitempty"`  // that those spans have
}

// Has reports whether a span is hidden.
func (h *Hidden) Has(span index.ID) bool {
	return int(span/8) < len(h.Spans) && h.Spans[span/8]>>(span%8)&1 != 0
}

// A Current is a segment with its visibility as of some commit. It is a value
// that never changes.
type Current struct {
	*Segment
	Hidden Hidden
}

// AllHidden reports whether the present shows none of the segment's rows.
func (c Current) AllHidden() bool { return c.Hidden.Rows == c.Rows() }

// Flip returns c with the given spans hidden if they were shown, and shown if they were hidden.
func (c Current) Flip(spans []index.ID) Current {
	if len(spans) == 0 {
		return c
	}
	c.Hidden.Spans = bytes.Clone(c.Hidden.Spans)
	if len(c.Hidden.Spans) == 0 {
		c.Hidden.Spans = make([]byte, (c.Spans()+7)/8)
	}
	for _, span := range spans {
		if c.Hidden.Has(span) {
			c.Hidden.Rows -= c.SpanRows(span)
		} else {
			c.Hidden.Rows += c.SpanRows(span)
		}
		c.Hidden.Spans[span/8] ^= 1 << (span % 8)
	}
	return c
}
