package table

import (
	"sync"

	"github.com/lodestone/lodestone/internal/base/index"
)

// A Union walks several tables as one, in runs: stretches of one table's rows
// that no row of another falls between.
type Union struct {
	// Unwanted, if set, has for each table nil or a function that says how many rows,
	// by their last column, can be passed over. No run then starts with such a row.
	Unwanted []func(last []index.ID) int
	// Apart has it yield all of one table's rows in the range, and then another's. That is faster where they alternate.
	Apart bool

	cursors []*Cursor
	live    []head    // the cursors that are within the range, least key first
	end     index.Key // the first key past the range
	taken   int       // the length of the run that Next returned last
}

type head struct {
	key   index.Key
	table int
}

// NewUnion returns a union that must first Seek.
func NewUnion(tables []*Table) *Union {
	u := &Union{cursors: make([]*Cursor, len(tables)), live: make([]head, 0, len(tables))}
	for i, t := range tables {
		c := spareCursors.Get().(*Cursor)
		c.table, c.group, c.size, c.at, c.tally = t, -1, 0, 0, 0
		if t.columns < maxColumns {
			clear(c.columns[t.columns:])
		}
		u.cursors[i] = c
	}
	return u
}

var spareCursors = sync.Pool{New: func() any { return new(Cursor) }}

// Release lets later unions use this one's memory. It is worth calling after a short walk.
func (u *Union) Release() {
	for _, c := range u.cursors {
		c.table, c.encoded = nil, nil
		spareCursors.Put(c)
	}
	u.cursors, u.live, u.taken = nil, nil, 0
}

// Cursor returns the cursor of one table. After it has been moved or changed, the union must Seek.
func (u *Union) Cursor(table int) *Cursor { return u.cursors[table] }

// Seek makes the union yield the rows of a range.
func (u *Union) Seek(within index.Range) {
	u.live, u.end, u.taken = u.live[:0], index.After(within.Last), 0
	for i, c := range u.cursors {
		c.Seek(within.First)
		if !u.skipUnwanted(i, c) {
			continue
		}
		u.live = append(u.live, head{c.Key(), i})
		for at := len(u.live) - 1; at > 0 && Less(&u.live[at].key, &u.live[at-1].key); at-- {
			u.live[at], u.live[at-1] = u.live[at-1], u.live[at]
		}
	}
}

// Next returns the next run: the first n rows, at most limit, at the cursor of
// one table. They are valid until the next call. At the end n is 0.
func (u *Union) Next(limit int) (table int, c *Cursor, n int) {
	u.advance()
	if len(u.live) == 0 {
		return 0, nil, 0
	}
	table, bound := u.live[0].table, &u.end
	if len(u.live) > 1 && !u.Apart {
		bound = &u.live[1].key
	}
	c = u.cursors[table]
	u.taken = min(max(c.RowsBefore(bound), 1), limit)
	return table, c, u.taken
}

// skipUnwanted moves a cursor on to a wanted row, and reports whether that is within the range.
func (u *Union) skipUnwanted(table int, c *Cursor) bool {
	for c.Valid() && c.before(c.at, &u.end) {
		if u.Apart || u.Unwanted == nil || u.Unwanted[table] == nil {
			return true
		}
		rows := c.Column(maxColumns - 1)[:c.RowsBefore(&u.end)]
		n := u.Unwanted[table](rows)
		c.Skip(n)
		if n < len(rows) {
			return true
		}
	}
	return false
}

// advance moves past the last run and puts its cursor back in order.
func (u *Union) advance() {
	if u.taken == 0 {
		return
	}
	moved := u.live[0]
	c := u.cursors[moved.table]
	c.Skip(u.taken)
	u.taken = 0
	if !u.skipUnwanted(moved.table, c) {
		u.live = u.live[:copy(u.live, u.live[1:])]
		return
	}
	if u.Apart {
		return
	}
	moved.key = c.Key()
	at := 0
	for ; at+1 < len(u.live) && Less(&u.live[at+1].key, &moved.key); at++ {
		u.live[at] = u.live[at+1]
	}
	u.live[at] = moved
}
