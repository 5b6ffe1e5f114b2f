//go:build linux

package endurance_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lodestone/lodestone/internal/cli"
)

// TestMain lets the test binary be lodestone, within the confines that the environment names.
func TestMain(m *testing.M) {
	if os.Getenv(confinesVariable) == "" {
		os.Exit(m.Run())
	}
	var c confines
	_, err := fmt.Sscan(os.Getenv(confinesVariable), &c.fileSize, &c.openFiles, &c.memory, &c.ordinaryUser)
	for resource, limit := range map[int]uint64{unix.RLIMIT_FSIZE: c.fileSize, unix.RLIMIT_NOFILE: c.openFiles, unix.RLIMIT_DATA: c.memory} {
		if err == nil && limit > 0 {
			err = setLimit(0, resource, limit)
		}
	}
	if err == nil && c.ordinaryUser && os.Geteuid() == 0 {
		const nobody = 65534
		err = syscall.Setuid(nobody)
	}
	if err != nil {
		panic(err)
	}
	os.Exit(cli.Main(os.Args[1:]))
}

const confinesVariable = "ENDURANCE_CONFINES"

// confines are what a process is held to. Zero sets no limit.
type confines struct {
	fileSize, openFiles, memory uint64
	ordinaryUser                bool
}

// setLimit sets a process's soft limit, as far as its hard limit allows.
func setLimit(pid, resource int, value uint64) error {
	var limit unix.Rlimit
	if err := unix.Prlimit(pid, resource, nil, &limit); err != nil {
		return err
	}
	limit.Cur = min(value, limit.Max)
	return unix.Prlimit(pid, resource, &limit, nil)
}

// A transcript can be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// A process is a lodestone command. It is killed when its test ends.
type process struct {
	*exec.Cmd
	stdout, stderr transcript
	ended          chan struct{}
}

func (c confines) start(t testing.TB, stdin io.Reader, args ...string) *process {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	p := &process{Cmd: exec.Command(self, args...), ended: make(chan struct{})}
	p.Args[0], p.Stdin, p.Stdout, p.Stderr = "lodestone", stdin, &p.stdout, &p.stderr
	p.Env = []string{fmt.Sprintf("%s=%d %d %d %t", confinesVariable, c.fileSize, c.openFiles, c.memory, c.ordinaryUser), "GOCOVERDIR=" + os.Getenv("GOCOVERDIR")}
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = p.Wait()
		close(p.ended)
	}()
	t.Cleanup(p.kill)
	return p
}

func (p *process) kill() {
	_ = p.Process.Kill()
	<-p.ended
}

// patience is how long anything may take that should take a moment.
const patience = 90 * time.Second

// status waits for the process to end. It is -1 if it was killed.
func (p *process) status() int {
	defer time.AfterFunc(patience, func() { _ = p.Process.Kill() }).Stop()
	<-p.ended
	return p.ProcessState.ExitCode()
}

// succeeds returns the output of a process that must exit with 0.
func (p *process) succeeds(t testing.TB) string {
	t.Helper()
	if status := p.status(); status != 0 {
		t.Fatalf("%.300s: exit status %d\n%.2000s%.20000s", strings.Join(p.Args, " "), status, &p.stdout, &p.stderr)
	}
	return p.stdout.String()
}

// fails checks that a process exits with 1, and that what it says matches a pattern.
func (p *process) fails(t testing.TB, pattern string) {
	t.Helper()
	if status := p.status(); status != 1 || !regexp.MustCompile(pattern).MatchString(p.stderr.String()) {
		t.Errorf("%.300s: exit status %d, want 1 and %q\n%.2000s", strings.Join(p.Args, " "), status, pattern, &p.stderr)
	}
}

func run(t testing.TB, args ...string) string {
	t.Helper()
	return confines{}.start(t, nil, args...).succeeds(t)
}

func eventually(t testing.TB, what string, try func() error) {
	t.Helper()
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		err := try()
		if err == nil {
			return
		}
		if time.Since(start) > patience {
			t.Fatalf("waiting for %s: %v", what, err)
		}
	}
}

// A server is a lodestone serve on loopback.
type server struct {
	*process
	url    string
	client *http.Client
}

var serverURL = regexp.MustCompile(`at (http://127\.0\.0\.1:\d+) `)

func (c confines) serve(t testing.TB, args ...string) *server {
	t.Helper()
	s := &server{
		process: c.start(t, nil, append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...),
		client:  &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}, Timeout: patience},
	}
	t.Cleanup(s.client.CloseIdleConnections)
	eventually(t, "the server", func() error {
		if found := serverURL.FindStringSubmatch(s.stderr.String()); found != nil {
			s.url = found[1]
			return nil
		}
		select {
		case <-s.ended:
			t.Fatalf("serve has ended: %s", &s.stderr)
		default:
		}
		return fmt.Errorf("it has said %q", &s.stderr)
	})
	return s
}

func (s *server) stop(t testing.TB) {
	t.Helper()
	s.client.CloseIdleConnections()
	_ = s.Process.Signal(os.Interrupt)
	s.succeeds(t)
}

// A refusal is a reply with a status of failure, as opposed to none.
type refusal struct {
	status int
	header http.Header
	text   string
}

func (r *refusal) Error() string { return fmt.Sprintf("HTTP %d: %.500s", r.status, r.text) }

func (s *server) do(ctx context.Context, method, path, body string) (string, http.Header, error) {
	return s.send(ctx, method, path, strings.NewReader(body))
}

func (s *server) send(ctx context.Context, method, path string, body io.Reader) (string, http.Header, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.url+path, body)
	if err != nil {
		return "", nil, err
	}
	if method == http.MethodPost && strings.HasPrefix(path, "/sparql") {
		request.Header.Set("Content-Type", "application/sparql-query")
	}
	reply, err := s.client.Do(request)
	if err != nil {
		return "", nil, err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode >= 300 {
		err = &refusal{reply.StatusCode, reply.Header, string(text)}
	}
	return string(text), reply.Header, err
}

func (s *server) must(t testing.TB, method, path, body string) string {
	t.Helper()
	text, _, err := s.do(t.Context(), method, path, body)
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", method, path, err, &s.stderr)
	}
	return text
}
