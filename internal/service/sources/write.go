package sources

import (
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"time"
)

// WriteCSV writes a report as one table: a row for each figure, for the removals that are held, and for each problem.
// No cell can run as a spreadsheet's formula.
func (r *Report) WriteCSV(w io.Writer) error {
	rows := [][]string{{"source", "kind", "item", "value", "detail", "via"}, {r.Name, "summary", "health", string(r.Health), r.Reason, ""}}
	for _, figure := range r.Summary() {
		rows = append(rows, []string{r.Name, "summary", figure[0], figure[1], "", ""})
	}
	for _, cause := range slices.Sorted(maps.Keys(r.Causes)) {
		rows = append(rows, []string{r.Name, "cause", cause, fmt.Sprint(r.Causes[cause]), "", ""})
	}
	if r.Held != nil {
		for _, document := range r.Held.Examples {
			rows = append(rows, []string{r.Name, "held", document, "", "", ""})
		}
	}
	for _, gap := range r.Gaps {
		rows = append(rows, []string{r.Name, "listing", gap.URL, "removes nothing", gap.Reason, ""})
	}
	for _, p := range r.Problems {
		rows = append(rows, []string{r.Name, "problem", p.URL, p.Cause, p.Detail, p.Via})
	}
	for _, c := range r.Constraints {
		first := c.Examples[0]
		rows = append(rows, []string{r.Name, "constraint", first.Message, fmt.Sprint(c.Findings), first.Severity + ", as at " + first.Focus, first.Document})
	}
	if r.MoreProblems > 0 {
		rows = append(rows, []string{r.Name, "summary", "more problems", fmt.Sprint(r.MoreProblems), "", ""})
	}
	for _, row := range rows {
		for i, cell := range row {
			row[i] = formulaStart.ReplaceAllString(cell, "$1'$2")
		}
	}
	out := csv.NewWriter(w)
	out.UseCRLF = true
	return out.WriteAll(rows)
}

// formulaStart matches where a spreadsheet may take text for a formula. Some split cells at a semicolon or a tab.
var formulaStart = regexp.MustCompile(`(^|[;\t\r\n])(\s*[=+\-@])`)

// Summary returns the names and values of a source's figures and times, in the order in which a report has them.
func (s *Status) Summary() [][2]string {
	when := func(t time.Time) string {
		if t.IsZero() {
			return "never"
		}
		return t.UTC().Format(time.RFC3339)
	}
	return [][2]string{
		{"documents", fmt.Sprint(s.Documents)}, {"listed", fmt.Sprint(s.Listed)}, {"fetched", fmt.Sprint(s.Fetched)}, {"with data", fmt.Sprint(s.WithData)},
		{"changed", fmt.Sprint(s.Changed)}, {"removed", fmt.Sprint(s.Removed)}, {"failed", fmt.Sprint(s.Failed)}, {"rejected statements", fmt.Sprint(s.Rejected)},
		{"last checked", when(s.LastChecked)}, {"last changed", when(s.LastChanged)},
	}
}
