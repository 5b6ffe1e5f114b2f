//go:build unix

package testenv

import (
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
)

// PostgresProgram returns the path of one of the server's programs, on PATH or where Debian keeps them.
func PostgresProgram(t testing.TB, name string) string {
	t.Helper()
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name); len(debian) > 0 {
		return debian[len(debian)-1]
	}
	return Program(t, name)
}

// Postgres runs a server for the length of a test, and returns the URL of an
// empty database. It listens on a socket in a folder of its own, and on no port.
func Postgres(t testing.TB) string {
	t.Helper()
	initdb, control := PostgresProgram(t, "initdb"), PostgresProgram(t, "pg_ctl")
	dir, err := os.MkdirTemp("/tmp", "pg") // short, for the socket's sake
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	as := &syscall.SysProcAttr{}
	if os.Geteuid() == 0 { // Postgres refuses to run as root
		if as.Credential, err = giveToNobody(dir); err != nil {
			t.Fatal(err)
		}
	}
	run := func(path string, args ...string) {
		cmd := exec.Command(path, append(args, "-D", filepath.Join(dir, "data"))...)
		cmd.Dir, cmd.SysProcAttr = dir, as
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", path, err, out)
		}
	}
	run(initdb, "-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
	run(control, "start", "-w", "-t", "120", "-l", filepath.Join(dir, "log"), "-o", "-F -h '' -p 5432 -k "+dir)
	t.Cleanup(func() { run(control, "stop", "-m", "immediate") })
	return "postgres://test@/postgres?port=5432&host=" + url.QueryEscape(dir)
}

func giveToNobody(dir string) (*syscall.Credential, error) {
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, os.Chown(dir, uid, gid)
}
