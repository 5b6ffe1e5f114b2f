package removal

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/archive/catalog/sourcedb"
)

// unlisted is what follows from the entries that have been dropped.
type unlisted struct {
	// entries are to be deleted: the dropped ones, and those of the listings that go with them.
	entries []frontierdb.Entry
	// names are what the owner no longer has any reason to keep, each with one of the entries that it had.
	names []frontierdb.Entry
	// listings has the job's URLs that have dropped entries, by hash.
	listings map[int64]rowid.URL
}

// A suspect is something that a dropped entry leads to.
type suspect struct {
	frontierdb.Entry
	entries []frontierdb.Entry // those that it has itself
	kept    bool
}

// findUnlisted finds what only dropped entries lead to. Its work and memory grow with that, and not with the listings.
func (r *Round) findUnlisted(ctx context.Context) error {
	dropped, err := r.droppedEntries(ctx)
	if err != nil {
		return err
	}
	dropped = slices.DeleteFunc(dropped, r.staysUnpruned)
	suspects := map[int64]*suspect{}
	for todo := slices.Clone(dropped); len(todo) > 0; todo = todo[1:] {
		if e := todo[0]; suspects[e.Hash] == nil && !r.staysUnpruned(e) {
			entries, err := r.catalog.Frontier.EntriesOf(ctx, e.Owner, e.Hash)
			if err != nil {
				return err
			}
			suspects[e.Hash], todo = &suspect{Entry: e, entries: entries}, append(todo, entries...)
		}
	}
	for _, s := range suspects {
		wanted, err := r.isStillWanted(ctx, s, suspects)
		if err != nil {
			return err
		}
		if wanted {
			keep(s, suspects)
		}
	}
	r.unlisted.entries = dropped
	for _, s := range suspects {
		if !s.kept {
			r.unlisted.names, r.unlisted.entries = append(r.unlisted.names, s.Entry), append(r.unlisted.entries, s.entries...)
		}
	}
	slices.SortFunc(r.unlisted.names, func(a, b frontierdb.Entry) int { return strings.Compare(a.Name, b.Name) })
	return nil
}

// staysUnpruned reports whether an entry, once dropped, waits for a job that prunes.
func (r *Round) staysUnpruned(e frontierdb.Entry) bool {
	return !r.Prune && !e.Kind.AlwaysPruned() && r.run.Verdict != sourcedb.Retiring
}

// droppedEntries returns all that a source has dropped, or what the listings of a plain job have.
func (r *Round) droppedEntries(ctx context.Context) (dropped []frontierdb.Entry, err error) {
	if r.run.Verdict == sourcedb.Retiring {
		err = r.update(ctx, func(tx *catalog.Tx) error { return tx.Sources.DropAllEntries(r.run.Source) })
	} else {
		r.unlisted.listings, err = r.judgeListings(ctx)
	}
	if err != nil {
		return nil, err
	}
	if r.pass.Owner.IsSource() {
		return r.catalog.Frontier.DroppedEntries(ctx, r.pass.Owner)
	}
	for listing := range r.unlisted.listings {
		some, err := r.catalog.Frontier.DroppedEntriesOf(ctx, r.pass.Owner, listing)
		if err != nil {
			return nil, err
		}
		dropped = append(dropped, some...)
	}
	return dropped, nil
}

// isStillWanted reports whether something other than a suspect leads to one: a listing, a seed, or a link in this job.
func (r *Round) isStillWanted(ctx context.Context, s *suspect, suspects map[int64]*suspect) (bool, error) {
	entries, err := r.catalog.Frontier.EntriesNaming(ctx, s.Hash)
	if err != nil || slices.ContainsFunc(entries, func(e frontierdb.Entry) bool {
		return e.Owner == s.Owner && e.State == frontierdb.Named && suspects[e.Listing] == nil
	}) {
		return true, err
	}
	v, err := r.catalog.Frontier.Visit(ctx, r.Job.ID, s.Name)
	if errors.Is(err, catalog.ErrNotFound) {
		return false, nil
	}
	isDirect := v.Link != frontierdb.ByRedirect.String() && (v.Listed == 0 || v.Flags&frontierdb.Seed != 0)
	return isDirect && v.Flags&(frontierdb.Refused|frontierdb.Unlisted) == 0, err
}

// keep clears a suspect, and all that it names.
func keep(s *suspect, suspects map[int64]*suspect) {
	for todo := []*suspect{s}; len(todo) > 0; todo = todo[1:] {
		if next := todo[0]; next != nil && !next.kept {
			next.kept = true
			for _, e := range next.entries {
				if e.State == frontierdb.Named {
					todo = append(todo, suspects[e.Hash])
				}
			}
		}
	}
}

// isWantedElsewhere reports whether another source, or another job, keeps a document in the present.
func (r *Round) isWantedElsewhere(ctx context.Context, name frontierdb.Entry) (bool, error) {
	entries, err := r.catalog.Frontier.EntriesNaming(ctx, name.Hash)
	if err != nil {
		return false, err
	}
	for _, e := range entries {
		// What a plain job once read in the same listing is out of date. A source waits for its own next run.
		isSameListing := slices.ContainsFunc(entries, func(own frontierdb.Entry) bool { return own.Owner == name.Owner && own.Listing == e.Listing })
		switch {
		case e.Owner == name.Owner:
		case e.Owner.IsSource() && e.State != frontierdb.Leaving, e.State == frontierdb.Named && !isSameListing:
			return true, nil
		}
	}
	if name.Kind == frontierdb.RedirectEntry && !r.Prune {
		return r.catalog.Frontier.WasPlainSeed(ctx, name.Name)
	}
	return false, nil
}
