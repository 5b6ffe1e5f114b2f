//go:build unix

package catalog

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/memberdb"
	"github.com/lodestone/lodestone/internal/testing/testenv"
)

func TestPostgres(t *testing.T) {
	url := testenv.Postgres(t)
	connect := func(t *testing.T, patience time.Duration) *Catalog {
		db := must(DialPostgres(url, PostgresOptions{Name: t.Name(), Connections: 3, IdleTimeout: patience}))
		t.Cleanup(func() { db.Close() })
		return must(OnPostgres(t.Context(), db))
	}
	empty := func(t *testing.T) *Catalog {
		must(connect(t, time.Minute).writer.Exec(`DROP SCHEMA public CASCADE; CREATE SCHEMA public`))
		return connect(t, time.Minute)
	}
	suite(t, empty)

	t.Run("a frozen writer holds up others only for its patience", func(t *testing.T) {
		other, frozen := empty(t), connect(t, 300*time.Millisecond)
		err := frozen.Update(t.Context(), func(tx *Tx) error {
			must(tx.Frontier.AddWorker(time.Now()))
			check(t, other.Update(t.Context(), func(tx *Tx) error { equal(t, "the first id", "1", must(tx.Frontier.AddWorker(time.Now()))); return nil }))
			return nil
		})
		if !errors.Is(err, ErrDatabase) {
			t.Errorf("the frozen transaction ended with %v", err)
		}
	})

	t.Run("a statement that was held back fails its transaction", func(t *testing.T) {
		c := empty(t)
		err := c.Update(t.Context(), func(tx *Tx) error {
			return errors.Join(tx.db.Exec(`INSERT INTO settings VALUES ('a', 'x')`), tx.db.Exec(`INSERT INTO settings VALUES ('a', 'y')`))
		})
		equal(t, "failure and value", "true", errors.Is(err, ErrDatabase), must(c.Members.Setting(t.Context(), "a")))
	})

	t.Run("concurrent workers never share a host", func(t *testing.T) {
		job, links := frontierdb.Job{State: frontierdb.JobRunning}, []frontierdb.Link{}
		for c := 'a'; c <= 'z'; c++ {
			links = append(links, frontierdb.Link{URL: "http://" + string(c) + ".test/"})
		}
		check(t, empty(t).Update(t.Context(), func(tx *Tx) error { return errors.Join(tx.Frontier.SaveJob(&job), tx.Frontier.AddLinks(job.ID, links)) }))
		var workers sync.WaitGroup
		var leased [4][]frontierdb.Lease
		for i := range leased {
			c := connect(t, time.Minute)
			free := must(c.Frontier.FreeHosts(t.Context(), job.ID, time.Now(), 100))
			workers.Go(func() {
				must(0, c.Update(t.Context(), func(tx *Tx) (err error) {
					leased[i], err = tx.Frontier.Acquire(must(tx.Frontier.AddWorker(time.Now())), free)
					return err
				}))
			})
		}
		workers.Wait()
		equal(t, "leases", "26", len(leased[0])+len(leased[1])+len(leased[2])+len(leased[3]))
	})

	t.Run("a released catalog is migrated once its members have stopped", func(t *testing.T) {
		db := connect(t, time.Minute).writer
		must(db.Exec(`DROP SCHEMA public CASCADE; CREATE SCHEMA public`))
		asReleased(t, db, sqldb.Postgres)
		members := newCatalog(sqldb.Postgres, db, db).Members
		for _, role := range []memberdb.Role{memberdb.RoleStore, memberdb.RoleViewer} {
			check(t, members.SaveMember(t.Context(), memberdb.Member{Name: string(role), Role: role, Seen: time.Now()}))
		}
		_, err := OnPostgres(t.Context(), db)
		equal(t, "beside a viewer", "true", errors.Is(err, ErrOlderMembers))
		check(t, members.RemoveMember(t.Context(), "viewer"))
		checkMigrated(t, connect(t, time.Minute))
	})

	t.Run("workers", func(t *testing.T) { testWorkers(newFixture(t, empty(t)), connect(t, time.Minute)) })

	t.Run("one leads", func(t *testing.T) {
		first, second := empty(t), connect(t, time.Minute)
		idle := func(context.Context) error { return nil }
		led, err := first.Lead(t.Context(), 10*time.Second, func(reign context.Context) error {
			equal(t, "a second leader", "false", must(second.Lead(t.Context(), time.Minute, idle)))
			must(second.writer.Exec(`SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory'`))
			<-reign.Done()
			return nil
		})
		equal(t, "led, and deposed", "true true", led, errors.Is(err, ErrLostLeadership))
		equal(t, "the successor", "true", must(second.Lead(t.Context(), time.Minute, idle)))
	})

	t.Run("import", func(t *testing.T) {
		from, to := open(t, filepath.Join(t.TempDir(), "catalog.db")), empty(t)
		job, capture := frontierdb.Job{State: frontierdb.JobPaused, Spec: "{}"}, capturedb.Capture{Document: "http://a.test/", Digest: capturedb.Digest{0, 1}, Time: time.Now()}
		fill := func(tx *Tx) error {
			return errors.Join(tx.Frontier.SaveJob(&job), tx.Frontier.AddLinks(job.ID, []frontierdb.Link{{URL: capture.Document}}), tx.Captures.AddCaptures([]*capturedb.Capture{&capture}, time.Now()))
		}
		check(t, from.Update(t.Context(), fill))
		must(to.Import(t.Context(), from))
		equal(t, "the copies", fmt.Sprint(must(from.Captures.Capture(t.Context(), 1)), must(from.Frontier.Visit(t.Context(), 1, capture.Document))),
			must(to.Captures.Capture(t.Context(), 1)), must(to.Frontier.Visit(t.Context(), 1, capture.Document)))
		job.ID, capture.ID = 0, 0
		check(t, to.Update(t.Context(), fill))
		equal(t, "the next ids", "2 2 2", job.ID, capture.ID, must(to.Frontier.Visit(t.Context(), 2, capture.Document)).ID)
		_, err := to.Import(t.Context(), from)
		equal(t, "a second import", ErrNotEmpty.Error(), err)
	})
}

func TestAFrozenPostgresFailsACallAndASlowStatementDoesNot(t *testing.T) {
	t.Parallel()
	server := testenv.StartPostgres(t)
	db := must(DialPostgres(server.URL+"&connect_timeout=2", PostgresOptions{Connections: 1}))
	defer db.Close()
	must(db.Exec(`SELECT pg_sleep(2.5)`))
	conn := must(db.Conn(t.Context()))
	thaw := server.Freeze()
	_, err := conn.ExecContext(t.Context(), `SELECT 1`)
	thaw()
	if err == nil || !strings.Contains(sqldb.Failed(err).Error(), "stopped answering") {
		t.Errorf("got %v", err)
	}
	conn.Close()
	must(db.Exec(`SELECT 1`))
}
