package segment

import (
	"bytes"
	"encoding/binary"
	"slices"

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

// HiddenBut returns the spans that do not hold a content, in a segment that is all of one document. It does not count their rows.
func (s *Segment) HiddenBut(c Content) Hidden {
	spans := s.spans.Bytes(0, s.spans.Len())
	hidden := Hidden{Spans: make([]byte, (s.Spans()+7)/8), Rows: s.Rows()}
	for number := 0; len(spans) >= spanSize; number, spans = number+1, spans[spanSize:] {
		first, last := binary.LittleEndian.Uint32(spans[16:]), binary.LittleEndian.Uint32(spans[20:])
		var bit byte
		if uint32(c)-first > last-first {
			bit = 1
		}
		hidden.Spans[number/8] |= bit << (number % 8)
	}
	return hidden
}

// AppendShown appends the places of those of the spans that are not hidden. Some span of the segment must be.
func (h *Hidden) AppendShown(places []uint8, spans []index.ID) []uint8 {
	n := len(places)
	places = slices.Grow(places, len(spans))[:n+len(spans)]
	for i, span := range spans { // without a branch, which would often be guessed wrong
		places[n] = uint8(i)
		n += int(^h.Spans[span/8] >> (span % 8) & 1)
	}
	return places[:n]
}
