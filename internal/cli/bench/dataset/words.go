package dataset

import "sync"

const vocabulary = 1 << 16

// words returns the invented language, in which the commoner words are the shorter.
var words = sync.OnceValue(func() []string {
	onsets := []string{"b", "br", "ch", "d", "f", "g", "gr", "h", "k", "l", "m", "n", "p", "pl", "r", "s", "sh", "st", "t", "th", "v", "w"}
	rhymes := []string{"a", "e", "i", "o", "u", "ai", "ea", "ou", "an", "en", "ing", "or", "ar", "ul", "est", "ock", "ith"}
	list := make([]string, vocabulary)
	var d dice
	for rank := range list {
		for size := rank + 1; size > 0; size /= 40 {
			list[rank] += onsets[d.below(int64(len(onsets)))] + rhymes[d.below(int64(len(rhymes)))]
		}
	}
	return list
})

// A passage is words with a space after each, and where each starts.
type passage struct {
	text   []byte
	starts []int32
}

// prose is a long run of words at their natural frequencies. Text is put together
// from short stretches of it, which is quick, and repeats phrases as real text does.
var prose = sync.OnceValue(func() (p passage) {
	var d dice
	for range 1 << 17 {
		p.starts = append(p.starts, int32(len(p.text)))
		p.text = append(append(p.text, words()[d.popular(vocabulary)]...), ' ')
	}
	return p
})

func (d *dice) appendWords(dst []byte, n int64) []byte {
	const phrase = 3
	p := prose()
	for ; n > 0; n -= phrase {
		from := d.below(int64(len(p.starts) - phrase))
		dst = append(dst, p.text[p.starts[from]:p.starts[from+min(n, phrase)]]...)
	}
	return dst[:len(dst)-1]
}
