package cli_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// A process is a lodestone command that a test started.
type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

func command(t *testing.T, args ...string) *process {
	p := &process{Cmd: exec.CommandContext(t.Context(), "lodestone", args...)}
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	return p
}

func start(t *testing.T, args ...string) *process {
	t.Helper()
	p := command(t, args...)
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	return p
}

// run runs a command that must succeed, and returns its output.
func run(t *testing.T, args ...string) string {
	t.Helper()
	p := command(t, args...)
	if err := p.Run(); err != nil {
		t.Fatalf("lodestone %s: %v\n%s", strings.Join(args, " "), err, &p.stderr)
	}
	return p.stdout.String()
}

func runJSON[T any](t *testing.T, args ...string) (values []T) {
	t.Helper()
	for line := range strings.Lines(run(t, append(args, "--json")...)) {
		var value T
		if err := json.Unmarshal([]byte(line), &value); err != nil {
			t.Fatalf("%v in %s", err, line)
		}
		values = append(values, value)
	}
	return values
}

// serve starts a server that stops when the test ends, and returns its URL.
func serve(t *testing.T, args ...string) string {
	t.Helper()
	server := exec.Command("lodestone", append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)
	stderr, err := server.StderrPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewReader(stderr)
	t.Cleanup(func() {
		_ = server.Process.Signal(os.Interrupt)
		rest, _ := io.ReadAll(lines)
		if err := server.Wait(); err != nil {
			t.Errorf("serve: %v\n%s", err, rest)
		}
	})
	line, _ := lines.ReadString('\n')
	url := regexp.MustCompile(`https?://127\.0\.0\.1:\d+`).FindString(line)
	if url == "" {
		t.Fatalf("serve said %q", line)
	}
	return url
}
