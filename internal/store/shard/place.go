package shard

import (
	"fmt"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
)

// A Place is one Shard Of so many.
type Place struct{ Shard, Of int }

// String returns a name such as 002-of-004.
func (p Place) String() string { return fmt.Sprintf("%03d-of-%03d", p.Shard, p.Of) }

func (p Place) holds(subject rdf.Term) bool {
	return p.Of == 1 || index.ShardOf(subject, p.Of) == p.Shard
}

// Overlaps reports whether two shards, perhaps of different divisions, share a bucket of subjects.
func (p Place) Overlaps(other Place) bool {
	first := func(shard, of int) int { return (shard*index.Buckets + of - 1) / of }
	return first(p.Shard, p.Of) < first(other.Shard+1, other.Of) && first(other.Shard, other.Of) < first(p.Shard+1, p.Of)
}

// keepOwnQuads cuts decoded quads down to those with a subject of this place, and terms to those that they use.
func (p Place) keepOwnQuads(terms []rdf.Term, quads [][4]uint32) (keptTerms []rdf.Term, kept [][4]uint32) {
	numbers := make([]uint32, len(terms)) // from 1
	for _, quad := range quads {
		if !p.holds(terms[quad[0]]) {
			continue
		}
		for i, old := range quad {
			if numbers[old] == 0 {
				keptTerms = append(keptTerms, terms[old])
				numbers[old] = uint32(len(keptTerms))
			}
			quad[i] = numbers[old] - 1
		}
		kept = append(kept, quad)
	}
	return keptTerms, kept
}
