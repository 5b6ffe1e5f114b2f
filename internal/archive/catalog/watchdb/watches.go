package watchdb

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
)

// A WatchID numbers a standing query. Numbers are never used twice.
type WatchID int64

// A Watch is a standing query as it was asked for. It never changes, and stays
// after its removal, since lineage passes through what it derived.
type Watch struct {
	ID   WatchID
	Name string
	// Graph is the graph that it derives, if any.
	Graph string
	// Spec and Access are JSON. Access is never shown.
	Spec, Access     string
	Created, Removed time.Time
}

// Progress is how far a watch has come.
type Progress struct {
	Watch WatchID
	// Generation and Position are the epoch up to which commits have been dealt with.
	Generation uint32
	Position   uint64
	Phase      int
	// AsOf is the event time that a watch has reached while it replays the past.
	AsOf time.Time
	// Closed is the event time up to which windows have fired, and Due the end of the first that waits.
	Closed, Due time.Time
	// Events is the id of the last event, and Late counts the versions that came after their window.
	Events, Late int64
	Fault        string

	// The rest belong to whoever delivers the events.
	Delivered     int64
	DeliveryFault string
}

// ErrStaleProgress means that a watch was removed, or moved on by another process.
var ErrStaleProgress = errors.New("the watch has been removed or moved on")

// WatchRevision returns a number that grows whenever a watch is added or removed.
func (r Reader) WatchRevision(ctx context.Context) (n int64, err error) {
	err = r.db.One(ctx, `SELECT value FROM counters WHERE name = 'watch'`, nil, &n)
	return n, err
}

const selectWatches = `SELECT id, name, graph, spec, access, created, removed FROM watches `

func (w *Watch) fields() []any {
	return []any{&w.ID, &w.Name, &w.Graph, &w.Spec, &w.Access, sqldb.Time(&w.Created), sqldb.Time(&w.Removed)}
}

// Watches returns every watch, the removed too, the oldest first.
func (r Reader) Watches(ctx context.Context) ([]Watch, error) {
	return sqldb.Collect(ctx, r.db, (*Watch).fields, selectWatches+`ORDER BY id`)
}

// WatchNamed returns the present watch of a name.
func (r Reader) WatchNamed(ctx context.Context, name string) (w Watch, err error) {
	err = r.db.One(ctx, selectWatches+`WHERE name = ? AND removed = 0`, []any{sqldb.Clean(name)}, w.fields()...)
	return w, sqldb.Named(err, fmt.Sprintf("watch %q", name))
}

// WatchDeriving returns the name of the present watch that derives a graph, or "".
func (r Reader) WatchDeriving(ctx context.Context, graph string) (name string, err error) {
	err = r.db.One(ctx, `SELECT name FROM watches WHERE graph = ? AND removed = 0`, []any{sqldb.Clean(graph)}, &name)
	return name, sqldb.IgnoreNotFound(err)
}

// NewWatchID sets a number aside for AddWatch.
func (tx *Tx) NewWatchID() (WatchID, error) {
	id, err := tx.db.Reserve("watch", 1)
	return WatchID(id), err
}

// AddWatch records a watch, and where it starts.
func (tx *Tx) AddWatch(w Watch, p Progress) error {
	err := tx.db.Exec(`INSERT INTO watches (id, name, graph, spec, access, created) VALUES (?, ?, ?, ?, ?, ?)`,
		w.ID, w.Name, sqldb.Clean(w.Graph), w.Spec, w.Access, sqldb.Micros(w.Created))
	if err != nil {
		return err
	}
	return tx.db.Exec(`INSERT INTO watch_progress (watch, generation, position, phase, as_of, closed) VALUES (?, ?, ?, ?, ?, ?)`,
		w.ID, p.Generation, p.Position, p.Phase, sqldb.Micros(p.AsOf), sqldb.Micros(p.Closed))
}

// RemoveWatch ends a watch, and deletes its events and its secret.
func (tx *Tx) RemoveWatch(id WatchID, now time.Time) error {
	if _, err := tx.db.Reserve("watch", 1); err != nil {
		return err
	}
	if err := tx.db.Exec(`DELETE FROM watch_events WHERE watch = ?`, id); err != nil {
		return err
	}
	if err := tx.db.Exec(`DELETE FROM watch_answers WHERE watch = ?`, id); err != nil {
		return err
	}
	if err := tx.db.Exec(`DELETE FROM watch_progress WHERE watch = ?`, id); err != nil {
		return err
	}
	return tx.db.Exec(`UPDATE watches SET removed = ?, access = '{}' WHERE id = ?`, sqldb.Micros(now), id)
}

const selectProgress = `SELECT watch, generation, position, phase, as_of, closed, due, events, late, fault, delivered, delivery_fault FROM watch_progress `

func (p *Progress) fields() []any {
	return []any{&p.Watch, &p.Generation, &p.Position, &p.Phase, sqldb.Time(&p.AsOf), sqldb.Time(&p.Closed), sqldb.Time(&p.Due),
		&p.Events, &p.Late, &p.Fault, &p.Delivered, &p.DeliveryFault}
}

// Progress returns how far a watch has come.
func (r Reader) Progress(ctx context.Context, id WatchID) (p Progress, err error) {
	err = r.db.One(ctx, selectProgress+`WHERE watch = ?`, []any{id}, p.fields()...)
	return p, sqldb.Named(err, "the watch")
}

// Advance records a watch's next events together with the progress that they
// stand for, provided that it still is where it was taken to be.
func (tx *Tx) Advance(from, to Progress, events [][]byte) error {
	n, err := tx.db.Affect(`UPDATE watch_progress SET generation = ?, position = ?, phase = ?, as_of = ?, closed = ?, due = ?, events = ?, late = ?, fault = ?
		WHERE watch = ? AND events = ? AND late = ? AND (position <= ? OR generation <> ?)`,
		to.Generation, to.Position, to.Phase, sqldb.Micros(to.AsOf), sqldb.Micros(to.Closed), sqldb.Micros(to.Due), to.Events, to.Late, sqldb.Clean(to.Fault),
		from.Watch, from.Events, from.Late, from.Position, from.Generation)
	if err == nil && n == 0 {
		return ErrStaleProgress
	}
	for i := 0; err == nil && i < len(events); i++ {
		err = tx.db.Exec(`INSERT INTO watch_events VALUES (?, ?, ?, ?)`, from.Watch, from.Events+1+int64(i), string(events[i]), sqldb.Micros(time.Now()))
	}
	return err
}

// SkipCommits moves the watches numbered from first to last past commits that did not concern them.
func (tx *Tx) SkipCommits(first, last WatchID, position uint64) error {
	return tx.db.Exec(`UPDATE watch_progress SET position = ? WHERE watch BETWEEN ? AND ? AND position < ?`, position, first, last, position)
}

// Rewind makes a watch's windows and derivations refer to no commit after a position.
func (tx *Tx) Rewind(id WatchID, position uint64) error {
	return errors.Join(
		tx.db.Exec(`UPDATE derivations SET written = 0 WHERE watch = ? AND written > ?`, id, position),
		tx.db.Exec(`UPDATE watch_windows SET fired = ? WHERE watch = ? AND fired > ?`, position, id, position),
		tx.db.Exec(`UPDATE watch_windows SET opened = ? WHERE watch = ? AND opened > ?`, position+1, id, position))
}

// SetDelivered records the last event that a watch's receiver took, and why it takes no more.
func (tx *Tx) SetDelivered(id WatchID, event int64, fault string) error {
	return tx.db.Exec(`UPDATE watch_progress SET delivered = ?, delivery_fault = ? WHERE watch = ? AND delivered <= ?`, event, sqldb.Clean(fault), id, event)
}

// A WatchEvent is something that a watch had to tell, as JSON.
type WatchEvent struct {
	ID   int64
	Body []byte
}

// WatchEvents returns up to n of a watch's events, from the one after the given id.
func (r Reader) WatchEvents(ctx context.Context, id WatchID, after int64, n int) ([]WatchEvent, error) {
	return sqldb.Collect(ctx, r.db, func(e *WatchEvent) []any { return []any{&e.ID, &e.Body} },
		`SELECT id, body FROM watch_events WHERE watch = ? AND id > ? ORDER BY id LIMIT ?`, id, after, n)
}

// RewriteWatchEvent gives a kept event another body.
func (tx *Tx) RewriteWatchEvent(id WatchID, e WatchEvent) error {
	return tx.db.Exec(`UPDATE watch_events SET body = ? WHERE watch = ? AND id = ?`, string(e.Body), id, e.ID)
}

const deliveredBefore = ` FROM watch_events WHERE created <> 0 AND created < ?
	AND id <= (SELECT delivered FROM watch_progress p WHERE p.watch = watch_events.watch)`

// CountExpirableEvents returns how many events ExpireEvents would delete.
func (r Reader) CountExpirableEvents(ctx context.Context, before time.Time) (n int64, err error) {
	err = r.db.One(ctx, `SELECT COUNT(*)`+deliveredBefore, []any{sqldb.Micros(before)}, &n)
	return n, err
}

// ExpireEvents deletes the events from before a time that their receivers have
// taken, and returns their number. An event that has no date is dated now.
func (tx *Tx) ExpireEvents(before, now time.Time) (int64, error) {
	if err := tx.db.Exec(`UPDATE watch_events SET created = ? WHERE created = 0`, sqldb.Micros(now)); err != nil {
		return 0, err
	}
	return tx.db.Affect(`DELETE`+deliveredBefore, sqldb.Micros(before))
}
