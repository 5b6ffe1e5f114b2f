package bzip2

import "encoding/binary"

// A bitReader reads bits from the highest of each byte down. Past the end it gives zeros.
type bitReader struct {
	data []byte
	at   int // in bits
}

func newBitReader(data []byte, at int) bitReader { return bitReader{data, at} }

// peek returns the next 32 bits.
func (r *bitReader) peek() uint32 {
	i := r.at / 8
	if i+8 <= len(r.data) {
		return uint32(binary.BigEndian.Uint64(r.data[i:]) << (r.at & 7) >> 32)
	}
	var tail [8]byte
	copy(tail[:], r.data[min(i, len(r.data)):])
	return uint32(binary.BigEndian.Uint64(tail[:]) << (r.at & 7) >> 32)
}

// take reads up to 24 bits.
func (r *bitReader) take(n int) int {
	value := int(r.peek() >> (32 - n))
	r.at += n
	return value
}

const (
	maxSymbols  = 258
	maxCodeBits = 20
	quickBits   = 10
)

// A code is a canonical Huffman code.
type code struct {
	// quick has, by the next bits, a short code's symbol and length as symbol<<5 | length. It is 0 for a longer code.
	quick [1 << quickBits]uint16
	// By length: the first code, how many there are, and the place of the first in symbols.
	first, count, place [maxCodeBits + 1]int
	symbols             [maxSymbols]uint16
}

// read reads the lengths of the codes of n symbols, and reports whether they make a code.
func (c *code) read(in *bitReader, n int) bool {
	*c = code{}
	var lengths [maxSymbols]int
	length := in.take(5)
	for symbol := range n {
		for length >= 1 && length <= maxCodeBits && in.take(1) == 1 {
			length += 1 - 2*in.take(1)
		}
		if length < 1 || length > maxCodeBits {
			return false
		}
		lengths[symbol] = length
		c.count[length]++
	}
	for length := 1; length <= maxCodeBits; length++ {
		c.first[length] = (c.first[length-1] + c.count[length-1]) << 1
		c.place[length] = c.place[length-1] + c.count[length-1]
		if c.first[length]+c.count[length] > 1<<length {
			return false
		}
	}
	var given [maxCodeBits + 1]int
	for symbol, length := range lengths[:n] {
		c.symbols[c.place[length]+given[length]] = uint16(symbol)
		if spare := quickBits - length; spare >= 0 {
			start := (c.first[length] + given[length]) << spare
			for i := range 1 << spare {
				c.quick[start+i] = uint16(symbol<<5 | length)
			}
		}
		given[length]++
	}
	return true
}

// symbol reads a symbol, or returns -1 for bits that are no code.
func (c *code) symbol(in *bitReader) int {
	next := in.peek()
	if entry := c.quick[next>>(32-quickBits)]; entry != 0 {
		in.at += int(entry & 31)
		return int(entry >> 5)
	}
	for length := quickBits + 1; length <= maxCodeBits; length++ {
		if i := int(next>>(32-length)) - c.first[length]; i >= 0 && i < c.count[length] {
			in.at += length
			return int(c.symbols[c.place[length]+i])
		}
	}
	return -1
}
