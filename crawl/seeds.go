package crawl

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/crawler/seeds"
)

// A BadSeed is a line of a seed list that cannot be used.
type BadSeed struct {
	Line   int    `json:"line"`
	Text   string `json:"text"`
	Reason string `json:"reason"`
}

func (b BadSeed) String() string { return fmt.Sprintf("line %d: %.120q: %s", b.Line, b.Text, b.Reason) }

// ReadSeeds reads a list of seeds, which need not fit in memory: a URL on each
// line, or a CSV or TSV table, packed or not, in any common charset. It calls
// found for each URL, and bad for each line that it cannot use.
func ReadSeeds(ctx context.Context, r io.Reader, found func(url string) error, bad func(BadSeed)) error {
	return filters.Unpack(ctx, filters.Input{Body: r}, filters.Options{}, func(f filters.File) error {
		if f.Kind == filters.KindBinary || f.Kind == filters.KindHTML || f.Root != "" && f.Member != "" {
			return errors.New("it is not a list of URLs in text; save a spreadsheet as CSV")
		}
		return seeds.Read(f.Body, found, func(fault seeds.Fault) { bad(BadSeed{fault.Line, withoutPassword(fault.Text), fault.Reason}) })
	})
}
