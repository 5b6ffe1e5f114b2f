package removal

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/archive/catalog/sourcedb"
)

// maxGaps is how many listings that were not read whole are named.
const maxGaps = 20

// A drop is a listing's entries of one kind that the round did not see, apart from the one with the hash except.
type drop struct {
	listing, except int64
	kind            frontierdb.EntryKind
}

// A judge decides which of the entries that a round did not see are really gone.
type judge struct {
	*Round
	drops []drop
	// The following are by the id of a listing's first page.
	cutShort map[rowid.URL]frontierdb.Visit // a later page that was not read whole
	partial  map[rowid.URL]bool             // it was asked only for what has changed
	awaited  map[rowid.URL]bool             // it is an index, and one of its sitemaps has never been read
	firsts   map[rowid.URL]rowid.URL        // by the id of a later page
}

// judgeListings drops the entries that listings no longer have. It returns the
// listings that may have dropped ones, by hash, with their ids in the job.
func (r *Round) judgeListings(ctx context.Context) (map[int64]rowid.URL, error) {
	j := &judge{Round: r}
	listings := map[int64]rowid.URL{0: 0}
	for after, more := rowid.URL(0), true; more; {
		stale, err := r.catalog.Frontier.StaleListings(ctx, r.pass, after, batch)
		if err == nil && len(stale) > 0 && j.firsts == nil {
			err = j.surveyParts(ctx)
		}
		for i := 0; err == nil && i < len(stale); i++ {
			after = stale[i].ID
			listings[rowid.Hash(stale[i].URL)] = after
			err = j.judge(ctx, stale[i])
		}
		if err != nil {
			return nil, err
		}
		more = len(stale) == batch
	}
	seeds, err := r.catalog.Frontier.EntryGroups(ctx, r.pass, 0, 0)
	if slices.Contains(seeds, frontierdb.EntryGroup{Kind: frontierdb.SeedEntry}) {
		j.drops = append(j.drops, drop{kind: frontierdb.SeedEntry})
	}
	if err != nil || len(j.drops) == 0 {
		return listings, err
	}
	return listings, r.update(ctx, func(tx *catalog.Tx) (err error) {
		for _, d := range j.drops {
			err = cmp.Or(err, tx.Frontier.DropEntries(r.pass, d.listing, d.kind, d.except))
		}
		return err
	})
}

// isSittingOut reports whether a URL's outcome is from an earlier round, because nothing has led to it in this one.
func (j *judge) isSittingOut(v frontierdb.Visit) bool {
	return v.Flags&frontierdb.Unlisted != 0 || v.Flags&frontierdb.Chained != 0 && v.Listed < j.Job.Round
}

func wasRead(v frontierdb.Visit) bool {
	return v.Outcome.HasData() || v.Outcome == outcome.Sitemap || v.Outcome == outcome.Held
}

// fault says why a visit missed something, or returns "".
func fault(v frontierdb.Visit) string {
	switch {
	case !wasRead(v):
		return v.Reason
	case v.Rejected > 0:
		return fmt.Sprintf("statements were rejected: %d", v.Rejected)
	}
	return ""
}

// surveyParts looks at the later pages of listings, and at the sitemaps in indexes.
func (j *judge) surveyParts(ctx context.Context) error {
	j.cutShort, j.partial, j.awaited, j.firsts = map[rowid.URL]frontierdb.Visit{}, map[rowid.URL]bool{}, map[rowid.URL]bool{}, map[rowid.URL]rowid.URL{}
	for v, err := range j.catalog.Frontier.Log(ctx, j.Job.ID, frontierdb.Filter{Flags: frontierdb.Chained | frontierdb.Partial}) {
		if err == nil && !j.isSittingOut(v) && v.Flags&frontierdb.Record == 0 {
			err = j.surveyPart(ctx, v)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (j *judge) surveyPart(ctx context.Context, v frontierdb.Visit) error {
	end, err := LastHop(ctx, j.catalog, v)
	if err != nil {
		return err
	}
	first := v.ID
	if v.Flags.IsLaterPage() {
		first = cmp.Or(j.firsts[v.ViaID], v.ViaID) // the log has each page after the one before it
		j.firsts[v.ID] = first
	}
	if v.Flags&frontierdb.Partial != 0 {
		j.partial[first] = true
	}
	switch {
	case fault(end) == "":
	case v.Flags.IsLaterPage():
		j.cutShort[first] = end
	case v.Flags&frontierdb.Refused == 0:
		known, err := j.wasListing(ctx, rowid.Hash(v.URL))
		j.awaited[v.ViaID] = j.awaited[v.ViaID] || !known
		return err
	}
	return nil
}

// wasListing reports whether a URL, or one that it has redirected to, has listed anything.
func (r *Round) wasListing(ctx context.Context, hash int64) (bool, error) {
	seen := map[int64]bool{hash: true}
	for todo := []int64{hash}; len(todo) > 0; todo = todo[1:] {
		groups, err := r.catalog.Frontier.EntryGroups(ctx, r.pass, todo[0], 0)
		if err != nil || slices.ContainsFunc(groups, func(g frontierdb.EntryGroup) bool { return g.Kind.Lists() }) {
			return err == nil, err
		}
		entries, err := r.catalog.Frontier.EntriesOf(ctx, r.pass.Owner, todo[0])
		if err != nil {
			return false, err
		}
		for _, e := range entries {
			if e.Kind == frontierdb.RedirectEntry && !seen[e.Hash] {
				seen[e.Hash], todo = true, append(todo, e.Hash)
			}
		}
	}
	return false, nil
}

// judge decides about the unseen entries of one URL. What it names now is named by the URL at which its redirects end.
func (j *judge) judge(ctx context.Context, v frontierdb.Visit) error {
	if j.isSittingOut(v) || v.Flags&frontierdb.Refused != 0 {
		return nil
	}
	hash, target := rowid.Hash(v.URL), int64(0)
	if v.Target != "" {
		target = rowid.Hash(v.Target) // it stands even if the URL sat this round out
	}
	end, err := LastHop(ctx, j.catalog, v)
	if err != nil {
		return err
	}
	if v.Target != "" && end.Outcome.HasData() {
		j.arrivals[end.URL] = end.Quads
	}
	groups, err := j.catalog.Frontier.EntryGroups(ctx, j.pass, hash, target)
	unseen := slices.DeleteFunc(groups, func(g frontierdb.EntryGroup) bool { return g.Seen || g.Kind == frontierdb.LinkEntry })
	if err != nil || len(unseen) == 0 {
		return err
	}
	now, err := j.catalog.Frontier.EntryGroups(ctx, j.pass, rowid.Hash(end.URL), 0)
	if err != nil {
		return err
	}
	now = slices.DeleteFunc(now, func(g frontierdb.EntryGroup) bool { return !g.Seen })
	var gap string
	for _, g := range unseen {
		gone, why, err := j.isGone(ctx, v, end, g.Kind, now)
		if err != nil {
			return err
		}
		if gone {
			j.drops = append(j.drops, drop{hash, target, g.Kind})
		} else if j.Prune || j.pass.Owner.IsSource() || g.Kind.Lists() && g.Kind.AlwaysPruned() {
			gap = cmp.Or(gap, why)
		}
	}
	j.noteGap(v, gap)
	return nil
}

// isGone reports whether a URL's unseen entries of one kind are gone, given the entries that it has now.
// If they stay because a listing has failed, gap says how.
func (j *judge) isGone(ctx context.Context, v, end frontierdb.Visit, kind frontierdb.EntryKind, now []frontierdb.EntryGroup) (gone bool, gap string, err error) {
	switch kind {
	case frontierdb.AlternateEntry:
		return wasRead(end) || len(now) > 0, "", nil
	case frontierdb.RedirectEntry:
		lists, err := j.wasListing(ctx, rowid.Hash(v.URL))
		if err != nil || !lists {
			return wasRead(end) || j.Prune && v.Outcome == outcome.Gone && v.Flags&frontierdb.Chained == 0, "", err
		}
	}
	if why := fault(end); why != "" {
		return false, "it was not read whole: " + why, nil
	}
	if page, broken := j.cutShort[end.ID]; broken {
		return false, fmt.Sprintf("its page %s was not read whole: %s", page.URL, fault(page)), nil
	}
	namesMembers := slices.ContainsFunc(now, func(g frontierdb.EntryGroup) bool { return g.Kind.IsMember() })
	isCatalogue := end.Outcome != outcome.Sitemap && end.Flags&frontierdb.IsListing != 0
	switch {
	case j.partial[end.ID]:
		return !kind.IsMember(), "", nil
	case kind == frontierdb.SitemapEntry && j.awaited[end.ID]:
		return false, "a sitemap that is new in it could not be read", nil
	case end.Flags.IsLaterPage(): // what it lists is now put down to the first page
	case kind == frontierdb.ListedEntry && isCatalogue && end.Depth >= j.pass.Depth:
		return j.pass.Owner.IsSource(), "", nil // its members lie beyond the depth, which only an edit of a source can change
	case namesMembers, (isCatalogue || end.Flags&frontierdb.IsEndpoint != 0) && !kind.IsMember():
	default:
		return false, "it lists nothing now", nil
	}
	return true, "", nil
}

func (j *judge) noteGap(v frontierdb.Visit, reason string) {
	if reason == "" {
		return
	}
	f := &j.findings
	f.GapCount++
	if v.Flags&frontierdb.Seed != 0 {
		f.SeedGaps++
	}
	if len(f.Gaps) < maxGaps {
		f.Gaps = append(f.Gaps, sourcedb.Gap{URL: v.URL, Reason: reason})
	}
}
