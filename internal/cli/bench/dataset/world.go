// Package dataset makes the benchmarks' data as it is needed: an invented
// encyclopaedia, or copies of a user's documents. All of it is N-Triples.
package dataset

import (
	"io"
	"math/bits"
	"math/rand/v2"
	"strconv"
)

// A Source is an endless run of documents.
type Source interface {
	// Name returns the IRI of document n.
	Name(n int64) string
	// Write writes document n, and returns the number of its statements.
	Write(w io.Writer, n int64) (quads int64, err error)
}

// EntityQuads is the mean number of statements about an entity.
const EntityQuads = 29

// Entities returns how many entities have about this many statements.
func Entities(quads int64) int64 { return max((quads+EntityQuads/2)/EntityQuads, 1) }

// A World is an encyclopaedia of people, places, organisations and works. What it
// says of an entity depends on its fields and the entity's number alone, so any part
// can be made at any time, by any goroutine. The seed changes no entity's IRI or kind.
type World struct {
	Seed uint64
	// Domain holds the Hosts over which entities are spread.
	Domain string
	Hosts  int64
	// Entities bounds the targets of links. All are reached from entity 0.
	Entities int64
	// PerDocument is the number of entities in a document.
	PerDocument int64
	// From one Version to the next, the share Change of the entities is edited.
	Version int
	Change  float64
}

// Documents returns the number of documents that hold the Entities.
func (w World) Documents() int64 { return (w.Entities + w.PerDocument - 1) / w.PerDocument }

// Name returns the URL of document n.
func (w World) Name(n int64) string { return string(w.appendURL(nil, n)) }

// IRI returns the name of entity n.
func (w World) IRI(n int64) string { return w.Name(n) + "#it" }

func (w *World) appendURL(dst []byte, n int64) []byte {
	dst = strconv.AppendInt(append(dst, "http://h"...), n%w.Hosts, 10)
	dst = append(append(append(dst, '.'), w.Domain...), "/wiki/"...)
	const common = 1 << 11
	h, words := mix(uint64(n)), words()
	dst = append(append(dst, words[h%common]...), '_')
	dst = append(append(dst, words[h>>32%common]...), '_')
	return strconv.AppendInt(dst, n, 10)
}

// Write writes document n.
func (w World) Write(out io.Writer, n int64) (int64, error) {
	a := &article{world: &w, text: make([]byte, 0, 8<<10)}
	for entity := n * w.PerDocument; entity < (n+1)*w.PerDocument; entity++ {
		a.describe(entity)
		if _, err := out.Write(a.text); err != nil {
			return 0, err
		}
	}
	return a.quads, nil
}

// lastEdit returns the latest version, up to the world's, in which an entity changed.
func (w *World) lastEdit(entity int64) int {
	version := w.Version
	for version > 0 && fraction(mix(mix(w.Seed^mix(uint64(entity)))+uint64(version))) >= w.Change {
		version--
	}
	return version
}

// mix scatters the bits of a number.
func mix(n uint64) uint64 {
	var p rand.PCG
	p.Seed(n, n^0x9e3779b97f4a7c15)
	return p.Uint64()
}

func fraction(n uint64) float64 { return float64(n>>11) / (1 << 53) }

// dice are seeded anew for each entity.
type dice struct{ rand.PCG }

func (d *dice) below(n int64) int64 {
	high, _ := bits.Mul64(d.Uint64(), uint64(n))
	return int64(high)
}

// popular returns a number below n, k about as often as 1/k, since each power of two is as likely as the next.
func (d *dice) popular(n int64) int64 {
	low := int64(1) << d.below(int64(bits.Len64(uint64(n))))
	return low + d.below(min(low, n+1-low)) - 1
}
