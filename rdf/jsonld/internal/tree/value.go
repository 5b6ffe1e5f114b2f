// Package tree parses JSON into values that know their position. It repairs what
// people commonly get wrong, and keeps long arrays on disk.
package tree

import (
	"fmt"
	"slices"

	"github.com/lodestone/lodestone/rdf"
)

// A Kind is a JSON type.
type Kind uint8

// The kinds.
const (
	Null Kind = iota
	Bool
	Number
	String
	Array
	Object
)

// A Value is a JSON value, and a member of an object if it has a Key.
type Value struct {
	Kind  Kind
	Key   string
	Text  string  // a string's content, or a number or boolean as it was written
	Items []Value // an array's elements or an object's members
	At    rdf.Position
	spill *spill
}

// Get returns an object's last member of that name, or nil.
func (v *Value) Get(key string) *Value {
	for i := len(v.Items) - 1; v.Kind == Object && i >= 0; i-- {
		if v.Items[i].Key == key {
			return &v.Items[i]
		}
	}
	return nil
}

// List returns an array's elements, or any other value alone.
func (v *Value) List() []Value {
	if v.Kind == Array {
		return v.Items
	}
	return []Value{*v}
}

// IsScalar reports whether v is a string, a number or a boolean.
func (v *Value) IsScalar() bool { return v.Kind == Bool || v.Kind == Number || v.Kind == String }

// Equal reports whether two values, either of which may be nil, are the same JSON.
func (v *Value) Equal(w *Value) bool {
	if v == nil || w == nil || v == w {
		return v == w
	}
	if v.Kind != w.Kind || v.Text != w.Text || len(v.Items) != len(w.Items) {
		return false
	}
	a, b := v.Items, w.Items
	if v.Kind == Object {
		a, b = sortedMembers(a), sortedMembers(b)
	}
	return slices.EqualFunc(a, b, func(x, y Value) bool { return x.Key == y.Key && x.Equal(&y) })
}

// Faultf returns a fault at v.
func (v *Value) Faultf(format string, args ...any) error {
	return &rdf.SyntaxError{Position: v.At, Reason: fmt.Sprintf(format, args...)}
}
