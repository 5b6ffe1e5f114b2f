package upkeep

import (
	"context"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/base/weburl"
)

// A harvested record is kept twice: as its own document, and inside the service's replies,
// which are other documents. These notes say so when a forgetting takes only one of the two.

// noteRepliesLeft names the hosts whose replies still hold the records among some captures.
func (f *forgetter) noteRepliesLeft(ctx context.Context, captures []capturedb.Capture) error {
	seen := map[int64]bool{0: true}
	for _, c := range captures {
		if seen[c.Reply()] {
			continue
		}
		seen[c.Reply()] = true
		reply, err := f.Catalog.Captures.Capture(ctx, c.Reply())
		if catalog.IgnoreNotFound(err) != nil {
			return err
		}
		if err == nil && !f.result.Selection.Has(reply.Document) {
			f.note("The text of a harvested record stays in the captured replies of %[1]s. 'forget --host %[1]s' erases those, with that host's other documents.",
				weburl.Host(reply.Document))
		}
	}
	return nil
}

// noteRecordsLeft counts the records that came in some captures, and are not forgotten with them.
func (f *forgetter) noteRecordsLeft(ctx context.Context, captures []capturedb.Capture) error {
	replies := make(map[int64]bool, len(captures))
	for _, c := range captures {
		replies[c.ID] = true
	}
	left, example := map[string]bool{}, ""
	err := f.Catalog.Captures.EachRecord(ctx, func(c capturedb.Capture) {
		if replies[c.Reply()] && !f.result.Selection.Has(c.Document) {
			left[c.Document], example = true, c.Document
		}
	})
	if len(left) > 0 {
		f.note("That leaves %s harvested from there, such as %s. Records have names of their own: forget them by those.",
			units.Count(int64(len(left)), "record"), example)
	}
	return err
}
