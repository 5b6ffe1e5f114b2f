package table

import (
	"encoding/binary"
	"math/bits"

	"github.com/lodestone/lodestone/internal/base/index"
)

// decodeColumn fills values from what appendColumn wrote.
func decodeColumn(values []index.ID, in []byte) {
	mode := in[0]
	if mode&withRuns == 0 {
		decodeValues(values, mode, in[1:])
		return
	}
	changes := [2]uint64{binary.LittleEndian.Uint64(in[1:]), binary.LittleEndian.Uint64(in[9:])}
	run := bits.OnesCount64(changes[0]) + bits.OnesCount64(changes[1])
	decodeValues(values[:run], mode&^withRuns, in[17:])
	for i := len(values) - 1; i > 0; i-- { // backwards, so as to spread the runs in place
		values[i] = values[run-1]
		run -= int(changes[i>>6&1] >> (i & 63) & 1)
	}
}

func decodeValues(values []index.ID, encoding byte, in []byte) {
	switch encoding {
	case asOffsets:
		unpack(values, in)
	case asDeltas:
		sum, _, in := cutFrame(in)
		values[0] = 0
		unpack(values[1:], in)
		for i, delta := range values {
			sum += delta
			values[i] = sum
		}
	case asChoices:
		var choices [maxChoices]index.ID
		unpack(values, unpack(choices[:in[0]], in[1:]))
		for i, place := range values {
			values[i] = choices[place%maxChoices]
		}
	default:
		decodeTagged(values, in)
	}
}

func decodeTagged(values []index.ID, in []byte) {
	var bases [16]index.ID
	var widths [16]uint
	classes, in := in[0], in[1:]
	for class := range classes {
		bases[class], widths[class], in = cutFrame(in)
	}
	in = unpack(values, in)
	words, bit := in[:len(in)+8], uint(0)
	for i, class := range values {
		at, width := bit>>3, widths[class&15]&63
		values[i] = bases[class&15] + index.ID(binary.LittleEndian.Uint64(words[at:at+8])>>(bit&7)&(1<<width-1))
		bit += width
	}
}
