//go:build linux

package endurance_test

import (
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/lodestone/lodestone/internal/store/shard"
	"github.com/lodestone/lodestone/internal/testing/testenv"
)

func (s *server) limit(t testing.TB, resource int, value uint64) {
	t.Helper()
	if err := setLimit(s.Process.Pid, resource, value); err != nil {
		t.Fatal(err)
	}
}

// recovers ends a server that was in trouble, and checks that the next one has everything and carries on.
func (w *world) recovers(t *testing.T, s *server) {
	t.Helper()
	s.client.CloseIdleConnections()
	_ = s.Process.Signal(os.Interrupt)
	if status := s.status(); status != 0 && status != 1 {
		t.Fatalf("exit status %d\n%s", status, &s.stderr)
	}
	s = confines{}.serve(t, w.flags()...)
	w.verifyAcks(t, s, 0)
	w.carriesOn(t, s)
	w.verifyWatch(t, s, new(follower))
	s.stop(t)
	w.verifyFolder(t)
}

// carriesOn checks that a server takes pushes, and that every crawled document gets a new version.
func (w *world) carriesOn(t *testing.T, s *server) {
	t.Helper()
	if err := w.push(t.Context(), s, w.pushed[0]); err != nil {
		t.Fatal(err)
	}
	before := w.offers()
	eventually(t, "the crawl", func() error {
		if err := w.verify(t.Context(), s, ""); err != nil {
			t.Fatal(err)
		}
		for _, d := range w.crawled {
			if w.known[d.name] <= before[d.name] {
				return fmt.Errorf("%s has no new version\n%s", d.name, &s.stderr)
			}
		}
		return nil
	})
}

// A limit on the size of files stands for a full disk. Which file meets it first depends on its value.
func TestAServerWhoseDiskFills(t *testing.T) {
	t.Parallel()
	for _, room := range []uint64{1, 6 << 20} {
		t.Run(fmt.Sprint(room), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			s := confines{}.serve(t, w.flags()...)
			w.begin(t, s)
			w.carriesOn(t, s)
			s.limit(t, unix.RLIMIT_FSIZE, room)
			var err error
			for err == nil {
				err = w.push(t.Context(), s, document{"urn:wide", 100, 8000})
			}
			expectRefusal(t, err, noRoom)
			for _, d := range append(w.pushed, w.large) {
				if err := w.push(t.Context(), s, d); err != nil {
					expectRefusal(t, err, noRoom)
				}
			}
			if err := w.verify(t.Context(), s, ""); err != nil {
				t.Error(err)
			}
			s.limit(t, unix.RLIMIT_FSIZE, math.MaxUint64)
			w.resumes(t, s, noRoom)
			w.recovers(t, s)
		})
	}
}

const (
	noRoom  = "file too large|disk is full"
	noFiles = "too many open files"
)

func expectRefusal(t *testing.T, err error, pattern string) {
	t.Helper()
	if r := new(refusal); !errors.As(err, &r) || r.status < 500 || !regexp.MustCompile(pattern).MatchString(r.text) {
		t.Errorf("want a failure of the server that says %q, got %v", pattern, err)
	}
}

// resumes checks that a server whose trouble is over soon takes writes again, and is healthy.
func (w *world) resumes(t *testing.T, s *server, pattern string) {
	t.Helper()
	eventually(t, "a write", func() error {
		err := w.push(t.Context(), s, w.pushed[0])
		if err != nil {
			expectRefusal(t, err, pattern)
		}
		return err
	})
	w.carriesOn(t, s)
	s.must(t, "GET", "/healthz", "")
}

// restoresWhole checks that a backup has all that was acknowledged.
func (w *world) restoresWhole(t *testing.T, backup string) {
	t.Helper()
	restored := filepath.Join(t.TempDir(), "restored")
	confines{}.start(t, nil, "restore", backup, "--data", restored).succeeds(t)
	if err := w.judge("", func(query string) (string, error) {
		return confines{}.start(t, nil, "query", query, "--format", "csv", "--data", restored).succeeds(t), nil
	}); err != nil {
		t.Error(err)
	}
}

func TestAFileThatShrinksUnderAServer(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.mustLoad(t, document{"urn:wide", 20_000, 100})
	s := confines{}.serve(t, w.flags()...)
	everything := "/sparql?query=" + url.QueryEscape("SELECT (SUM(STRLEN(STR(?o))) AS ?n) (RAND() AS ?uncached) { ?s ?p ?o }")
	s.must(t, "GET", everything, "")
	files, _ := filepath.Glob(filepath.Join(w.data, "store", "*", "*"))
	for _, file := range files {
		if shard.IsImmutable(filepath.Base(file)) {
			if err := os.Truncate(file, 0); err != nil {
				t.Fatal(err)
			}
		}
	}
	expectRefusal(t, errorOf(s.do(t.Context(), "GET", everything, "")), "is damaged: it has shrunk")
	s.must(t, "GET", "/sparql?query=ASK%7B%7D", "")
}

func TestCommandsWithNoRoomOrTooFewFiles(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.mustLoad(t, w.pushed[0])
	for _, c := range []confines{
		{fileSize: 1}, {fileSize: 20 << 10}, {fileSize: 200 << 10}, {fileSize: 2 << 20},
		{openFiles: 9}, {openFiles: 11}, {openFiles: 13}, {openFiles: 15}, {openFiles: 17}, {openFiles: 20},
	} {
		pattern, documents := noRoom, []document{{"urn:wide", 400, 8000}, w.large}
		if c.openFiles > 0 {
			pattern, documents = noFiles, w.pushed[:1]
		}
		for _, d := range documents {
			if p, version := w.load(t, c, d); p.status() == 0 {
				w.acknowledge(d, version, "")
			} else {
				p.fails(t, pattern)
			}
		}
		w.verifyFolder(t)
	}
	w.mustLoad(t, w.large)
	w.verifyFolder(t)
}

func TestAServerThatRunsOutOfFiles(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	s := confines{}.serve(t, w.flags()...)
	w.begin(t, s)
	w.carriesOn(t, s)
	s.limit(t, unix.RLIMIT_NOFILE, 3) // the connection that is open stays so
	expectRefusal(t, errorOf(s.do(t.Context(), "POST", "/api/compact", "")), noFiles)
	for _, d := range w.pushed {
		if err := w.push(t.Context(), s, d); err != nil {
			expectRefusal(t, err, noFiles)
		}
	}
	s.limit(t, unix.RLIMIT_NOFILE, math.MaxUint64)
	w.resumes(t, s, noFiles)
	w.recovers(t, s)
}

func TestClientsAndCrawlsLeaveFilesForTheArchive(t *testing.T) {
	t.Parallel()
	const files = 128
	w := newWorld(t)
	for i := range 2 * files {
		w.crawled = append(w.crawled, document{fmt.Sprintf("http://many%d.test/", i), 1, 20})
	}
	s := confines{openFiles: files}.serve(t, w.flags()...)
	w.begin(t, s)
	busy := 0
	for range 2 * files {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		if busy == 0 {
			other := &server{url: s.url, client: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}}
			if r := new(refusal); errors.As(errorOf(other.do(t.Context(), "GET", "/healthz", "")), &r) && r.status == 503 && r.header.Get("Retry-After") != "" {
				busy++
			}
		}
	}
	if busy == 0 {
		t.Error("no client was told that the server is busy")
	}
	w.carriesOn(t, s)
	s.must(t, "POST", "/api/compact", "")
	if log := s.must(t, "GET", "/api/jobs/1/log", ""); strings.Contains(log+s.stderr.String(), noFiles) {
		t.Errorf("%s%.2000s", &s.stderr, log)
	}
}

func errorOf(_ string, _ http.Header, err error) error { return err }

func TestAReadOnlyFolder(t *testing.T) {
	t.Parallel()
	program := testenv.Program(t, "chmod")
	w, user := newWorld(t), confines{ordinaryUser: true}
	chmod := func(mode string) {
		if out, err := exec.Command(program, "-R", mode, filepath.Dir(w.data)).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	defer chmod("u+w")
	w.mustLoad(t, w.pushed[0])
	chmod("a+rX,a-w")
	query := func(query string) (string, error) {
		return user.start(t, nil, "query", query, "--format", "csv", "--data", w.data).succeeds(t), nil
	}
	if err := w.judge("", query); err != nil {
		t.Error(err)
	}
	p, _ := w.load(t, user, w.pushed[0])
	p.fails(t, "read-only")
	user.start(t, nil, w.flags("serve", "--listen", "127.0.0.1:0")...).fails(t, "read-only")
	user.start(t, nil, "load", "-", "--data", filepath.Join(filepath.Dir(w.data), "new")).fails(t, "making the data folder.*permission denied")

	chmod("u+w")
	s := confines{}.serve(t, w.flags()...)
	if err := w.push(t.Context(), s, w.pushed[0]); err != nil {
		t.Fatal(err)
	}
	s.kill()
	chmod("a+rX,a-w") // its last write is only in the log, and an answer without it would be wrong
	if err := w.judge("", query); err != nil {
		t.Error(err)
	}
	elsewhere, err := os.MkdirTemp("", "backup-")
	if err != nil || os.Chmod(elsewhere, 0o777) != nil {
		t.Fatal("no folder for the backup", err)
	}
	defer os.RemoveAll(elsewhere)
	user.start(t, nil, "backup", elsewhere, "--data", w.data).succeeds(t)
	w.restoresWhole(t, elsewhere)
	chmod("u+w")
	w.verifyFolder(t)
}

func TestSeveralProcessesOnOneFolder(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	loadAll := func() {
		processes, versions := make([]*process, len(w.pushed)), make([]int, len(w.pushed))
		for i, d := range w.pushed {
			processes[i], versions[i] = w.load(t, confines{}, d)
		}
		for i, d := range w.pushed {
			processes[i].succeeds(t)
			w.acknowledge(d, versions[i], "")
		}
	}
	loadAll() // they race to make the archive,
	loadAll() // and to hold it
	w.verifyFolder(t)
	s := confines{}.serve(t, w.flags()...)
	confines{}.start(t, nil, w.flags("serve", "--listen", "127.0.0.1:0")...).fails(t, "another process is using the archive")
	loadAll()
	s.kill()
	w.verifyFolder(t)
}

// A process cannot be given a clock of its own, so the versions from before the step are dated ahead.
func TestAClockThatStepsBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, d := range []document{w.pushed[0], w.pushed[1], w.crawled[0]} {
		_, body := w.next(d)
		confines{}.start(t, strings.NewReader(body), "load", "-", "--document", d.name, "--time", "2200-01-01", "--data", w.data).succeeds(t)
	}
	w.mustLoad(t, w.pushed[1])
	s := confines{}.serve(t, w.flags()...)
	w.begin(t, s)
	w.carriesOn(t, s)
	w.verifyWatch(t, s, new(follower))
	s.stop(t)
	w.verifyFolder(t)
}
