//go:build unix

package catalog

import (
	"database/sql"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/lodestone/lodestone/internal/testenv"
)

// startPostgres runs a server that listens on a socket in a folder of its own, and on no port.
func startPostgres(t *testing.T) *sql.DB {
	initdb, err := exec.LookPath("initdb")
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(debian) > 0 {
		initdb = debian[len(debian)-1]
	} else if err != nil {
		testenv.Missing(t, "Postgres (initdb)")
	}
	dir, err := os.MkdirTemp("", "pg") // short, for the socket's sake
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	as := &syscall.SysProcAttr{}
	if os.Geteuid() == 0 { // Postgres refuses to run as root
		nobody, err := user.Lookup("nobody")
		check(t, err)
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		check(t, os.Chown(dir, uid, gid))
		as.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	}
	command := func(path string, args ...string) *exec.Cmd {
		cmd := exec.Command(path, append(args, "-D", filepath.Join(dir, "data"))...)
		cmd.Dir, cmd.SysProcAttr = dir, as
		return cmd
	}
	if out, err := command(initdb, "-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	server := command(filepath.Join(filepath.Dir(initdb), "postgres"), "-F", "-h", "", "-k", dir)
	check(t, server.Start())
	t.Cleanup(func() {
		check(t, server.Process.Signal(syscall.SIGQUIT))
		_ = server.Wait()
	})
	db, err := sql.Open("pgx", "user=test dbname=postgres port=5432 host="+dir)
	check(t, err)
	for deadline := time.Now().Add(time.Minute); db.Ping() != nil; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("Postgres did not start")
		}
	}
	return db
}

func TestPostgres(t *testing.T) {
	db := startPostgres(t)
	defer db.Close()
	suite(t, func(t *testing.T) *Catalog {
		_, err := db.Exec(`DROP SCHEMA public CASCADE; CREATE SCHEMA public`)
		check(t, err)
		c, err := OnPostgres(t.Context(), db)
		check(t, err)
		return c
	})
}
