package changes

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/lodestone/lodestone/internal/base/sheet"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/rdf"
)

// WriteJSON writes an api.SubjectChange on each line.
func (c Comparison) WriteJSON(ctx context.Context, w io.Writer) error {
	lines := api.NewEncoder(w)
	return c.each(ctx, false, func(found []api.SubjectChange, _ *namer) error {
		for _, change := range found {
			if err := lines.Encode(change); err != nil {
				return err
			}
		}
		return nil
	})
}

// WriteCSV writes a row for each predicate of each subject. A cell with several values has one on each line.
func (c Comparison) WriteCSV(ctx context.Context, w io.Writer) error {
	if err := sheet.WriteRow(w, "document", "subject", "label", "classes", "change", "predicate", "old", "new"); err != nil {
		return err
	}
	return c.each(ctx, false, func(found []api.SubjectChange, _ *namer) error {
		for _, s := range found {
			for _, p := range s.Properties {
				err := sheet.WriteRow(w, s.Document, s.Subject, s.Label, strings.Join(s.Classes, "\n"), s.Change,
					p.Predicate, strings.Join(p.Removed, "\n"), strings.Join(p.Added, "\n"))
				if err != nil {
					return err
				}
			}
		}
		return nil
	})
}

var prefixedName = regexp.MustCompile(`\b(\w+):[\w-]`)

// WriteText writes the changes for people, and then counts them by class.
func (c Comparison) WriteText(ctx context.Context, w io.Writer) error {
	counts := make(map[string]map[string]int)
	err := c.each(ctx, true, func(found []api.SubjectChange, names *namer) error {
		var body bytes.Buffer
		for _, s := range found {
			writeSubject(&body, s)
			if len(s.Classes) == 0 {
				s.Classes = []string{"(no class)"}
			}
			for _, class := range s.Classes {
				if counts[class] == nil {
					counts[class] = make(map[string]int)
				}
				counts[class][s.Change]++
			}
		}
		_, err := fmt.Fprintf(w, "# %s\n%s%s\n", visible(found[0].Document), names.declarations(body.Bytes()), body.Bytes())
		return err
	})
	if err != nil || len(counts) == 0 {
		return err
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "CLASS\tCREATED\tCHANGED\tREMOVED")
	for _, class := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\n", class, counts[class][Created], counts[class][Changed], counts[class][Removed])
	}
	return table.Flush()
}

// declarations returns the PREFIX lines of the prefixes that a text uses, other than those that everyone knows.
func (n *namer) declarations(text []byte) string {
	used := make(map[string]bool)
	for _, match := range prefixedName.FindAllSubmatch(text, -1) {
		used[string(match[1])] = true
	}
	var lines []string
	for namespace, prefix := range n.prefixes {
		if used[prefix] {
			lines = append(lines, n.prefixes.Declaration(namespace+"x"))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

func writeSubject(w *bytes.Buffer, s api.SubjectChange) {
	const lineWidth = 100
	fmt.Fprintf(w, "\n%s %s", s.Change, s.Subject)
	if s.Label != "" {
		w.WriteString(" " + visible(rdf.String(s.Label).String()))
	}
	if len(s.Classes) > 0 && !strings.HasPrefix(s.Subject, "[ a ") {
		w.WriteString(" (" + strings.Join(s.Classes, ", ") + ")")
	}
	w.WriteByte('\n')
	for _, p := range s.Properties {
		if len(p.Removed) == 1 && len(p.Added) == 1 {
			if line := fmt.Sprintf("  ~ %s %s -> %s\n", p.Predicate, p.Removed[0], p.Added[0]); len(line) <= lineWidth {
				w.WriteString(line)
				continue
			}
		}
		for _, value := range p.Removed {
			fmt.Fprintf(w, "  - %s %s\n", p.Predicate, value)
		}
		for _, value := range p.Added {
			fmt.Fprintf(w, "  + %s %s\n", p.Predicate, value)
		}
	}
}
