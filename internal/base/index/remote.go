package index

import (
	"errors"

	"github.com/lodestone/lodestone/rdf"
)

// A Remote carries a Shard in another process through a list of Sources.
type Remote struct{ shard Shard }

// AsSource returns a shard's own Source, or else a Remote.
func AsSource(shard Shard) Source {
	if source, ok := shard.Local(); ok {
		return source
	}
	return Remote{shard}
}

// AsShards undoes AsSource.
func AsShards(sources []Source) []Shard {
	shards := make([]Shard, len(sources))
	for i, source := range sources {
		shards[i] = InProcess(source)
		if remote, ok := source.(Remote); ok {
			shards[i] = remote.shard
		}
	}
	return shards
}

var errRemote = errors.New("a shard in another process can only be sent parts of queries")

// Lookup fails, as do all the methods that make a Remote a Source.
func (Remote) Lookup(rdf.Term) (ID, error) { return None, errRemote }

// AppendTerm fails.
func (Remote) AppendTerm([]byte, ID) ([]byte, error) { return nil, errRemote }

// Cursor returns one that fails.
func (Remote) Cursor(Scan) Cursor { return remoteCursor{} }

// Count fails.
func (Remote) Count(Order, Range) (int64, bool, error) { return 0, false, errRemote }

// Predicates fails.
func (Remote) Predicates() ([]Statistics, error) { return nil, errRemote }

// Predicate fails.
func (Remote) Predicate(ID) (Statistics, error) { return Statistics{}, errRemote }

// AppendPredicatesOf fails.
func (Remote) AppendPredicatesOf([]ID, ID) ([]ID, error) { return nil, errRemote }

// Graphs fails.
func (Remote) Graphs() ([]ID, error) { return nil, errRemote }

// Subjects fails.
func (Remote) Subjects(ID, int) ([]ID, bool, error) { return nil, false, errRemote }

type remoteCursor struct{}

func (remoteCursor) Seek(Range)                     {}
func (remoteCursor) Next(*Batch, int) (bool, error) { return false, errRemote }
