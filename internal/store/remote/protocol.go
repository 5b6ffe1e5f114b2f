// Package remote is the protocol between a store's clients and its replicas: a
// Request names a method and a moment, and the answer is a series of Replies,
// both in gob over package rpc.
package remote

import (
	"fmt"
	"time"

	"github.com/lodestone/lodestone/internal/store/commitlog"
	"github.com/lodestone/lodestone/internal/store/segment"
	"github.com/lodestone/lodestone/internal/store/shard"
	"github.com/lodestone/lodestone/internal/store/wire"
	"github.com/lodestone/lodestone/rdf"
)

// A Method is what a Request asks for.
type Method uint8

// The methods of shard.Reader, and then the others with the fields that they use.
const (
	versions Method = iota
	since
	histories
	usage
	documentsInGraph
	export
	facts
	diff
	additions

	gobQuery    // is what the first release sent in place of query
	Unchanged   // from Position, as of AsOf, for the predicates Terms or with Flag for all; gives Flag
	CountStaged // of the attempt Documents[0]; gives Counts
	Attempts    // gives Open and Aborted
	Compact
	Copy   // gives the files of a checkpoint, as Name, Stamp and Data
	Verify // gives the Name of each file, its size in Counts, and any Fault

	// More of shard.Reader. A new method goes last, so that the others keep their numbers.
	related
	tallies
	current

	query // Data is for package sparql, which has a format of its own for it and for the whole answer
)

// A Request is a question for a shard at one moment.
type Request struct {
	Method    Method
	At, From  shard.Moment
	Position  uint64
	AsOf      *time.Time
	Documents []string
	Terms     []rdf.Term
	Pattern   rdf.Quad
	Steps     []shard.Step
	Versions  []wire.Version
	Flag      bool
	Data      []byte
}

// A Reply is an answer, or one item of it.
type Reply struct {
	Name          string // of a document or a file
	Stamp, Fault  string
	Versions      []segment.Version
	Usage         *shard.Usage
	Documents     []string
	Quad          rdf.Quad
	Runs          shard.Runs
	Counts        []int64
	Tallies       []shard.Tally
	Open, Aborted []wire.Attempt
	Flag          bool
	Data          []byte
}

// Subject returns the subject that all replicas of a shard answer on. It has the protocol's version.
func Subject(a commitlog.Address) string {
	return fmt.Sprintf("lodestone.shard.v1.%d.%d", a.Of, a.Shard)
}

// ReplicaSubject returns the subject that one replica answers on.
func ReplicaSubject(name string) string { return "lodestone.replica.v1." + name }

// CopySubject returns the subject on which a shard's files can be had.
func CopySubject(a commitlog.Address) string {
	return fmt.Sprintf("lodestone.files.v1.%d.%d", a.Of, a.Shard)
}

// An UnavailableError names a shard that no replica answers for.
type UnavailableError struct {
	Shard int
	cause error
}

func (e *UnavailableError) Error() string {
	return fmt.Sprintf("shard %d has no live replica (%v)", e.Shard, e.cause)
}
