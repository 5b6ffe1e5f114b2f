//go:build unix

package cluster_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/memberdb"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/testing/testenv"
)

var programs string

func TestMain(m *testing.M) {
	programs = must(os.MkdirTemp("", "lodestone-programs"))
	defer os.RemoveAll(programs)
	m.Run()
}

var build = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-ldflags=-s -w", "-o", programs+"/",
		"../../../cmd/...", "../../../scripts/freeports", "github.com/nats-io/nats-server/v2").CombinedOutput()
})

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// A cluster is real processes, run by scripts/cluster.
type cluster struct {
	t   testing.TB
	dir string
	env []string
}

// newCluster configures a cluster that reaches the web through w alone. It starts nothing.
func newCluster(t testing.TB, w *web, env ...string) *cluster {
	if testing.Short() {
		t.Skip("this test runs a whole cluster")
	}
	testenv.PostgresProgram(t, "initdb")
	testenv.Program(t, "ps")
	if out, err := build(); err != nil {
		t.Fatalf("building: %v\n%s", err, out)
	}
	c := &cluster{t: t, dir: must(os.MkdirTemp("/tmp", "cluster"))}
	c.env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "LODESTONE_") })
	c.env = append(append(c.env, "BIN="+programs, "LODESTONE_PROXY="+w.url, "LODESTONE_WORKERS=1", "TMPDIR="+c.dir), env...)
	check(t, os.Chmod(c.dir, 0o755))
	t.Cleanup(func() {
		defer os.RemoveAll(c.dir)
		if t.Failed() {
			for _, path := range must(filepath.Glob(c.path("*.log"))) {
				lines := strings.SplitAfter(c.read(filepath.Base(path)), "\n")
				t.Logf("%s:\n%s", path, strings.Join(lines[max(0, len(lines)-15):], ""))
			}
		}
		c.script("down")
	})
	c.script("init")
	return c
}

func (c *cluster) path(name string) string { return filepath.Join(c.dir, name) }

func (c *cluster) read(name string) string { return string(must(os.ReadFile(c.path(name)))) }

func (c *cluster) edit(name string, change func(string) string) {
	check(c.t, os.WriteFile(c.path(name), []byte(change(c.read(name))), 0o600))
}

// addFlags adds to the command of a process, for its next start.
func (c *cluster) addFlags(name, flags string) {
	c.edit(name+".sh", func(command string) string { return strings.TrimSpace(command) + " " + flags + "\n" })
}

func (c *cluster) try(program string, args ...string) (string, error) {
	cmd := exec.Command(program, args...)
	var stderr bytes.Buffer
	cmd.Env, cmd.Stderr = c.env, &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s", program, strings.Join(args, " "), err, &stderr)
	}
	return string(out), err
}

func (c *cluster) run(program string, args ...string) string {
	c.t.Helper()
	out, err := c.try(program, args...)
	check(c.t, err)
	return out
}

func (c *cluster) script(verb string, names ...string) string {
	c.t.Helper()
	return c.run("../../../scripts/cluster", append([]string{verb, c.dir}, names...)...)
}

// command runs one of the programs with the cluster's addresses in its environment.
func (c *cluster) command(program string, args ...string) (string, error) {
	return c.try("bash", append([]string{"-c", `. "$0" && exec "$@"`, c.path("env"), c.path("bin/" + program)}, args...)...)
}

func (c *cluster) variable(name string) string {
	return c.run("bash", "-c", `. "$0" && printf %s "${!1}"`, c.path("env"), name)
}

func (c *cluster) lodestone(args ...string) string {
	c.t.Helper()
	out, err := c.command("lodestone", args...)
	check(c.t, err)
	return out
}

func (c *cluster) pid(name string) int {
	return must(strconv.Atoi(strings.TrimSpace(c.read(name + ".pid"))))
}

func (c *cluster) kill(name string) {
	pid := c.pid(name)
	check(c.t, syscall.Kill(pid, syscall.SIGKILL))
	await(c.t, name+" is dead", func() bool { return !alive(pid) })
}

func alive(pid int) bool {
	state, err := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output()
	return err == nil && !bytes.Contains(state, []byte("Z"))
}

func (c *cluster) url(name string) string {
	fields := strings.Fields(c.read("names"))
	return "http://127.0.0.1:" + fields[slices.Index(fields, name)+1]
}

var client = &http.Client{Transport: &http.Transport{}, Timeout: time.Minute}

// get returns the status 0 if no whole reply came.
func (c *cluster) get(name, path string) (status int, body string) {
	reply, err := client.Get(c.url(name) + path)
	if err != nil {
		return 0, err.Error()
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err != nil {
		return 0, err.Error()
	}
	return reply.StatusCode, string(text)
}

func getJSON[T any](c *cluster, name, path string) (value T, ok bool) {
	status, body := c.get(name, path)
	ok = status == http.StatusOK && json.Unmarshal([]byte(body), &value) == nil
	return value, ok
}

func (c *cluster) metric(name, metric string) float64 {
	_, body := c.get(name, "/metrics")
	for line := range strings.Lines(body) {
		if value, ok := strings.CutPrefix(line, metric+" "); ok {
			return must(strconv.ParseFloat(strings.TrimSpace(value), 64))
		}
	}
	return -1
}

// awaitMembers waits until n members have a role and a state, and returns them.
func (c *cluster) awaitMembers(n int, role memberdb.Role, state string) (members []api.Member) {
	c.t.Helper()
	await(c.t, fmt.Sprintf("%d of role %s are %s", n, role, state), func() bool {
		status, ok := getJSON[api.Status](c, "viewer-1", "/api/status")
		if ok {
			members = slices.DeleteFunc(status.Cluster.Members, func(m api.Member) bool { return m.Role != role || m.State != state || !alive(m.PID) })
		}
		return ok && len(members) == n
	})
	return members
}

// awaitWorkers waits until there are n workers, and each holds hosts.
func (c *cluster) awaitWorkers(n int) (workers []api.Member) {
	c.t.Helper()
	await(c.t, "all workers hold hosts", func() bool {
		workers = c.awaitMembers(n, memberdb.RoleWorker, "working")
		return !slices.ContainsFunc(workers, func(w api.Member) bool { return w.Leases.Hosts == 0 })
	})
	return workers
}

// submit posts a job with more fields of its spec to a process, and returns its id.
func (c *cluster) submit(name string, seeds []string, more string) int {
	c.t.Helper()
	spec := fmt.Sprintf(`{"seeds": %s, "depth": 9999, %s}`, must(json.Marshal(seeds)), more)
	reply, err := client.Post(c.url(name)+"/api/jobs", "application/json", strings.NewReader(spec))
	check(c.t, err)
	defer reply.Body.Close()
	var job struct{ ID int }
	if body := must(io.ReadAll(reply.Body)); reply.StatusCode != http.StatusCreated || json.Unmarshal(body, &job) != nil {
		c.t.Fatalf("submitting a job: %s: %s", reply.Status, body)
	}
	return job.ID
}

func (c *cluster) job(id int) api.Job {
	job, _ := getJSON[api.Job](c, "viewer-1", fmt.Sprint("/api/jobs/", id))
	return job
}

func (c *cluster) awaitDone(id int) api.Job {
	c.t.Helper()
	await(c.t, "the job is done", func() bool { return c.job(id).State == "done" })
	return c.job(id)
}

func sorted(lines string) []string { return slices.Sorted(strings.Lines(lines)) }
