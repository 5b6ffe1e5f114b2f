// Package sheet writes CSV that a spreadsheet opens as text, and never runs.
package sheet

import (
	"io"
	"strings"
)

// WriteRow writes a line of CSV. A cell that could be taken for a formula gets an apostrophe before it.
// Every cell is quoted, since some spreadsheets also split at a semicolon or a tab.
func WriteRow(w io.Writer, cells ...string) error {
	quoted := make([]string, len(cells))
	for i, cell := range cells {
		if start := strings.TrimLeft(cell, " \t\r\n"); strings.IndexAny(start, "=+-@") == 0 || strings.IndexAny(cell, "\t\r") == 0 {
			cell = "'" + cell
		}
		quoted[i] = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
	}
	_, err := io.WriteString(w, strings.Join(quoted, ",")+"\r\n")
	return err
}
