package frontierdb

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/base/weburl"
)

// A worker adds the links to its own hosts itself. The others go to the inbox of the worker that
// leases their host. A host that nobody leases is allotted to one of the live workers by its id.

// A hostRow is what a batch knows of a host that its links name.
type hostRow struct {
	exists bool
	owner  rowid.Worker
}

var selectOwners = sqldb.Select("id", `SELECT owner FROM hosts WHERE id = @id`)

func (b *batch) findHosts() error {
	b.hosts = map[rowid.Host]*hostRow{}
	var ids [][]any
	var found []*hostRow
	for _, l := range b.links {
		if b.hosts[l.queue.Host] == nil {
			h := new(hostRow)
			b.hosts[l.queue.Host], ids, found = h, append(ids, []any{int64(l.queue.Host)}), append(found, h)
		}
	}
	var owner int64
	return b.db.FindLater(selectOwners, ids, []any{&owner}, func(i int) { found[i].exists, found[i].owner = true, rowid.Worker(owner) })
}

var selectWorkers = sqldb.Select("above", `SELECT id FROM workers WHERE id > @above`)

func (b *batch) findWorkers() error {
	if b.db.Worker() == 0 || len(b.links) == 0 {
		return nil
	}
	var id int64
	return b.db.FindLater(selectWorkers, [][]any{{0}}, []any{&id}, func(int) { b.workers = append(b.workers, rowid.Worker(id)) })
}

// recipient returns the worker that adds the links to a host.
func (b *batch) recipient(host rowid.Host) rowid.Worker {
	if _, leased := slices.BinarySearch(b.workers, b.hosts[host].owner); leased {
		return b.hosts[host].owner
	}
	return b.workers[uint64(host)%uint64(len(b.workers))]
}

// linksPerParcel bounds a row of the inbox.
const linksPerParcel = 200

var insertParcels = sqldb.Insert("inbox", "worker, job, links bytes", "")

// sendLinks leaves the batch with the links that its own worker is to add.
func (b *batch) sendLinks() error {
	if len(b.workers) == 0 {
		return nil
	}
	slices.Sort(b.workers)
	type address struct {
		worker rowid.Worker
		job    rowid.Job
	}
	sent := map[address][]*Link{}
	b.links = slices.DeleteFunc(b.links, func(l *incomingLink) bool {
		to := address{b.recipient(l.queue.Host), l.queue.Job}
		if int64(to.worker) == b.db.Worker() || l.atOnce {
			return false
		}
		sent[to] = append(sent[to], &l.Link)
		return true
	})
	for to, links := range sent {
		for parcel := range slices.Chunk(links, linksPerParcel) {
			text, _ := json.Marshal(parcel) // a Link has nothing that JSON cannot hold
			if err := b.db.Add(insertParcels, to.worker, to.job, text); err != nil {
				return err
			}
		}
	}
	return nil
}

var insertHosts = sqldb.Insert("hosts", "id, name text, domain text", "ON CONFLICT DO NOTHING")

func (b *batch) addHosts() error {
	missing := map[rowid.Host]string{}
	for _, l := range b.links {
		if !b.hosts[l.queue.Host].exists {
			missing[l.queue.Host] = l.host
		}
	}
	for _, id := range slices.Sorted(maps.Keys(missing)) {
		if err := b.db.Add(insertHosts, id, missing[id], weburl.Domain(missing[id])); err != nil {
			return err
		}
	}
	return nil
}

// HasParcels reports whether a worker's inbox has links.
func (r Reader) HasParcels(ctx context.Context, w rowid.Worker) (bool, error) {
	return r.db.Exists(ctx, `SELECT 1 FROM inbox WHERE worker = ? LIMIT 1`, w)
}

// DrainInbox adds the links that a worker has been sent, the oldest first. It reports whether it has had to leave some.
func (tx *Tx) DrainInbox(w rowid.Worker) (more bool, err error) {
	const most = 200
	type parcel struct {
		id    int64
		job   rowid.Job
		links []byte
	}
	parcels, err := sqldb.Collect(tx.db.Context(), tx.Reader.db, func(p *parcel) []any { return []any{&p.id, &p.job, &p.links} },
		`SELECT id, job, links FROM inbox WHERE worker = ? ORDER BY id LIMIT ?`, w, most)
	if err != nil {
		return false, err
	}
	for _, p := range parcels {
		var links []Link
		if err := json.Unmarshal(p.links, &links); err != nil {
			return false, fmt.Errorf("catalog: the links in row %d of the inbox: %w", p.id, err)
		}
		if _, err := tx.gatherLinks(p.job, links); err != nil {
			return false, err
		}
		if err := tx.db.Add(deleteParcels, p.id); err != nil {
			return false, err
		}
	}
	return len(parcels) == most, nil
}

var deleteParcels = sqldb.Delete("inbox", "id")

const orphanedParcels = ` WHERE worker NOT IN (SELECT id FROM workers)`

// HasOrphanedParcels reports whether links wait for a worker that is gone.
func (r Reader) HasOrphanedParcels(ctx context.Context) (bool, error) {
	return r.db.Exists(ctx, `SELECT 1 FROM inbox`+orphanedParcels+` LIMIT 1`)
}

// AdoptParcels moves those links to a worker's inbox.
func (tx *Tx) AdoptParcels(w rowid.Worker) error {
	return tx.db.Exec(`UPDATE inbox SET worker = ?`+orphanedParcels, w)
}
