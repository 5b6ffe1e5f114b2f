package index

import "github.com/lodestone/lodestone/rdf"

// An ID stands for a term: a 4-bit Tag, then 60 bits that are either the term's
// number in a shard's dictionary or, for an inline tag, the value itself.
// Within a Source, two ids are equal exactly when their terms are the same.
type ID uint64

// None stands for no term, and MaxID sorts after every id.
const (
	None  ID = 0
	MaxID ID = 1<<64 - 1
)

// A Tag says what sort of term an ID stands for. Tags are part of the stored format.
type Tag uint8

// Terms with the tags before TagBoolean are in the dictionary, numbered from 1
// as they arrived. The others are inline, and ids that share an inline tag sort
// as their values do.
const (
	TagIRI     Tag = iota
	TagBlank       // a blank node
	TagTriple      // a triple term
	TagString      // an xsd:string or a language-tagged string
	TagTyped       // any other literal that is not inline, such as "01"^^xsd:integer
	TagBoolean     // true or false
	TagInteger     // an xsd:integer in canonical form, of up to 17 digits
	TagDecimal     // an xsd:decimal with up to 10 digits before the point and 6 after
	TagDate        // an xsd:date with no time zone
	TagInstant     // an xsd:dateTime in whole seconds that ends in Z

	// TagLocal is never stored: an evaluator numbers the terms it makes with it.
	TagLocal Tag = 15
)

const payloadBits = 60

// NewID joins a tag and a payload of at most 60 bits.
func NewID(tag Tag, payload uint64) ID { return ID(tag)<<payloadBits | ID(payload) }

// Tag returns the id's tag.
func (id ID) Tag() Tag { return Tag(id >> payloadBits) }

// Payload returns the id without its tag.
func (id ID) Payload() uint64 { return uint64(id) & (1<<payloadBits - 1) }

// IsInline reports whether the id holds its term's value.
func (id ID) IsInline() bool { return TagBoolean <= id.Tag() && id.Tag() <= TagInstant }

// First returns the lowest id that can have the tag.
func (t Tag) First() ID { return NewID(t, 0) }

// Last returns the highest id that can have the tag.
func (t Tag) Last() ID { return NewID(t, 1<<payloadBits-1) }

// DictionaryTag returns the tag of a term that does not fit inline.
func DictionaryTag(term rdf.Term) Tag {
	switch kind := term.Kind(); {
	case kind == rdf.KindIRI:
		return TagIRI
	case kind == rdf.KindBlank:
		return TagBlank
	case kind == rdf.KindTriple:
		return TagTriple
	case term.IsString():
		return TagString
	default:
		return TagTyped
	}
}
