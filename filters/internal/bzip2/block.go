package bzip2

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math/bits"
	"sync"
)

const (
	maxBlockBytes = 900_000
	maxCodes      = 6
	groupSymbols  = 50 // how many are in one code
)

// A decoder has the room to decode one block.
type decoder struct {
	codes     [maxCodes]code
	selectors []uint8
	// last is the last column of the sorted rotations, and then the text that they came from.
	last []byte
	// links has for each row the byte that it starts with, and above that the row of the next.
	links    []uint32
	reversed [32 << 10]byte
}

var (
	decoders = sync.Pool{New: func() any { return &decoder{last: make([]byte, maxBlockBytes), links: make([]uint32, maxBlockBytes)} }}
	outputs  sync.Pool
)

func recycle(plain []byte) {
	if cap(plain) <= 2*maxBlockBytes {
		outputs.Put(&plain)
	}
}

// decodeBlock returns the bytes of a piece that is exactly one block: up to 46 MB, if they are all runs.
func decodeBlock(p *piece) ([]byte, error) {
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	in := newBitReader(p.data, p.start+headBits)
	if in.take(1) == 1 {
		return nil, errors.New("a block is randomised, as only versions before 0.9.5 wrote them")
	}
	origin := in.take(24)
	used := readAlphabet(&in)
	if len(used) == 0 || !d.readCodes(&in, len(used)+2) {
		return nil, errBlock
	}
	n := d.readColumn(&in, used)
	if origin >= n || in.at > p.end || in.at < p.end && !p.isLast {
		return nil, errBlock
	}
	var plain []byte
	if old, ok := outputs.Get().(*[]byte); ok {
		plain = (*old)[:0]
	}
	plain = appendExpanded(plain, d.unsort(n, origin))
	if d.checksum(plain) != p.checksum() {
		return nil, errChecksum
	}
	return plain, nil
}

// readAlphabet returns the bytes that the block has, in order.
func readAlphabet(in *bitReader) (used []byte) {
	ranges := in.take(16)
	for high := range 16 {
		if ranges&(0x8000>>high) == 0 {
			continue
		}
		members := in.take(16)
		for low := range 16 {
			if members&(0x8000>>low) != 0 {
				used = append(used, byte(high<<4|low))
			}
		}
	}
	return used
}

// readCodes reads the Huffman codes, and which of them each group of symbols is in.
func (d *decoder) readCodes(in *bitReader, symbols int) bool {
	codes, groups := in.take(3), in.take(15)
	if codes < 2 || codes > maxCodes {
		return false
	}
	recent := []byte{0, 1, 2, 3, 4, 5}
	d.selectors = d.selectors[:0]
	for range groups {
		rank := bits.LeadingZeros32(^in.peek())
		if rank >= codes {
			return false
		}
		in.at += rank + 1
		d.selectors = append(d.selectors, moveToFront(recent, rank))
	}
	for i := range codes {
		if !d.codes[i].read(in, symbols) {
			return false
		}
	}
	return true
}

func moveToFront(recent []byte, rank int) byte {
	c := recent[rank]
	copy(recent[1:rank+1], recent[:rank])
	recent[0] = c
	return c
}

// readColumn fills last, and returns its length, or -1. A symbol is a byte's rank among
// the recently used, or a digit of the length of a run of the latest.
func (d *decoder) readColumn(in *bitReader, recent []byte) int {
	last, n, run, digit := d.last, 0, 0, 1
	for _, selector := range d.selectors {
		c := &d.codes[selector]
		for range groupSymbols {
			symbol := c.symbol(in)
			if symbol < 0 || run > maxBlockBytes-n {
				return -1
			}
			if symbol <= 1 {
				run, digit = run+digit<<symbol, digit<<1
				continue
			}
			for i, latest := n, recent[0]; i < n+run; i++ {
				last[i] = latest
			}
			n, run, digit = n+run, 0, 1
			if symbol > len(recent) {
				return n
			}
			if n == maxBlockBytes {
				return -1
			}
			last[n] = moveToFront(recent, symbol-1)
			n++
		}
	}
	return -1
}

// unsort undoes the Burrows-Wheeler transform, in last.
func (d *decoder) unsort(n, origin int) []byte {
	text, links := d.last[:n], d.links[:n]
	var rows [256]uint32 // the next row that starts with each byte
	for _, c := range text {
		rows[c]++
	}
	sum := uint32(0)
	for c, count := range rows {
		rows[c], sum = sum, sum+count
	}
	for i, c := range text {
		links[rows[c]] = uint32(i)<<8 | uint32(c)
		rows[c]++
	}
	link := uint32(origin) << 8
	for i := range text {
		link = links[link>>8]
		text[i] = byte(link)
	}
	return text
}

// appendExpanded undoes the first step of packing: four equal bytes are followed by the number of further ones.
func appendExpanded(plain, text []byte) []byte {
	start := 0
	for i := 0; i+4 < len(text); {
		c := text[i]
		if binary.LittleEndian.Uint32(text[i:]) != uint32(c)*0x01010101 {
			i++
			continue
		}
		plain = append(plain, text[start:i+4]...)
		for range text[i+4] {
			plain = append(plain, c)
		}
		i += 5
		start = i
	}
	return append(plain, text[start:]...)
}

// checksum is CRC-32 with its bits in the other order. Turning them round lets the processor compute it.
func (d *decoder) checksum(plain []byte) uint32 {
	var sum uint32
	for len(plain) > 0 {
		n := copy(d.reversed[:], plain)
		for i := 0; i < n; i += 8 {
			binary.BigEndian.PutUint64(d.reversed[i:], bits.Reverse64(binary.LittleEndian.Uint64(d.reversed[i:])))
		}
		sum, plain = crc32.Update(sum, crc32.IEEETable, d.reversed[:n]), plain[n:]
	}
	return bits.Reverse32(sum)
}
