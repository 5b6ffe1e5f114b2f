package catalog

import (
	"context"
	"strings"
	"time"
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
	Worker  WorkerID  `json:"-"`
	Started time.Time `json:"started"`
	Seen    time.Time `json:"seen"`
}

// labelsField scans labels, which hold no spaces.
type labelsField struct{ to *[]string }

func (f labelsField) Scan(value any) error {
	text, _ := value.(string)
	*f.to = strings.Fields(text)
	return nil
}

// execAlone runs a statement that needs no turn among the transactions, since it reads nothing.
func (c *Catalog) execAlone(ctx context.Context, query string, args ...any) error {
	if c.writer == nil {
		return ErrReadOnly
	}
	if _, err := c.writer.ExecContext(ctx, c.dialect.placeholders(query), args...); err != nil {
		return failed(err)
	}
	return nil
}

// SaveMember records that a member is alive.
func (c *Catalog) SaveMember(ctx context.Context, m Member) error {
	return c.execAlone(ctx, `INSERT INTO members VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (name) DO UPDATE SET
		address = excluded.address, state = excluded.state, worker = excluded.worker, seen = excluded.seen`,
		m.Name, string(m.Role), m.Machine, m.PID, m.Address, m.Version, strings.Join(m.Labels, " "), clean(m.State),
		int64(m.Worker), micros(m.Started), micros(m.Seen))
}

// RemoveMember records that a member has ended.
func (c *Catalog) RemoveMember(ctx context.Context, name string) error {
	return c.execAlone(ctx, `DELETE FROM members WHERE name = ?`, name)
}

// RemoveSilentMembers drops the members that were last seen before a time.
func (c *Catalog) RemoveSilentMembers(ctx context.Context, before time.Time) error {
	if err := c.execAlone(ctx, `DELETE FROM members WHERE seen < ?`, micros(before)); err != nil {
		return err
	}
	return c.execAlone(ctx, `DELETE FROM crawlers WHERE name NOT IN (SELECT name FROM members)`)
}

// Members returns the members by role and age, those that have gone silent included.
func (r reader) Members(ctx context.Context) ([]Member, error) {
	return collect(ctx, r, func(m *Member) []any {
		return []any{&m.Name, &m.Role, &m.Machine, &m.PID, &m.Address, &m.Version, labelsField{&m.Labels}, &m.State, &m.Worker,
			timeField{&m.Started}, timeField{&m.Seen}}
	}, `SELECT name, role, machine, pid, address, version, labels, state, worker, started, seen FROM members ORDER BY role, machine, started`)
}

// A LeaseCounts counts what a worker has leased.
type LeaseCounts struct {
	Hosts    int64 `json:"hosts"`
	Captures int64 `json:"captures"`
}

// LeaseCounts returns what each live worker holds.
func (r reader) LeaseCounts(ctx context.Context) (map[WorkerID]LeaseCounts, error) {
	all := map[WorkerID]LeaseCounts{}
	var w WorkerID
	var hosts, captures int64
	err := r.each(ctx, `SELECT owner, COUNT(*), 0 FROM hosts WHERE owner IN (SELECT id FROM workers) GROUP BY owner
		UNION ALL SELECT owner, 0, COUNT(*) FROM pending WHERE owner IN (SELECT id FROM workers) GROUP BY owner`,
		nil, []any{&w, &hosts, &captures}, func() { all[w] = LeaseCounts{all[w].Hosts + hosts, all[w].Captures + captures} })
	return all, err
}

// Setting returns a value that all members share, or "".
func (r reader) Setting(ctx context.Context, name string) (value string, err error) {
	err = r.one(ctx, `SELECT value FROM settings WHERE name = ?`, []any{name}, &value)
	return value, ignoreNotFound(err)
}

// SetIfAbsent gives a setting a value, unless it has one.
func (c *Catalog) SetIfAbsent(ctx context.Context, name, value string) error {
	return c.execAlone(ctx, `INSERT INTO settings VALUES (?, ?) ON CONFLICT DO NOTHING`, name, value)
}
