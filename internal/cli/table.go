package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/lodestone/lodestone/internal/cli/progress"
)

// A table lines up rows of text, once it is flushed.
type table struct{ *tabwriter.Writer }

func newTable(w io.Writer, headings ...string) table {
	t := table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)}
	if len(headings) > 0 {
		t.row(headings...)
	}
	return t
}

func (t table) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = progress.Printable(cell)
	}
	fmt.Fprintln(t, strings.Join(cells, "\t"))
}
