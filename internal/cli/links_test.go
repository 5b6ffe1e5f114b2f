package cli_test

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	codeBlock   = regexp.MustCompile("(?ms)^```.*?^```")
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)
	link        = regexp.MustCompile(`\]\(([^):\s]+)\)`) // one with a colon is not relative
)

// anchorsOf returns the anchors that GitHub gives to a page's headings.
func anchorsOf(page string) (anchors []string) {
	for _, match := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return anchors
}

func TestManualLinks(t *testing.T) {
	t.Parallel()
	pages := manualPages(t)
	indexed := map[string]bool{"README.md": true, "docs/README.md": true}
	for page, text := range pages {
		for _, match := range link.FindAllStringSubmatch(codeBlock.ReplaceAllString(text, ""), -1) {
			file, anchor, hasAnchor := strings.Cut(match[1], "#")
			target := page
			if file != "" {
				target = path.Join(path.Dir(page), file)
			}
			if _, err := fs.Stat(project, target); err != nil {
				t.Errorf("%s links to %s: %v", page, match[1], err)
			} else if hasAnchor && !slices.Contains(anchorsOf(pages[target]), anchor) {
				t.Errorf("%s links to %s, but %s has no such heading", page, match[1], target)
			}
			if page == "docs/README.md" || page == "docs/formats/archive.md" {
				indexed[target] = true
			}
		}
	}
	for page := range pages {
		if !indexed[page] {
			t.Errorf("%s is missing from the index, docs/README.md", page)
		}
	}
}
