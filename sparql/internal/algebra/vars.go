package algebra

import (
	"math/bits"
	"slices"
	"strconv"
)

// A Var is a variable's number within its query. Zero is no variable.
type Var int32

// Names holds each variable's name. Those that stand for blank nodes and for
// values in between have none.
type Names []string

// Add makes a variable.
func (n *Names) Add(name string) Var {
	if len(*n) == 0 {
		*n = append(*n, "")
	}
	*n = append(*n, name)
	return Var(len(*n) - 1)
}

// Of returns a variable as a person would write it.
func (n Names) Of(v Var) string {
	if int(v) >= len(n) || n[v] == "" {
		return "_:" + strconv.Itoa(int(v))
	}
	return "?" + n[v]
}

// A VarSet is a set of variables. Its methods never change it.
type VarSet []uint64

// SetOf returns the set of the given variables.
func SetOf(vars ...Var) VarSet { return VarSet(nil).With(vars...) }

// Has reports whether v is in the set.
func (s VarSet) Has(v Var) bool { return int(v>>6) < len(s) && s[v>>6]&(1<<(v&63)) != 0 }

// With returns the set with more variables. Zeros among them are ignored.
func (s VarSet) With(vars ...Var) VarSet {
	copied := false
	for _, v := range vars {
		if v == 0 || s.Has(v) {
			continue
		}
		if !copied {
			s, copied = slices.Clone(s), true
		}
		for int(v>>6) >= len(s) {
			s = append(s, 0)
		}
		s[v>>6] |= 1 << (v & 63)
	}
	return s
}

// Union returns the variables of either set.
func (s VarSet) Union(t VarSet) VarSet {
	if len(s) < len(t) {
		s, t = t, s
	}
	if t.Within(s) {
		return s
	}
	s = slices.Clone(s)
	for i, word := range t {
		s[i] |= word
	}
	return s
}

// Intersect returns the variables of both sets.
func (s VarSet) Intersect(t VarSet) VarSet {
	s = slices.Clone(s[:min(len(s), len(t))])
	for i := range s {
		s[i] &= t[i]
	}
	return s
}

// Without returns the variables that t lacks.
func (s VarSet) Without(t VarSet) VarSet {
	s = slices.Clone(s)
	for i := range min(len(s), len(t)) {
		s[i] &^= t[i]
	}
	return s
}

// Within reports whether t has every variable of s.
func (s VarSet) Within(t VarSet) bool {
	for i, word := range s {
		if i < len(t) {
			word &^= t[i]
		}
		if word != 0 {
			return false
		}
	}
	return true
}

// Meets reports whether the sets share a variable.
func (s VarSet) Meets(t VarSet) bool {
	for i := range min(len(s), len(t)) {
		if s[i]&t[i] != 0 {
			return true
		}
	}
	return false
}

// Empty reports whether the set has no variable.
func (s VarSet) Empty() bool { return s.Within(nil) }

// List returns the variables in ascending order.
func (s VarSet) List() []Var {
	var vars []Var
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			vars = append(vars, Var(i<<6+bits.TrailingZeros64(word)))
		}
	}
	return vars
}
