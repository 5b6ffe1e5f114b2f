package remote

import (
	"errors"
	"slices"
	"sync"

	"github.com/lodestone/lodestone/internal/store/shard"
)

// maxInlineSet is the size up to which a set of documents goes with every request. A
// larger one goes as its digest, and whole only to a replica that does not know it.
const maxInlineSet = 1024

// errUnknownSet asks the client to send its sets whole. It is recognised by its text.
var errUnknownSet = errors.New("the replica does not know that set of documents")

var emptySet = shard.NewDocumentSet(nil)

// abridged returns a moment that has only the digest of a large set.
func abridged(at shard.Moment) shard.Moment {
	if at.Only != nil && len(at.Only.Hashes) > maxInlineSet {
		at.Only = &shard.DocumentSet{Digest: at.Only.Digest}
	}
	return at
}

// Sets are the sets of documents that a replica was last asked about. The zero value is ready to use.
type Sets struct {
	mu     sync.Mutex
	recent []*shard.DocumentSet // the latest first
}

// Complete gives a request the sets that it names by their digests. Equal sets become the same pointer.
func (s *Sets) Complete(r *Request) error {
	const kept = 16
	for _, at := range []*shard.Moment{&r.At, &r.From} {
		if at.Only == nil {
			continue
		}
		s.mu.Lock()
		if i := slices.IndexFunc(s.recent, func(set *shard.DocumentSet) bool { return set.Digest == at.Only.Digest }); i >= 0 {
			at.Only = s.recent[i]
			s.recent = slices.Delete(s.recent, i, i+1)
		}
		known := len(at.Only.Hashes) > 0 || at.Only.Digest == emptySet.Digest
		if known {
			s.recent = slices.Insert(s.recent[:min(len(s.recent), kept-1)], 0, at.Only)
		}
		s.mu.Unlock()
		if !known {
			return errUnknownSet
		}
	}
	return nil
}

// Only implements shard.Reader.
func (s Shard) Only(documents *shard.DocumentSet) shard.Reader {
	s.At.Only = documents
	return s
}
