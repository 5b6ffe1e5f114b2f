package table

import "github.com/lodestone/lodestone/internal/base/index"

// A Cursor points at a row of a table, or past the last. It decodes one group
// at a time, and the fourth column only when asked.
type Cursor struct {
	table   *Table
	group   int // -1 before the first Seek
	size    int // of the group
	at      int // the row within the group
	encoded []byte
	hasLast bool // the fourth column is decoded
	// A cursor that stepped into this group knows the last key of the one before,
	// and need not go back there for the keys that fall between the two.
	knowsPrevious bool
	previousKey   index.Key
	columns       [maxColumns][GroupRows]index.ID
	// tally, unless 0, has the cursor show one row for each stretch of a group's rows that agree in so many
	// columns, with zeros in the others. starts has where each stretch starts, and where the last ends.
	tally  int
	starts [GroupRows + 1]uint8
}

func (c *Cursor) load(group int) {
	t := c.table
	c.encoded = t.groupBytes(group)
	c.group, c.size, c.at, c.hasLast = group, min(GroupRows, t.rows-group*GroupRows), 0, t.columns < maxColumns
	c.knowsPrevious = false
	if c.tally > 0 {
		c.decodeStretches()
		return
	}
	for column := range min(t.columns, 3) {
		c.decode(column)
	}
}

func (c *Cursor) decode(column int) {
	decodeColumn(c.columns[column][:c.size], c.table.columnBytes(c.encoded, column))
}

// before reports whether row i of the group sorts before key.
func (c *Cursor) before(i int, key *index.Key) bool {
	i &= GroupRows - 1
	if v := c.columns[0][i]; v != key[0] {
		return v < key[0]
	}
	if v := c.columns[1][i]; v != key[1] {
		return v < key[1]
	}
	return c.columns[2][i] < key[2]
}

// Seek moves to the first row whose key is not less than key.
func (c *Cursor) Seek(key index.Key) {
	t := c.table
	switch {
	case t.rows == 0:
		return
	case c.group < 0:
		c.load(t.lastGroupBefore(&key, 0, t.groups))
	case !c.before(0, &key):
		if !c.isFirstFor(&key) {
			c.load(t.lastGroupBefore(&key, 0, c.group))
		}
		c.at = 0
	case c.before(c.size-1, &key):
		low, step := c.group, 1
		for low+step < t.groups && t.startsBefore(low+step, &key) {
			low, step = low+step, step*2
		}
		if group := t.lastGroupBefore(&key, low, min(low+step, t.groups)); group != c.group {
			c.load(group)
		}
	case c.at > 0 && !c.before(c.at-1, &key):
		c.at = 0
	}
	c.Skip(c.RowsBefore(&key))
}

// isFirstFor reports whether no row of an earlier group can be at or after key.
func (c *Cursor) isFirstFor(key *index.Key) bool {
	return c.group == 0 || c.knowsPrevious && Less(&c.previousKey, key)
}

// RowsBefore returns how many rows of the group, from the current one on, sort before key.
func (c *Cursor) RowsBefore(key *index.Key) int {
	if c.at == c.size || !c.before(c.at, key) {
		return 0
	}
	if c.before(c.size-1, key) {
		return c.size - c.at
	}
	low, step := c.at, 1
	for low+step < c.size && c.before(low+step, key) {
		low, step = low+step, step*2
	}
	for high := min(low+step, c.size); high-low > 1; {
		if middle := (low + high) / 2; c.before(middle, key) {
			low = middle
		} else {
			high = middle
		}
	}
	return low + 1 - c.at
}

// Skip moves n rows on, at most to the end of the group, and from there into the next.
func (c *Cursor) Skip(n int) {
	c.at += n
	if c.at == c.size && c.group+1 < c.table.groups {
		last := c.keyAt(c.size - 1)
		c.load(c.group + 1)
		c.knowsPrevious, c.previousKey = true, last
	}
}

// Valid reports whether the cursor is at a row.
func (c *Cursor) Valid() bool { return c.at < c.size }

// Position returns the number of rows before the current one.
func (c *Cursor) Position() int { return max(c.group, 0)*GroupRows + c.at }

// Key returns the current row's key.
func (c *Cursor) Key() index.Key { return c.keyAt(c.at) }

func (c *Cursor) keyAt(i int) index.Key {
	i &= GroupRows - 1
	return index.Key{c.columns[0][i], c.columns[1][i], c.columns[2][i]}
}

// Column returns a column of the group, from the current row on.
// It is valid until the cursor moves.
func (c *Cursor) Column(column int) []index.ID {
	if column == maxColumns-1 && !c.hasLast {
		c.decode(column)
		c.hasLast = true
	}
	return c.columns[column][c.at:c.size]
}
