package table

import (
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
)

// A KeySet is ascending ids to look for.
type KeySet struct {
	IDs []index.ID
	// If they lie close together, places has the place of each, plus one, by its distance from the first.
	places []uint16
}

// Set replaces the ids, of which there must be some.
func (s *KeySet) Set(ids []index.ID) {
	const spreadPerID, widest = 64, 1 << 17
	s.IDs, s.places = ids, s.places[:0]
	if spread := ids[len(ids)-1] - ids[0]; spread < index.ID(min(spreadPerID*len(ids), widest)) && len(ids) < 1<<16 {
		s.places = slices.Grow(s.places, int(spread)+1)[:spread+1]
		clear(s.places)
		for i, id := range ids {
			s.places[id-ids[0]] = uint16(i + 1)
		}
	}
}

// A Match is the rows of a table that have one key.
type Match struct {
	Key       int32 // its place among those sought
	Row, Rows uint32
}

// AppendMatches appends, in order, the matches for each of some keys after a prefix of one or two ids.
func (c *Cursor) AppendMatches(dst []Match, prefix []index.ID, set *KeySet) []Match {
	keys := set.IDs
	column, within := len(prefix), index.Prefix(prefix...)
	sought, past := within.First, index.After(within.Last)
	c.SetTally(2 * oneIf(column == 1))
	start := len(dst)
	var found equalValues
	for k, goesOn := 0, false; k < len(keys); {
		if goesOn { // the key that ended the last group may start this one
			c.Skip(c.size - c.at)
		} else {
			sought[column] = keys[k]
			c.Seek(sought)
		}
		values := c.columns[column][:c.at+c.RowsBefore(&past)]
		if len(values) == c.at {
			break
		}
		k += countBelow(keys[k:], values[c.at])
		end := k + countBelow(keys[k:], values[len(values)-1]+1)
		if len(set.places) > 0 && end-k > (len(values)-c.at)/4 {
			found.lookUp(values, c.at, set)
		} else {
			found.merge(values, c.at, keys[:end], k)
		}
		dst = c.appendFound(dst, &found, start)
		goesOn = end > k && keys[end-1] == values[len(values)-1]
		k = end - oneIf(goesOn)
		if len(values) < c.size {
			break
		}
	}
	return dst
}

// equalValues pairs places in a group with those of the keys that they have.
type equalValues struct {
	n      int
	places [GroupRows]uint8
	keys   [GroupRows]int32
}

// merge finds the pairs from place i and key k on.
func (e *equalValues) merge(values []index.ID, i int, keys []index.ID, k int) {
	n := 0
	for ; k < len(keys); k++ {
		for i < len(values) && values[i] < keys[k] {
			i++
		}
		for ; i < len(values) && values[i] == keys[k]; i, n = i+1, n+1 {
			e.places[n], e.keys[n] = uint8(i), int32(k)
		}
	}
	e.n = n
}

// lookUp finds the pairs from a place on, in a set that has places.
func (e *equalValues) lookUp(values []index.ID, from int, set *KeySet) {
	n, first, places := 0, set.IDs[0], set.places
	for i := from; i < len(values); i++ {
		if distance := values[i] - first; distance < index.ID(len(places)) {
			e.places[n%GroupRows], e.keys[n%GroupRows] = uint8(i), int32(places[distance])-1
			n += oneIf(places[distance] != 0)
		}
	}
	e.n = n
}

// appendFound appends a group's matches. Those from start on are this table's, and the last may go on in this group.
func (c *Cursor) appendFound(dst []Match, found *equalValues, start int) []Match {
	first := uint32(c.group * GroupRows)
	for at, i := range found.places[:found.n] {
		match := Match{found.keys[at], first + uint32(i), 1}
		if c.tally > 0 {
			match.Row, match.Rows = first+uint32(c.starts[i]), uint32(c.starts[i+1]-c.starts[i])
		}
		if last := len(dst) - 1; last >= start && dst[last].Key == match.Key {
			dst[last].Rows += match.Rows
		} else {
			dst = append(dst, match)
		}
	}
	return dst
}

// countBelow returns how many ascending ids are below a limit. It is quickest if they are few.
func countBelow(ids []index.ID, limit index.ID) int {
	bound := 1
	for bound < len(ids) && ids[bound-1] < limit {
		bound *= 2
	}
	n, _ := slices.BinarySearch(ids[bound/2:min(bound, len(ids))], limit)
	return bound/2 + n
}

// A ColumnReader reads one column of a table by the numbers of rows.
type ColumnReader struct {
	Table  *Table
	Column int

	first, size int // of the rows in values
	values      [GroupRows]index.ID
}

// From returns the values from a row to the end of its group. They are valid until the next call.
func (r *ColumnReader) From(row int) []index.ID {
	if t := r.Table; row < r.first || row >= r.first+r.size {
		r.first = row - row%GroupRows
		r.size = min(GroupRows, t.rows-r.first)
		decodeColumn(r.values[:r.size], t.columnBytes(t.groupBytes(row/GroupRows), r.Column))
	}
	return r.values[row-r.first : r.size]
}
