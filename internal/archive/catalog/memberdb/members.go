package memberdb

import (
	"context"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

// MemberTimeout is how long a member may be silent before it counts as gone.
const MemberTimeout = 10 * time.Second

// A Role is what a process does in a cluster.
type Role string

// The roles.
const (
	RoleController Role = "controller"
	RoleCrawler    Role = "crawler"
	RoleWorker     Role = "worker"
	RoleStore      Role = "store"
	RoleViewer     Role = "viewer"
)

// A Member is one process of a cluster, as it last described itself.
type Member struct {
	Name    string `json:"name"`
	Role    Role   `json:"role"`
	Machine string `json:"machine"`
	PID     int    `json:"pid"`
	// Address is where it answers HTTP, if it does.
	Address string   `json:"address,omitempty"`
	Version string   `json:"version"`
	Labels  []string `json:"labels,omitempty"`
	State   string   `json:"state"`
	// Worker is the id under which a worker holds its leases.
	Worker  rowid.Worker `json:"-"`
	Started time.Time    `json:"started"`
	Seen    time.Time    `json:"seen"`
}

// labelsField scans labels, which hold no spaces.
type labelsField struct{ to *[]string }

func (f labelsField) Scan(value any) error {
	text, _ := value.(string)
	*f.to = strings.Fields(text)
	return nil
}

// SaveMember records that a member is alive.
func (t Tables) SaveMember(ctx context.Context, m Member) error {
	return t.direct.Exec(ctx, `INSERT INTO members VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (name) DO UPDATE SET
		address = excluded.address, state = excluded.state, worker = excluded.worker, seen = excluded.seen`,
		m.Name, string(m.Role), m.Machine, m.PID, m.Address, m.Version, strings.Join(m.Labels, " "), sqldb.Clean(m.State),
		int64(m.Worker), sqldb.Micros(m.Started), sqldb.Micros(m.Seen))
}

// RemoveMember records that a member has ended.
func (t Tables) RemoveMember(ctx context.Context, name string) error {
	return t.direct.Exec(ctx, `DELETE FROM members WHERE name = ?`, name)
}

// RemoveSilentMembers drops the members that were last seen before a time.
func (t Tables) RemoveSilentMembers(ctx context.Context, before time.Time) error {
	if err := t.direct.Exec(ctx, `DELETE FROM members WHERE seen < ?`, sqldb.Micros(before)); err != nil {
		return err
	}
	return t.direct.Exec(ctx, `DELETE FROM crawlers WHERE name NOT IN (SELECT name FROM members)`)
}

// Members returns the members by role and age, those that have gone silent included.
func (r Reader) Members(ctx context.Context) ([]Member, error) {
	return sqldb.Collect(ctx, r.db, func(m *Member) []any {
		return []any{&m.Name, &m.Role, &m.Machine, &m.PID, &m.Address, &m.Version, labelsField{&m.Labels}, &m.State, &m.Worker,
			sqldb.Time(&m.Started), sqldb.Time(&m.Seen)}
	}, `SELECT name, role, machine, pid, address, version, labels, state, worker, started, seen FROM members ORDER BY role, machine, started`)
}

// A LeaseCounts counts what a worker has leased.
type LeaseCounts struct {
	Hosts    int64 `json:"hosts"`
	Captures int64 `json:"captures"`
}

// LeaseCounts returns what each live worker holds.
func (r Reader) LeaseCounts(ctx context.Context) (map[rowid.Worker]LeaseCounts, error) {
	all := map[rowid.Worker]LeaseCounts{}
	var w rowid.Worker
	var hosts, captures int64
	err := r.db.Each(ctx, `SELECT owner, COUNT(*), 0 FROM hosts WHERE owner IN (SELECT id FROM workers) GROUP BY owner
		UNION ALL SELECT owner, 0, COUNT(*) FROM pending WHERE owner IN (SELECT id FROM workers) GROUP BY owner`,
		nil, []any{&w, &hosts, &captures}, func() { all[w] = LeaseCounts{all[w].Hosts + hosts, all[w].Captures + captures} })
	return all, err
}

// Setting returns a value that all members share, or "".
func (r Reader) Setting(ctx context.Context, name string) (value string, err error) {
	err = r.db.One(ctx, `SELECT value FROM settings WHERE name = ?`, []any{name}, &value)
	return value, sqldb.IgnoreNotFound(err)
}

// SetIfAbsent gives a setting a value, unless it has one.
func (t Tables) SetIfAbsent(ctx context.Context, name, value string) error {
	return t.direct.Exec(ctx, `INSERT INTO settings VALUES (?, ?) ON CONFLICT DO NOTHING`, name, value)
}
