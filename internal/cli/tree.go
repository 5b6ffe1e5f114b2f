package cli

import (
	"bufio"
	"fmt"
	"io"

	"github.com/lodestone/lodestone/internal/cli/progress"
)

// A tree is a line of text with others beneath it.
type tree struct {
	text     string
	branches []*tree
}

func (t *tree) add(format string, args ...any) *tree {
	branch := &tree{text: fmt.Sprintf(format, args...)}
	t.branches = append(t.branches, branch)
	return branch
}

// print writes the tree, with control characters escaped.
func (t *tree) print(w io.Writer) error {
	out := bufio.NewWriter(w)
	t.draw(out, "", "")
	return out.Flush()
}

func (t *tree) draw(w *bufio.Writer, joint, indent string) {
	fmt.Fprintln(w, joint+progress.Printable(t.text))
	for i, branch := range t.branches {
		if i < len(t.branches)-1 {
			branch.draw(w, indent+"├─ ", indent+"│  ")
		} else {
			branch.draw(w, indent+"└─ ", indent+"   ")
		}
	}
}
