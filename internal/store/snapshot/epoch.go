package snapshot

import (
	"fmt"
	"strconv"
	"strings"
)

// An Epoch is a point in a store's sequence of commits. The same query at the
// same time and epoch has the same answer for good. The zero Epoch means "the latest".
type Epoch struct {
	// Generation is 1 at first, and a higher number once a store is restored
	// from a backup, since its log then takes another course.
	Generation uint32
	// Position is a place in the commit log.
	Position uint64
}

// String returns the epoch as "generation-position".
func (e Epoch) String() string { return fmt.Sprintf("%d-%d", e.Generation, e.Position) }

// MarshalText implements encoding.TextMarshaler.
func (e Epoch) MarshalText() ([]byte, error) { return []byte(e.String()), nil }

// UnmarshalText reads what String wrote.
func (e *Epoch) UnmarshalText(text []byte) error {
	first, second, _ := strings.Cut(string(text), "-")
	generation, err1 := strconv.ParseUint(first, 10, 32)
	position, err2 := strconv.ParseUint(second, 10, 64)
	if err1 != nil || err2 != nil || generation == 0 && position != 0 {
		return fmt.Errorf("%q is not an epoch: use one that an answer reported, such as 1-42", text)
	}
	*e = Epoch{uint32(generation), position}
	return nil
}
