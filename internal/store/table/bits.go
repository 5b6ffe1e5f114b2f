package table

import (
	"encoding/binary"
	"math/bits"

	"github.com/lodestone/lodestone/internal/base/index"
)

// maxNarrow is the widest value that one 8-byte load holds at any bit offset.
// Wider values are stored in 64 bits.
const maxNarrow = 56

// widthOf returns the number of bits that values up to spread are stored in.
func widthOf(spread index.ID) uint {
	if width := uint(bits.Len64(uint64(spread))); width <= maxNarrow {
		return width
	}
	return 64
}

// A packer appends values to a stream of bits, lowest bit first.
type packer struct {
	out     []byte
	pending uint64
	used    uint
}

func (p *packer) put(v index.ID, width uint) {
	p.pending |= uint64(v) << p.used
	p.used += width
	if p.used >= 64 {
		p.out = binary.LittleEndian.AppendUint64(p.out, p.pending)
		p.used -= 64
		p.pending = uint64(v) >> (width - p.used)
	}
}

// finish pads the stream to a whole byte and returns it.
func (p *packer) finish() []byte {
	size := len(p.out) + int(p.used+7)/8
	return binary.LittleEndian.AppendUint64(p.out, p.pending)[:size]
}

// appendFrame appends a base and a width. The base is rotated so that an id's
// tag does not make it long.
func appendFrame(out []byte, base index.ID, width uint) []byte {
	return append(binary.AppendUvarint(out, bits.RotateLeft64(uint64(base), 4)), byte(width))
}

func cutFrame(in []byte) (base index.ID, width uint, rest []byte) {
	rotated, n := binary.Uvarint(in)
	return index.ID(bits.RotateLeft64(rotated, -4)), uint(in[n]), in[n+1:]
}

// appendPacked appends values as a frame and their distances from its base.
func appendPacked(out []byte, values []index.ID, base index.ID, width uint) []byte {
	p := packer{out: appendFrame(out, base, width)}
	if width > 0 {
		for _, v := range values {
			p.put(v-base, width)
		}
	}
	return p.finish()
}

// unpack fills values from what appendPacked wrote, and returns what follows.
// Like every decoder here it may load up to eight bytes past its input's length.
func unpack(values []index.ID, in []byte) []byte {
	base, width, in := cutFrame(in)
	size := (len(values)*int(width) + 7) / 8
	if width == 0 {
		for i := range values {
			values[i] = base
		}
		return in
	}
	words, mask := in[:size+8], uint64(1)<<width-1
	bit, w := uint(0), width&63
	load := func() uint64 { return binary.LittleEndian.Uint64(words[bit>>3:][:8]) >> (bit & 7) }
	for ; 4*width <= maxNarrow && len(values) >= 4; values, bit = values[4:], bit+4*width {
		word := load()
		values[0], values[1] = base+index.ID(word&mask), base+index.ID(word>>w&mask)
		word >>= 2 * w & 63
		values[2], values[3] = base+index.ID(word&mask), base+index.ID(word>>w&mask)
	}
	for ; 2*width <= maxNarrow && len(values) >= 2; values, bit = values[2:], bit+2*width {
		word := load()
		values[0], values[1] = base+index.ID(word&mask), base+index.ID(word>>w&mask)
	}
	for i := range values {
		values[i] = base + index.ID(load()&mask)
		bit += width
	}
	return in[size:]
}
