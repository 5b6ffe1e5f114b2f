package supervisor

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/roles/cluster"
)

// A process is one run of a worker.
type process struct {
	name, binary string
	cmd          *exec.Cmd
	orders       io.Closer // closing it drains the worker
	started      time.Time
	exited       chan struct{}
	exit         error // set before exited is closed

	// These belong to the supervisor's loop.
	drainedAt time.Time
	onTrial   bool  // an upgrade has started it, and has yet to find it healthy
	killedFor error // why the supervisor killed it

	mu          sync.Mutex
	heartbeatAt time.Time
	readyAt     time.Time
	leases      rowid.Worker
}

// startProcess starts a worker, and calls changed when it becomes ready and when it ends.
func startProcess(binary string, orders cluster.WorkerConfig, memory int64, changed func()) (*process, error) {
	cmd := exec.Command(binary, "worker")
	cmd.Stderr, cmd.Env = os.Stderr, os.Environ()
	if memory > 0 {
		// The collector works harder from here on, and may keep the worker under its cap.
		cmd.Env = append(cmd.Env, "GOMEMLIMIT="+strconv.FormatInt(memory/10*7, 10))
	}
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, pipe := io.Pipe()
	cmd.Stdout, cmd.WaitDelay = pipe, time.Second
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting a worker: %w", err)
	}
	now := time.Now()
	p := &process{name: orders.Name, binary: binary, cmd: cmd, orders: input, started: now, heartbeatAt: now, exited: make(chan struct{})}
	_ = json.NewEncoder(input).Encode(orders) // if the worker is dead already, its exit says why
	go func() {
		_ = cmd.Wait() // ProcessState has it
		pipe.Close()
	}()
	go func() {
		failure := p.listen(output, changed)
		_, _ = io.Copy(io.Discard, output)
		p.exit = errors.New(cmp.Or(failure, cmd.ProcessState.String()))
		_ = os.RemoveAll(orders.TempDir)
		close(p.exited)
		changed()
	}()
	return p, nil
}

// listen follows the worker's heartbeats, and returns the failure that they name.
func (p *process) listen(output io.Reader, changed func()) (failure string) {
	for lines := bufio.NewScanner(output); lines.Scan(); {
		var pulse cluster.Heartbeat
		if json.Unmarshal(lines.Bytes(), &pulse) != nil {
			continue
		}
		failure = cmp.Or(pulse.Failure, failure)
		p.mu.Lock()
		p.heartbeatAt, p.leases = time.Now(), max(p.leases, pulse.Worker)
		if p.leases != 0 && p.readyAt.IsZero() {
			p.readyAt = p.heartbeatAt
			changed()
		}
		p.mu.Unlock()
	}
	return failure
}

// lastHeartbeat returns when the worker last gave a sign of life, when it first was
// ready if it has been, and the id of its leases.
func (p *process) lastHeartbeat() (pulsed, readyAt time.Time, leases rowid.Worker) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.heartbeatAt, p.readyAt, p.leases
}

// readyFor returns for how long the worker has been at work.
func (p *process) readyFor() time.Duration {
	if _, readyAt, _ := p.lastHeartbeat(); !readyAt.IsZero() {
		return time.Since(readyAt)
	}
	return 0
}

func (p *process) ended() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// exitCause says why a process has ended.
func (p *process) exitCause() error {
	if p.killedFor != nil {
		return p.killedFor
	}
	return p.exit
}

func (p *process) draining() bool { return !p.drainedAt.IsZero() }

// drain asks the worker to record what it has fetched, give up its leases and end.
func (p *process) drain() {
	if !p.draining() {
		p.drainedAt = time.Now()
		_ = p.orders.Close()
	}
}

func (p *process) kill(format string, args ...any) {
	if p.killedFor == nil {
		p.killedFor = fmt.Errorf(format, args...)
	}
	_ = p.cmd.Process.Kill()
}
