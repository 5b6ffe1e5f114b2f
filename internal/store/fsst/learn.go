package fsst

import (
	"cmp"
	"slices"
)

// rounds is how often the sample is encoded. Each round can double the length
// of symbols, and the later ones settle which of them to keep.
const rounds = 6

type candidate struct {
	symbol
	gain int
}

// Learn makes a table that suits the sample.
func (e *Encoder) Learn(sample [][]byte) {
	e.use(nil)
	gains := make(map[symbol]int)
	var ranked []candidate
	for round := range rounds {
		clear(gains)
		for i, text := range sample {
			if round >= rounds/2 || i%3 == 0 { // the first rounds need only a rough idea
				e.count(gains, text, round < rounds-1)
			}
		}
		ranked = ranked[:0]
		for s, gain := range gains {
			if gain > int(s.length) { // it was seen more than once
				ranked = append(ranked, candidate{s, gain})
			}
		}
		slices.SortFunc(ranked, func(a, b candidate) int {
			if a.gain != b.gain {
				return b.gain - a.gain
			}
			return cmp.Or(cmp.Compare(a.word, b.word), cmp.Compare(a.length, b.length))
		})
		e.use(ranked)
	}
}

// count encodes text and credits each symbol used with the bytes that it covers.
// If grow is set, it credits each two neighbours joined as well.
func (e *Encoder) count(gains map[symbol]int, text []byte, grow bool) {
	const singleBonus = 4 // a byte that lacks a symbol costs two
	var room [256]byte
	var previous symbol
	codes := e.AppendEncoded(room[:0], text)
	for i := 0; i < len(codes); i++ {
		var s symbol
		if codes[i] == escape {
			i++
			s = symbol{uint64(codes[i]), 1}
		} else {
			s = e.symbols[codes[i]]
		}
		if s.length == 1 {
			gains[s] += singleBonus
		} else {
			gains[s] += int(s.length)
		}
		if grow && previous.length > 0 && previous.length < maxLength {
			joined := symbol{previous.word | s.word<<(8*previous.length), min(previous.length+s.length, maxLength)}
			gains[joined] += int(joined.length)
		}
		previous = s
	}
}
