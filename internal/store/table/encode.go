package table

import (
	"encoding/binary"
	"math/bits"

	"github.com/lodestone/lodestone/internal/base/index"
)

// The first byte of an encoded column: one of four encodings, and a flag.
const (
	asOffsets = iota // from the least value
	asDeltas         // from the value before; for ascending values
	asTagged         // from the least value that has the same tag
	asChoices        // places in a list of the distinct values

	// withRuns says that a bitmap marks the rows that differ from the row
	// before, and that only those rows' values follow.
	withRuns = 0x80
)

const (
	frameBits  = 40 // about what a frame costs
	maxChoices = GroupRows / 2
)

// An encoder writes a group's column in whichever encoding is shortest.
type encoder struct {
	heads, scratch [GroupRows]index.ID
	choices        []index.ID
}

func (e *encoder) appendColumn(out []byte, values []index.ID) []byte {
	var changes [2]uint64
	runs, previous := 0, ^values[0]
	for i, v := range values {
		e.heads[runs] = v
		if v != previous {
			changes[i/64] |= 1 << (i % 64)
			runs++
		}
		previous = v
	}
	if runs == 1 {
		return appendFrame(append(out, asOffsets), values[0], 0)
	}
	s := shapeOf(e.heads[:runs])
	mode := len(out)
	out = append(out, 0)
	if (len(values)-runs)*int(s.rowBits()) > GroupRows {
		out[mode] = withRuns
		out = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(out, changes[0]), changes[1])
		values = e.heads[:runs]
	}
	out, encoding := e.appendValues(out, values, s)
	out[mode] |= encoding
	return out
}

// A shape is what the choice of an encoding depends on.
type shape struct {
	least, most index.ID
	ascending   bool
	widestStep  index.ID
}

func shapeOf(values []index.ID) shape {
	s := shape{least: values[0], most: values[0]}
	for i, v := range values[1:] {
		s.least, s.most = min(s.least, v), max(s.most, v)
		s.widestStep = max(s.widestStep, v-values[i]) // a step down wraps around
	}
	s.ascending = s.widestStep <= s.most-s.least
	return s
}

// rowBits returns about what a row costs without run-length encoding.
func (s shape) rowBits() uint {
	if s.ascending {
		return widthOf(s.widestStep)
	}
	return min(widthOf(s.most-s.least), 24)
}

func (e *encoder) appendValues(out []byte, values []index.ID, s shape) ([]byte, byte) {
	n, width := uint(len(values)), widthOf(s.most-s.least)
	best, cost := byte(asOffsets), n*width
	if deltas := frameBits + n*widthOf(s.widestStep); s.ascending && deltas < cost {
		best, cost = asDeltas, deltas
	}
	var classes tagClasses
	if s.least.Tag() != s.most.Tag() {
		if tagged, ok := classes.measure(values); ok && tagged < cost {
			best, cost = asTagged, tagged
		}
	}
	if !s.ascending && cost > 6*n && e.listChoices(values) {
		choiceWidth := widthOf(index.ID(len(e.choices) - 1))
		if frameBits+uint(len(e.choices))*width+n*choiceWidth < cost {
			out = appendPacked(append(out, byte(len(e.choices))), e.choices, s.least, width)
			return appendPacked(out, e.scratch[:n], 0, choiceWidth), asChoices
		}
	}
	switch best {
	case asDeltas:
		for i, v := range values[1:] {
			e.scratch[i] = v - values[i]
		}
		return appendPacked(appendFrame(out, values[0], 0), e.scratch[:n-1], 0, widthOf(s.widestStep)), best
	case asTagged:
		return classes.append(out, values, e.scratch[:n]), best
	default:
		return appendPacked(out, values, s.least, width), best
	}
}

// listChoices lists the distinct values in e.choices and each row's place among
// them in e.scratch. It gives up if there are too many.
func (e *encoder) listChoices(values []index.ID) bool {
	var slots [256]uint8 // a place plus one
	e.choices = e.choices[:0]
	for i, v := range values {
		slot := uint8(v * 0x9E3779B97F4A7C15 >> 56)
		for slots[slot] != 0 && e.choices[slots[slot]-1] != v {
			slot++
		}
		if slots[slot] == 0 {
			if len(e.choices) == maxChoices {
				return false
			}
			e.choices = append(e.choices, v)
			slots[slot] = uint8(len(e.choices))
		}
		e.scratch[i] = index.ID(slots[slot] - 1)
	}
	return true
}

// tagClasses holds a frame for each tag that a column has.
type tagClasses struct {
	present uint16
	least   [16]index.ID
	width   [16]uint
}

// measure finds the frames and returns the cost in bits.
func (c *tagClasses) measure(values []index.ID) (cost uint, ok bool) {
	var most [16]index.ID
	var rows [16]uint
	for tag := range c.least {
		c.least[tag] = index.MaxID
	}
	for _, v := range values {
		tag := v.Tag() & 15
		c.least[tag], most[tag] = min(c.least[tag], v), max(most[tag], v)
		rows[tag]++
	}
	for tag, n := range rows {
		if n > 0 {
			c.present |= 1 << tag
			c.width[tag] = widthOf(most[tag] - c.least[tag])
			if c.width[tag] > maxNarrow {
				return 0, false
			}
			cost += frameBits + n*c.width[tag]
		}
	}
	return cost + uint(len(values))*widthOf(index.ID(bits.OnesCount16(c.present)-1)), true
}

func (c *tagClasses) append(out []byte, values, scratch []index.ID) []byte {
	var class [16]index.ID
	classes := index.ID(0)
	out = append(out, byte(bits.OnesCount16(c.present)))
	for tag := range class {
		if c.present&(1<<tag) != 0 {
			out = appendFrame(out, c.least[tag], c.width[tag])
			class[tag] = classes
			classes++
		}
	}
	for i, v := range values {
		scratch[i] = class[v.Tag()&15]
	}
	p := packer{out: appendPacked(out, scratch, 0, widthOf(classes-1))}
	for _, v := range values {
		p.put(v-c.least[v.Tag()&15], c.width[v.Tag()&15])
	}
	return p.finish()
}
