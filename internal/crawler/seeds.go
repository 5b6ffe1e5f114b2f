package crawler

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

// ReadSeeds unpacks and decodes a list of seeds, and calls found for each URL and bad for each other line.
func ReadSeeds(ctx context.Context, r io.Reader, found func(url string) error, bad func(BadSeed)) error {
	return filters.Unpack(ctx, filters.Input{Body: r}, filters.Options{}, func(f filters.File) error {
		if f.Kind == filters.KindBinary || f.Kind == filters.KindHTML || f.Root != "" && f.Member != "" {
			return errors.New("it is not a list of URLs in text; save a spreadsheet as CSV")
		}
		return seeds.Read(f.Body, found, func(fault seeds.Fault) { bad(BadSeed{fault.Line, withoutPassword(fault.Text), fault.Reason}) })
	})
}
