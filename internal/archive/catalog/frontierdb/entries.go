package frontierdb

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/base/weburl"
)

// The flags that concern listings and removals.
const (
	// Withheld marks a reply that would take data from a source, and waits for the end of the run.
	Withheld Flags = 1 << 9
	// Released marks a reply that was withheld, and may now take effect.
	Released Flags = 1 << 10
	// Harvested marks a request to a service that lists its own records.
	Harvested Flags = 1 << 13
	// Record marks a document that came inside the reply to such a request.
	Record Flags = 1 << 14
	// Partial marks a request that asks only for what has changed, so that what its listing omits is not gone.
	Partial Flags = 1 << 15
)

// An Entry says that one URL, the listing, names another. Together the entries
// of an owner say why each of its documents is wanted.
type Entry struct {
	Owner Owner
	// Listing is the hash of the URL that names it, or 0 for a source's seed. For
	// a listing that comes in pages, it is that of the first page.
	Listing int64
	Hash    int64
	Name    string
	Kind    EntryKind
	State   EntryState
}

// An Owner is a named source, by its id, or else all the jobs with the same link rules, by a negative number.
type Owner int64

// IsSource reports whether the owner is a named source.
func (o Owner) IsSource() bool { return o > 0 }

// An EntryKind is the way in which a listing names something. Its number is stored.
type EntryKind int

// The kinds of entry. Seeds, alternates and links are kept for sources only.
const (
	SeedEntry      EntryKind = iota
	ListedEntry              // by a sitemap or a catalogue
	PageEntry                // a later page of the listing
	SitemapEntry             // a sitemap in an index
	RedirectEntry            // where the URL redirects
	EndpointEntry            // a later page of an endpoint
	RecordEntry              // a record of a harvested service
	AlternateEntry           // a page's data in another file
	LinkEntry                // any other link, which lasts as long as the page that it is on
)

// Lists reports whether the entry makes a listing of the URL that has it.
func (k EntryKind) Lists() bool { return k.IsMember() || k == PageEntry || k == EndpointEntry }

// IsMember reports whether the entry is something that a listing lists, rather than a part of it.
func (k EntryKind) IsMember() bool { return k == ListedEntry || k == SitemapEntry || k == RecordEntry }

// AlwaysPruned reports whether a document goes with such an entry even if its job does not prune.
func (k EntryKind) AlwaysPruned() bool {
	return k == RedirectEntry || k == EndpointEntry || k == RecordEntry
}

// An EntryState says how far an entry is on its way out. Its number is stored, and statements spell it out.
type EntryState int

// The states of an entry.
const (
	Named   EntryState = iota
	Dropped            // a whole reading of its listing did not have it
	Leaving            // its document is being retracted
)

const sourcePrefix = "source/"

// SourceSeries returns the key and the series of all the jobs of a named source.
func SourceSeries(source rowid.Source) string { return fmt.Sprint(sourcePrefix, source) }

// Source returns the named source that the job is a run of, or 0.
func (j *Job) Source() rowid.Source {
	number, isRun := strings.CutPrefix(j.Series, sourcePrefix)
	if !isRun {
		return 0
	}
	id, _ := strconv.ParseInt(number, 10, 64)
	return rowid.Source(id)
}

// A Pass is one round of a job, as its entries know it.
type Pass struct {
	Job   rowid.Job
	Owner Owner
	// Stamp numbers the rounds of all jobs in the order in which they began. An
	// entry has the stamp of the last round that saw it.
	Stamp int64
	// Depth is the job's.
	Depth int
}

// Pass returns a job's present round. Its stamp is 0 if the job is from before
// catalogs had entries, until Tx.Pass has been called.
func (r Reader) Pass(ctx context.Context, id rowid.Job) (Pass, error) {
	p := Pass{Job: id}
	var job Job
	if err := r.db.One(ctx, `SELECT spec, series, stamp FROM jobs WHERE id = ?`, []any{int64(id)}, &job.Spec, &job.Series, &p.Stamp); err != nil {
		return p, err
	}
	var rules struct {
		Depth           int      `json:"depth"`
		Scope           string   `json:"scope"`
		Follow          []string `json:"follow"`
		NoFollow        []string `json:"no_follow"`
		Include         []string `json:"include"`
		Exclude         []string `json:"exclude"`
		FollowEndpoints bool     `json:"follow_endpoints"`
	}
	_ = json.Unmarshal([]byte(job.Spec), &rules) // a worker will say what is wrong with it
	p.Depth, p.Owner = rules.Depth, Owner(job.Source())
	if p.Owner == 0 {
		p.Owner = Owner(rowid.Hash(fmt.Sprint(rules)) | math.MinInt64)
	}
	return p, nil
}

// Pass is Reader.Pass, with a stamp for every job. Only a general transaction can give it one.
func (tx *Tx) Pass(job rowid.Job) (Pass, error) {
	if p, known := tx.passes[job]; known {
		return p, nil
	}
	p, err := tx.Reader.Pass(tx.db.Context(), job)
	if err == nil && p.Stamp == 0 {
		if err = tx.importEntries(); err == nil {
			p, err = tx.Reader.Pass(tx.db.Context(), job)
		}
	}
	tx.passes[job] = p
	return p, err
}

// newStamp returns the stamp for a round that begins.
func (tx *Tx) newStamp() (int64, error) {
	clear(tx.passes)
	if err := tx.importEntries(); err != nil {
		return 0, err
	}
	return tx.db.Reserve("stamp", 1)
}

const upsertEntry = ` ON CONFLICT (owner, listing, hash) DO UPDATE SET kind = excluded.kind, state = 0,
	seen = CASE WHEN entries.seen > excluded.seen THEN entries.seen ELSE excluded.seen END`

// importEntries makes entries from the logs of the jobs that have no stamp, the oldest first.
func (tx *Tx) importEntries() error {
	ctx := tx.db.Context()
	jobs, err := sqldb.Collect(ctx, tx.Reader.db, sqldb.Itself[rowid.Job], `SELECT id FROM jobs WHERE stamp = 0 ORDER BY id`)
	for i := 0; err == nil && i < len(jobs); i++ {
		err = tx.importJob(ctx, jobs[i])
	}
	return err
}

func (tx *Tx) importJob(ctx context.Context, job rowid.Job) error {
	if err := tx.writeAlone(); err != nil {
		return err
	}
	stamp, err := tx.db.Reserve("stamp", 1)
	if err == nil {
		err = tx.db.Exec(`UPDATE jobs SET stamp = ? WHERE id = ?`, stamp, job)
	}
	if err != nil {
		return err
	}
	for v, err := range tx.Log(ctx, job, Filter{}) {
		if err != nil {
			return err
		}
		if v.Listed > 0 && v.Link != ByRedirect.String() && v.Flags&(Refused|Unlisted) == 0 {
			tx.gatherEntry(newIncomingLink(job, Link{URL: v.URL, Via: v.ViaID, Listed: v.Listed, Flags: v.Flags}))
		}
		if v.Target != "" {
			tx.gatherEntry(newIncomingLink(job, Link{URL: v.Target, Via: v.ID, Relation: ByRedirect}))
		}
		if err := tx.apply(); err != nil { // a later page finds its first one among the entries
			return err
		}
	}
	return nil
}

// kindOf returns the kind of entry that a link makes, if it makes one.
func kindOf(l *Link) (EntryKind, bool) {
	switch {
	case l.Via == 0:
		return SeedEntry, l.Flags&Seed != 0
	case l.Relation == ByRedirect:
		return RedirectEntry, true
	case l.Listed == 0:
		return AlternateEntry, l.Relation == ByAlternate
	case l.Flags&Record != 0:
		return RecordEntry, true
	case l.Flags&Chained == 0:
		return ListedEntry, true
	case l.Flags&IsSitemap != 0:
		return SitemapEntry, true
	case l.Flags&(IsEndpoint|Harvested) != 0:
		return EndpointEntry, true
	}
	return PageEntry, true
}

// gatherEntry records what a link says about who names what.
func (tx *Tx) gatherEntry(l *incomingLink) {
	if _, makesOne := kindOf(&l.Link); makesOne && l.Refusal == "" {
		tx.gathered.entries = append(tx.gathered.entries, l)
	}
}

var upsertEntries = sqldb.Insert("entries", "hash, owner, listing, host, name text, kind, seen, state", upsertEntry)

func (b *batch) writeEntries() error {
	pages, err := b.listingPages()
	if err != nil {
		return err
	}
	type entry struct {
		*incomingLink
		pass    Pass
		listing int64
		kind    EntryKind
	}
	var entries []entry
	for _, l := range b.entries {
		e := entry{incomingLink: l}
		if e.pass, err = b.Pass(l.queue.Job); err != nil {
			return err
		}
		e.kind, _ = kindOf(&l.Link)
		from, known := pages[l.Via]
		if e.listing = from.hash; e.kind.Lists() {
			e.listing = from.first
		}
		wanted := e.kind != SeedEntry && e.kind != AlternateEntry
		if e.pass.Owner.IsSource() {
			wanted = b.isInScope(l)
		}
		if wanted && (known || l.Via == 0) && l.hash != e.listing { // the listing's row may have expired
			entries = append(entries, e)
		}
	}
	slices.SortStableFunc(entries, func(x, y entry) int {
		return cmp.Or(cmp.Compare(x.pass.Owner, y.pass.Owner), cmp.Compare(x.listing, y.listing), cmp.Compare(x.hash, y.hash))
	})
	for _, e := range entries {
		err := b.db.Add(upsertEntries, e.hash, int64(e.pass.Owner), e.listing, int64(e.queue.Host), sqldb.Clean(e.URL), int64(e.kind), e.pass.Stamp, int64(Named))
		if err != nil {
			return err
		}
	}
	return nil
}

// A listingPage is the hash of a URL, and that of the first page of the listing that it is a page of.
type listingPage struct{ hash, first int64 }

var selectListingPages = sqldb.Select("id", `SELECT job, hash, flags FROM urls WHERE id = @id`)

// listingPages returns the URLs that the batch's entries were found on.
func (b *batch) listingPages() (map[rowid.URL]listingPage, error) {
	var ids []rowid.URL
	for _, l := range b.entries {
		if l.Via != 0 {
			ids = append(ids, l.Via)
		}
	}
	if len(ids) == 0 {
		return nil, nil
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	rows := make([][]any, len(ids))
	for i, id := range ids {
		rows[i] = []any{id}
	}
	pages, later := map[rowid.URL]listingPage{}, map[rowid.URL]rowid.Job{}
	var job, hash, flags int64
	err := cmp.Or(b.db.FindLater(selectListingPages, rows, []any{&job, &hash, &flags}, func(i int) {
		pages[ids[i]] = listingPage{hash, hash}
		if Flags(flags).IsLaterPage() {
			later[ids[i]] = rowid.Job(job)
		}
	}), b.db.Flush())
	if err != nil {
		return nil, err
	}
	for id, job := range later {
		page := pages[id]
		p, err := b.Pass(job)
		if err == nil {
			page.first, err = b.firstPage(p, page.hash)
		}
		if err != nil {
			return nil, err
		}
		pages[id] = page
	}
	return pages, nil
}

// IsLaterPage reports whether the flags are those of a listing's page other than its first.
func (f Flags) IsLaterPage() bool { return f&Chained != 0 && f&IsSitemap == 0 }

// firstPage returns the listing that a page, or a redirect to it, is an entry of.
func (tx *Tx) firstPage(p Pass, page int64) (int64, error) {
	const maxRedirects = 32
	at := page
	for range maxRedirects {
		var kind EntryKind
		err := tx.db.One(tx.db.Context(), `SELECT listing, kind FROM entries WHERE hash = ? AND owner = ? AND seen >= ? AND kind IN (?, ?, ?)
			ORDER BY CASE kind WHEN ? THEN 1 ELSE 0 END, listing LIMIT 1`,
			[]any{at, p.Owner, p.Stamp, PageEntry, EndpointEntry, RedirectEntry, RedirectEntry}, &at, &kind)
		if errors.Is(err, sqldb.ErrNotFound) {
			break
		}
		if err != nil || kind != RedirectEntry {
			return at, err
		}
	}
	return page, nil
}

// DropListing has the end of a job's round remove a seed of an earlier job, and all that it listed.
func (tx *Tx) DropListing(job rowid.Job, seed string) error {
	p, err := tx.Pass(job)
	if err != nil {
		return err
	}
	host, hash := rowid.Key(seed)
	return tx.later(Queue{job, host}, func() error {
		return tx.db.Exec(`INSERT INTO entries VALUES (?, 0, ?, ?, ?, ?, 0, 1) ON CONFLICT DO NOTHING`, p.Owner, hash, host, seed, EndpointEntry)
	})
}

// EraseEntries deletes the entries that name what a selection picks.
func (tx *Tx) EraseEntries(s weburl.Selection) error {
	err := tx.writeAlone()
	for _, host := range s.Hosts {
		err = cmp.Or(err, tx.db.Exec(`DELETE FROM entries WHERE host = ?`, rowid.HostOf(host)))
	}
	for _, document := range s.Documents {
		err = cmp.Or(err, tx.db.Exec(`DELETE FROM entries WHERE hash = ?`, rowid.Hash(document)))
	}
	return err
}
