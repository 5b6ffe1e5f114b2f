// Package expand is the Expansion algorithm of JSON-LD 1.1 (section 5 of its
// algorithms), with typed results. When lenient, a fault costs only the member or
// the value that it is in.
package expand

import (
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/jsonld/internal/tree"
)

// A Kind says what an Item is.
type Kind uint8

// The kinds of item.
const (
	Node Kind = iota
	Value
	List
	// Stream stands for the items of an array that is too long to hold.
	Stream
)

// An Item is a node object, a value object or a list object in expanded form.
type Item struct {
	Kind Kind
	At   rdf.Position

	// Of a node:
	ID         string
	Types      []string
	Properties []Property
	Graph      []*Item
	Included   []*Item

	// Of a value:
	Value     *tree.Value
	Datatype  string
	Language  string
	Direction rdf.Direction

	// Of a list:
	Items []*Item

	// Of a stream:
	Each func(visit func(*Item) error) error

	has keywords
}

// A Property is one property of a node. A node may have the same one twice.
type Property struct {
	IRI     string
	Reverse bool
	At      rdf.Position
	Items   []*Item
}

// keywords is a set of the keywords that an object has.
type keywords uint16

const (
	hasID keywords = 1 << iota
	hasType
	hasGraph
	hasIncluded
	hasValue
	hasLanguage
	hasDirection
	hasIndex
	hasList
	hasSet
	hasReverse
	hasTypeArray
	hasNullID
)

// HasID reports whether a node has an identifier.
func (it *Item) HasID() bool { return it.has&hasID != 0 }

// HasNullID reports whether a node's identifier is mapped to nothing, so that it takes part in no statement.
func (it *Item) HasNullID() bool { return it.has&hasNullID != 0 }

// IsBareGraph reports whether an item has @graph and nothing else.
func (it *Item) IsBareGraph() bool { return it.has == hasGraph && len(it.Properties) == 0 }

func (it *Item) isGraph() bool {
	return it.has&^(hasID|hasIndex) == hasGraph && len(it.Properties) == 0
}

func (it *Item) setID(id string, ok bool) {
	it.ID = id
	it.has |= hasID
	if !ok {
		it.has |= hasNullID
	}
}

func graphOf(it *Item) *Item { return &Item{At: it.At, Graph: []*Item{it}, has: hasGraph} }
