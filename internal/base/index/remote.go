package index

import (
	"context"
	"errors"
	"io"

	"github.com/lodestone/lodestone/rdf"
)

// A Remote stands among a dataset's sources for a shard in another process. Its
// ids never leave that process, so it cannot be scanned: an evaluator sends it a
// request, which an evaluator beside the shard answers, and reads the reply.
type Remote func(ctx context.Context, request []byte, read func(reply io.Reader) error) error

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
