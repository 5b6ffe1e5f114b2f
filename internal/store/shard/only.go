package shard

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
)

// A DocumentSet is some documents, to which a Moment can be restricted. It holds
// hashes of their names, so that it is small enough to send to other processes.
type DocumentSet struct {
	// Digest is equal for equal sets.
	Digest [sha256.Size]byte
	Hashes []uint64 // ascending
}

// NewDocumentSet returns the set of the documents with some names.
func NewDocumentSet(documents []string) *DocumentSet {
	hashes := make([]uint64, len(documents))
	for i, name := range documents {
		hashes[i] = hashName(name)
	}
	slices.Sort(hashes)
	return setOf(slices.Compact(hashes))
}

func setOf(hashes []uint64) *DocumentSet {
	encoded, _ := binary.Append(nil, binary.BigEndian, hashes) // they have a fixed size
	return &DocumentSet{sha256.Sum256(encoded), hashes}
}

// hashName uses SHA-256, so that no site can pick a name that passes for another's.
func hashName(name string) uint64 {
	sum := sha256.Sum256([]byte(name))
	return binary.BigEndian.Uint64(sum[:])
}

func (s *DocumentSet) hasHash(hash uint64) bool {
	_, found := slices.BinarySearch(s.Hashes, hash)
	return found
}

// Has reports whether a document is in the set. The nil set has every document.
func (s *DocumentSet) Has(document string) bool { return s == nil || s.hasHash(hashName(document)) }

// Intersect returns the documents that are in both sets.
func (s *DocumentSet) Intersect(other *DocumentSet) *DocumentSet {
	if s == nil {
		return other
	}
	return setOf(slices.DeleteFunc(slices.Clone(other.Hashes), func(hash uint64) bool { return !s.hasHash(hash) }))
}

// shows reports whether a moment's restriction, if it has one, lets a document through.
func (v *View) shows(at Moment, document index.ID) bool {
	if at.Only == nil {
		return true
	}
	name, known := v.terms.AppendTerm(nil, document)
	return known && at.Only.Has(string(rdf.Term(name).Value()))
}

// Only implements Reader.
func (s *Source) Only(documents *DocumentSet) Reader {
	at := s.at
	at.Only = documents
	return s.view.At(at)
}
