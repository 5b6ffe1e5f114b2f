// Package fsst compresses short strings one by one, so that any of them can
// be read without its neighbours. A table of up to 255 symbols of 1 to 8 bytes
// is learned from a sample, and each symbol is replaced by a one-byte code. The
// scheme is FSST (Boncz, Neumann and Leis, VLDB 2020).
package fsst

import (
	"encoding/binary"
	"slices"
)

const (
	escape    = 255 // the next byte stands for itself
	maxLength = 8
	lengthsAt = 256 * maxLength

	// TableSize is the size of a stored Table.
	TableSize = lengthsAt + 256
)

// A Table holds each code's symbol in eight bytes, and then each one's length.
type Table [TableSize]byte

// AppendDecoded appends the string that codes stand for.
func (t *Table) AppendDecoded(dst, codes []byte) []byte {
	const stride = 512 // codes for each reservation, which is for the worst case
	for i := 0; i < len(codes); {
		stop := min(i+stride, len(codes))
		n := len(dst)
		dst = slices.Grow(dst, (stop-i)*maxLength)
		out := dst[:cap(dst)]
		for ; i < stop; i++ {
			code := int(codes[i])
			if code == escape {
				i++
				out[n] = codes[i]
				n++
				continue
			}
			binary.LittleEndian.PutUint64(out[n:n+maxLength], binary.LittleEndian.Uint64(t[code*maxLength:]))
			n += int(t[lengthsAt+code])
		}
		dst = out[:n]
	}
	return dst
}

// A symbol is up to eight bytes, the first in the lowest bits.
type symbol struct {
	word   uint64
	length uint8
}

// A match is a code and the length of its symbol.
type match struct{ code, length uint8 }

const longSlots = 1 << 12

// An Encoder compresses with the table that it last learned.
type Encoder struct {
	symbols []symbol
	single  [256]match
	short   [1 << 16]match // by the next two bytes
	// long holds the symbols of three bytes or more, at most one for each hash
	// of the first three, so that a match takes one probe.
	long [longSlots]struct {
		word, mask uint64
		match
	}
}

func longSlot(word uint64) uint32 { return uint32(word<<8) * 2654435761 >> 20 }

// Table returns the table that decodes what e encodes.
func (e *Encoder) Table() *Table {
	t := new(Table)
	for code, s := range e.symbols {
		binary.LittleEndian.PutUint64(t[code*maxLength:], s.word)
		t[lengthsAt+code] = s.length
	}
	return t
}

// AppendEncoded appends the codes for text.
func (e *Encoder) AppendEncoded(dst, text []byte) []byte {
	for len(text) > 0 {
		var word uint64
		if cap(text) >= maxLength { // bytes past the end may be loaded, but never match
			word = binary.LittleEndian.Uint64(text[:maxLength])
		} else {
			var padded [maxLength]byte
			copy(padded[:], text)
			word = binary.LittleEndian.Uint64(padded[:])
		}
		m := e.short[uint16(word)]
		if long := &e.long[longSlot(word)]; word&long.mask == long.word && int(long.length) <= len(text) {
			m = long.match
		}
		if int(m.length) > len(text) {
			m = e.single[byte(word)]
		}
		dst = append(dst, m.code)
		if m.code == escape {
			dst = append(dst, byte(word))
		}
		text = text[m.length:]
	}
	return dst
}

// use makes the table from the first of the ranked candidates that fit.
func (e *Encoder) use(ranked []candidate) {
	e.symbols = e.symbols[:0]
	for i := range e.long {
		e.long[i].word, e.long[i].mask = 1, 0 // matches nothing
	}
	for b := range e.single {
		e.single[b] = match{escape, 1}
	}
	for _, c := range ranked {
		if len(e.symbols) == escape {
			break
		}
		m := match{uint8(len(e.symbols)), c.length}
		if c.length == 1 {
			e.single[c.word] = m
		} else if c.length > 2 {
			long := &e.long[longSlot(c.word)]
			if long.mask != 0 {
				continue
			}
			long.word, long.mask, long.match = c.word, 1<<(8*c.length)-1, m
		}
		e.symbols = append(e.symbols, c.symbol)
	}
	for second := range 256 {
		copy(e.short[second<<8:], e.single[:])
	}
	for code, s := range e.symbols {
		if s.length == 2 {
			e.short[s.word] = match{uint8(code), 2}
		}
	}
}
