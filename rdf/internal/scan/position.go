package scan

import (
	"bytes"
	"unicode/utf8"

	"github.com/lodestone/lodestone/rdf"
)

// A cursor is the furthest place whose line and column have been counted.
// Counting only when asked, or when the window moves, keeps it off the hot path.
type cursor struct {
	rdf.Position
	offset  int64
	afterCR bool
}

// Position returns the line and column of an offset. It only moves forwards:
// asked for a place before the last one, it returns the last one again.
func (in *Input) Position(at int) rdf.Position {
	target := in.dropped + int64(min(in.Pos+at, len(in.Buf)))
	for len(in.strayOffsets) > 0 && in.strayOffsets[0] < target {
		in.countTo(in.strayOffsets[0])
		in.strayOffsets = in.strayOffsets[1:]
		in.report(rdf.Problem{
			Position: in.cursor.Position, Repair: RepairEncoding,
			Reason: "this line has bytes that are not UTF-8; they were read as windows-1252",
		})
	}
	in.countTo(target)
	return in.cursor.Position
}

func (in *Input) countTo(offset int64) {
	c := &in.cursor
	if offset <= c.offset {
		return
	}
	text := in.Buf[c.offset-in.dropped : offset-in.dropped]
	c.Line += bytes.Count(text, []byte{'\n'})
	if c.afterCR && text[0] == '\n' {
		c.Line--
	}
	lineStart := bytes.LastIndexByte(text, '\n') + 1
	for i := 0; ; {
		n := bytes.IndexByte(text[i:], '\r')
		if n < 0 {
			break
		}
		i += n + 1
		if i == len(text) || text[i] != '\n' {
			c.Line++
			lineStart = max(lineStart, i)
		}
	}
	if lineStart > 0 {
		c.Column = 1
	}
	for _, b := range text[lineStart:] {
		if utf8.RuneStart(b) { // the cursor may rest inside a character
			c.Column++
		}
	}
	c.offset, c.afterCR = offset, text[len(text)-1] == '\r'
}
