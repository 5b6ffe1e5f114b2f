// Package table stores sorted rows of ids as bit-packed columns, in groups small
// enough that a seek decodes little. A table takes two sections of a blockfile:
// the groups, and a directory of each group's first key and place.
package table

import (
	"encoding/binary"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/blockfile"
)

// GroupRows is the number of rows in every group but the last.
const GroupRows = 128

// Sections is the number of blockfile sections that a table takes.
const Sections = 2

const (
	maxColumns = 4
	entrySize  = 32 // a key and an offset
)

// A Row has up to four columns; those that its table lacks are zero.
// The first three are its key.
type Row [maxColumns]index.ID

// Key returns the columns that rows are sorted by.
func (r *Row) Key() index.Key { return index.Key{r[0], r[1], r[2]} }

// Less reports whether key a sorts before b.
func Less(a, b *index.Key) bool {
	if a[0] != b[0] {
		return a[0] < b[0]
	}
	if a[1] != b[1] {
		return a[1] < b[1]
	}
	return a[2] < b[2]
}

// A Writer writes a table from rows that come in the order of their keys.
type Writer struct {
	out       *blockfile.Writer
	columns   int
	group     [maxColumns][GroupRows]index.ID
	filled    int
	rows      int
	size      int
	directory []byte
	encoder   encoder
	buf       []byte
}

// Begin starts a table with so many columns. A Writer may write one after another.
func (w *Writer) Begin(out *blockfile.Writer, columns int) {
	w.out, w.columns, w.rows, w.size, w.directory = out, columns, 0, 0, w.directory[:0]
}

// Add adds a row.
func (w *Writer) Add(row *Row) {
	i := w.filled % GroupRows
	w.group[0][i], w.group[1][i], w.group[2][i], w.group[3][i] = row[0], row[1], row[2], row[3]
	w.filled++
	if w.filled == GroupRows {
		w.flush()
	}
}

// flush writes a group: where each column but the first starts, then the columns.
func (w *Writer) flush() {
	w.addEntry(w.group[0][0], w.group[1][0], w.group[2][0])
	w.buf = append(w.buf[:0], make([]byte, 2*(w.columns-1))...)
	for c := range w.columns {
		if c > 0 {
			binary.LittleEndian.PutUint16(w.buf[2*(c-1):], uint16(len(w.buf)))
		}
		w.buf = w.encoder.appendColumn(w.buf, w.group[c][:w.filled])
	}
	w.out.Append(w.buf)
	w.size += len(w.buf)
	w.rows += w.filled
	w.filled = 0
}

func (w *Writer) addEntry(a, b, c index.ID) {
	for _, word := range [...]index.ID{a, b, c, index.ID(w.size)} {
		w.directory = binary.LittleEndian.AppendUint64(w.directory, uint64(word))
	}
}

// End completes the table. The directory's last entry holds the numbers of rows and columns.
func (w *Writer) End() {
	if w.filled > 0 {
		w.flush()
	}
	w.addEntry(index.ID(w.rows), index.ID(w.columns), 0)
	w.out.EndSection()
	w.out.Append(w.directory)
	w.out.EndSection()
}

// A Table is a table that was written.
type Table struct {
	data, directory       blockfile.Section
	rows, groups, columns int
}

// Open returns the table whose first section is given.
func Open(file *blockfile.File, section int) *Table {
	t := &Table{data: file.Section(section), directory: file.Section(section + 1)}
	t.groups = t.directory.Len()/entrySize - 1
	last := t.firstKey(t.groups)
	t.rows, t.columns = int(last[0]), int(last[1])
	return t
}

// Rows returns the number of rows.
func (t *Table) Rows() int { return t.rows }

func (t *Table) firstKey(group int) index.Key {
	entry := t.directory.Bytes(group*entrySize, group*entrySize+24)
	le := binary.LittleEndian
	return index.Key{index.ID(le.Uint64(entry)), index.ID(le.Uint64(entry[8:])), index.ID(le.Uint64(entry[16:]))}
}

func (t *Table) groupBytes(group int) []byte {
	entries := t.directory.Bytes(group*entrySize+24, (group+2)*entrySize)
	return t.data.Bytes(int(binary.LittleEndian.Uint64(entries)), int(binary.LittleEndian.Uint64(entries[entrySize:])))
}

// columnBytes returns the part of a group from one column on.
func (t *Table) columnBytes(group []byte, column int) []byte {
	if column == 0 {
		return group[2*(t.columns-1):]
	}
	return group[binary.LittleEndian.Uint16(group[2*(column-1):]):]
}

// startsBefore reports whether a group's first key sorts before key.
func (t *Table) startsBefore(group int, key *index.Key) bool {
	first := t.firstKey(group)
	return Less(&first, key)
}

// lastGroupBefore returns the last group in [low, high) that starts before key,
// or low if there is none.
func (t *Table) lastGroupBefore(key *index.Key, low, high int) int {
	for high-low > 1 {
		if middle := (low + high) / 2; t.startsBefore(middle, key) {
			low = middle
		} else {
			high = middle
		}
	}
	return low
}

// AppendSamples appends keys of a range that are about so many rows apart. It reads only the directory.
func (t *Table) AppendSamples(dst []index.Key, within index.Range, rows int) []index.Key {
	step, last := max(1, rows/GroupRows), t.lastGroupBefore(&within.Last, 0, t.groups)
	for group := t.lastGroupBefore(&within.First, 0, t.groups) + step; group <= last; group += step {
		dst = append(dst, t.firstKey(group))
	}
	return dst
}
