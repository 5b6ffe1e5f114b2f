//go:build unix

package testenv

import (
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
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

// Postgres runs a server for the length of a test, and returns the URL of an empty database.
func Postgres(t testing.TB) string { return StartPostgres(t).URL }

// A PostgresServer listens on a socket in a folder of its own, and on no port.
type PostgresServer struct {
	URL string

	t    testing.TB
	dir  string
	data string // the folder of the running server
	as   *syscall.SysProcAttr
}

// StartPostgres runs a server for the length of a test.
func StartPostgres(t testing.TB) *PostgresServer {
	t.Helper()
	PostgresProgram(t, "initdb")
	dir, err := os.MkdirTemp("/tmp", "pg") // short, for the socket's sake
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	s := &PostgresServer{URL: "postgres://test@/postgres?port=5432&host=" + url.QueryEscape(dir), t: t, dir: dir, data: "data", as: &syscall.SysProcAttr{}}
	if os.Geteuid() == 0 { // Postgres refuses to run as root
		if s.as.Credential, err = giveToNobody(dir); err != nil {
			t.Fatal(err)
		}
	}
	s.run("initdb", s.data, "-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
	s.start()
	t.Cleanup(s.stop)
	return s
}

func (s *PostgresServer) run(program, data string, args ...string) {
	cmd := exec.Command(PostgresProgram(s.t, program), append(args, "-D", filepath.Join(s.dir, data))...)
	cmd.Dir, cmd.SysProcAttr = s.dir, s.as
	if out, err := cmd.CombinedOutput(); err != nil {
		s.t.Fatalf("%s: %v\n%s", program, err, out)
	}
}

func (s *PostgresServer) start() {
	s.run("pg_ctl", s.data, "start", "-w", "-t", "120", "-l", filepath.Join(s.dir, "log"), "-o", "-F -h '' -p 5432 -k "+s.dir)
}

func (s *PostgresServer) stop() { s.run("pg_ctl", s.data, "stop", "-m", "immediate") }

// Standby makes a standby that has all that is committed now, and gets nothing later.
// failOver kills the server, and promotes the standby at its address.
func (s *PostgresServer) Standby() (failOver func()) {
	s.run("pg_basebackup", "standby", "-h", s.dir, "-p", "5432", "-U", "test", "-c", "fast", "--no-sync", "-R")
	return func() {
		s.stop()
		s.data = "standby"
		s.start()
		s.run("pg_ctl", s.data, "promote", "-w")
	}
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

// Freeze stops the server's processes where they are, until thaw is called.
func (s *PostgresServer) Freeze() (thaw func()) {
	text, err := os.ReadFile(filepath.Join(s.dir, s.data, "postmaster.pid"))
	if err != nil {
		s.t.Fatal(err)
	}
	first, _, _ := strings.Cut(string(text), "\n")
	children, err := exec.Command(Program(s.t, "pgrep"), "-P", first).Output()
	if err != nil {
		s.t.Fatal(err)
	}
	signal := func(signal syscall.Signal) {
		for id := range strings.FieldsSeq(first + " " + string(children)) {
			if pid, err := strconv.Atoi(id); err == nil && pid > 1 {
				_ = syscall.Kill(pid, signal)
			}
		}
	}
	signal(syscall.SIGSTOP)
	return func() { signal(syscall.SIGCONT) }
}
