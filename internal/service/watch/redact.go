package watch

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/watchdb"
	"github.com/lodestone/lodestone/rdf"
)

// Redact takes out of every kept event the changes that some documents caused.
// It returns the names of the watches that have events.
func Redact(ctx context.Context, c *catalog.Catalog, picked func(document string) bool) (names []string, err error) {
	watches, err := c.Watches.Watches(ctx)
	if err != nil {
		return nil, err
	}
	for _, w := range watches {
		for after := int64(0); ; {
			events, err := c.Watches.WatchEvents(ctx, w.ID, after, 64)
			if err != nil {
				return nil, err
			}
			if len(events) == 0 {
				break
			}
			if after == 0 {
				names = append(names, w.Name)
			}
			for _, e := range events {
				if err := redact(ctx, c, w.ID, e, picked); err != nil {
					return nil, err
				}
				after = e.ID
			}
		}
	}
	return names, nil
}

func redact(ctx context.Context, c *catalog.Catalog, watch watchdb.WatchID, kept watchdb.WatchEvent, picked func(string) bool) (err error) {
	var event Event
	if err := json.Unmarshal(kept.Body, &event); err != nil {
		return err
	}
	had := len(event.Changes)
	event.Changes = slices.DeleteFunc(event.Changes, func(change Change) bool {
		for _, value := range change.Row { // a row of the lineage graph has no causes, but may name the document
			if len(change.Captures) == 0 && value.Kind() == rdf.KindIRI && picked(string(value.Value())) {
				return true
			}
		}
		return slices.ContainsFunc(change.Captures, func(cause Cause) bool { return picked(cause.Document) })
	})
	if len(event.Changes) == had {
		return nil
	}
	if kept.Body, err = json.Marshal(event); err != nil {
		return err
	}
	return c.Update(ctx, func(tx *catalog.Tx) error { return tx.Watches.RewriteWatchEvent(watch, kept) })
}
