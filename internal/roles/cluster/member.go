// Package cluster is what the processes of a cluster share: their way to
// Postgres, NATS and the captures, their entry among the members, and their
// health and metrics. It also runs the roles that need no more than that.
package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/memberdb"
)

// Defaults of a Config.
const (
	DefaultLeaseTerm           = 20 * time.Second
	DefaultPostgresConnections = 5
)

// Config says how a process reaches its cluster. A supervisor hands it to
// workers of other releases as JSON, so the names of its fields stay.
type Config struct {
	Postgres            string `json:"postgres"`
	PostgresConnections int    `json:"postgres_connections"`
	NATS                NATS   `json:"nats"`
	// Captures is a folder or a bucket, or "" for the one that the cluster has on record.
	Captures string `json:"captures"`
	// LeaseTerm is how long a worker or a leader may be silent before others take its place.
	LeaseTerm time.Duration `json:"lease_term"`
	// TextLogs asks for logs in lines of key=value, not JSON.
	TextLogs bool `json:"text_logs"`
	// Version is that of this program.
	Version string `json:"-"`
}

// Identity is what a process says of itself when it joins.
type Identity struct {
	Role memberdb.Role
	// Name is made up if it is empty.
	Name, Address string
	Labels        []string
}

// NewName returns a name that no other member has had.
func NewName(role memberdb.Role) string { return string(role) + "-" + strings.ToLower(rand.Text()[:8]) }

// A Member is this process's place in a cluster.
type Member struct {
	Config
	Name    string
	Log     *slog.Logger
	Catalog *catalog.Catalog

	changed  chan struct{}
	leave    context.CancelFunc
	renewing sync.WaitGroup

	mu    sync.Mutex
	entry memberdb.Member
}

// Join opens the catalog, waiting for Postgres if it must, and keeps this
// process among the members until Leave.
func Join(ctx context.Context, config Config, id Identity) (*Member, error) {
	m := &Member{Config: config, Name: cmp.Or(id.Name, NewName(id.Role)), changed: make(chan struct{}, 1)}
	var handler slog.Handler = slog.NewJSONHandler(os.Stderr, nil)
	if config.TextLogs {
		handler = slog.NewTextHandler(os.Stderr, nil)
	}
	m.Log = slog.New(handler).With("role", id.Role, "member", m.Name)
	var err error
	if m.Catalog, err = config.OpenCatalog(ctx, m.Name, m.Log); err != nil {
		return nil, err
	}
	machine, _ := os.Hostname()
	m.entry = memberdb.Member{
		Name: m.Name, Role: id.Role, Machine: machine, PID: os.Getpid(), Address: id.Address, Labels: id.Labels,
		Version: config.Version, State: "starting", Started: time.Now(),
	}
	if err := m.saveEntry(ctx); err != nil {
		return nil, errors.Join(err, m.Catalog.Close())
	}
	m.Log.Info("joined the cluster", "version", config.Version, "pid", m.entry.PID, "address", id.Address)
	ctx, m.leave = context.WithCancel(context.WithoutCancel(ctx))
	m.renewing.Go(func() { m.renewEntry(ctx) })
	return m, nil
}

// OpenCatalog opens the cluster's catalog. With a log, it waits for a server that is down, and for an older release to stop.
func (c Config) OpenCatalog(ctx context.Context, name string, log *slog.Logger) (*catalog.Catalog, error) {
	db, err := catalog.DialPostgres(c.Postgres, catalog.PostgresOptions{Name: "lodestone " + name, Connections: c.PostgresConnections, IdleTimeout: c.LeaseTerm / 3})
	if err != nil {
		return nil, fmt.Errorf("reading the address of Postgres: %w", err)
	}
	var opened *catalog.Catalog
	open := func() (err error) {
		opened, err = catalog.OnPostgres(ctx, db)
		return err
	}
	if log == nil {
		if err = db.PingContext(ctx); err == nil {
			err = open()
		}
	} else if err = Retry(ctx, log, "waiting for Postgres", func() error { return pingPostgres(ctx, db) }); err == nil {
		err = Retry(ctx, log, "waiting to migrate the catalog", func() error {
			err := open()
			if err != nil && !errors.Is(err, catalog.ErrOlderMembers) {
				return Permanent(err)
			}
			return err
		})
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return opened, nil
}

func pingPostgres(ctx context.Context, db *sql.DB) error {
	const refusedLogin, noSuchDatabase = "28", "3D" // classes of SQLSTATE
	err := db.PingContext(ctx)
	if reply, ok := errors.AsType[*pgconn.PgError](err); ok && (strings.HasPrefix(reply.Code, refusedLogin) || strings.HasPrefix(reply.Code, noSuchDatabase)) {
		return Permanent(err)
	}
	return err
}

// SetState changes what `lodestone status` says that the member is doing.
func (m *Member) SetState(state string) { m.updateEntry(func(e *memberdb.Member) { e.State = state }) }

func (m *Member) updateEntry(change func(*memberdb.Member)) {
	m.mu.Lock()
	change(&m.entry)
	m.mu.Unlock()
	select {
	case m.changed <- struct{}{}:
	default:
	}
}

func (m *Member) saveEntry(ctx context.Context) error {
	m.mu.Lock()
	entry := m.entry
	m.mu.Unlock()
	entry.Seen = time.Now()
	ctx, cancel := context.WithTimeout(ctx, memberdb.MemberTimeout)
	defer cancel()
	return m.Catalog.Members.SaveMember(ctx, entry)
}

func (m *Member) renewEntry(ctx context.Context) {
	failures := ErrorLog{Log: m.Log, What: "cannot reach the catalog"}
	for tick := time.Tick(memberdb.MemberTimeout / 5); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		case <-m.changed:
		}
		if err := m.saveEntry(ctx); ctx.Err() == nil {
			failures.Record(err)
		}
	}
}

// Leave takes the process off the list of members, and closes the catalog.
func (m *Member) Leave() {
	m.leave()
	m.renewing.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	_ = m.Catalog.Members.RemoveMember(ctx, m.Name) // otherwise the entry runs out
	_ = m.Catalog.Close()
	m.Log.Info("left the cluster")
}
