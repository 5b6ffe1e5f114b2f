package supervisor

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/lodestone/lodestone/internal/archive/catalog/memberdb"
	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/roles/cluster"
)

const (
	// The wait before a worker is started in place of a dead one doubles from
	// firstBackOff to longestBackOff, until one has worked for steadyTime.
	firstBackOff   = 250 * time.Millisecond
	longestBackOff = 30 * time.Second
	steadyTime     = 30 * time.Second
	// drainTime is how long a worker may take to end.
	drainTime = 45 * time.Second
)

// A pool is the worker processes of a machine. One goroutine uses it, and it
// never waits for the network.
type pool struct {
	Config
	log  *slog.Logger
	dir  string
	wake chan struct{}
	// onExit is told of each worker that has ended.
	onExit func(*process)

	binary    string // the copy from which workers are started
	processes []*process
	backOff   time.Duration
	notBefore time.Time

	deaths prometheus.Counter
	memory prometheus.Gauge
}

// copyBinary copies the installed binary, so that replacing it changes nothing until an upgrade.
func (p *pool) copyBinary() (path string, err error) {
	installed, err := os.Open(p.Binary)
	if err != nil {
		return "", fmt.Errorf("reading the worker's binary: %w", err)
	}
	defer installed.Close()
	copied, err := os.CreateTemp(p.dir, "copy-*")
	if err != nil {
		return "", err
	}
	digest := sha256.New()
	_, err = io.Copy(io.MultiWriter(copied, digest), installed)
	if err = errors.Join(err, copied.Chmod(0o700), copied.Close()); err == nil {
		path = filepath.Join(p.dir, fmt.Sprintf("crawler-%x%s", digest.Sum(nil)[:6], filepath.Ext(p.Binary)))
		err = os.Rename(copied.Name(), path)
	}
	if err != nil {
		return "", errors.Join(fmt.Errorf("copying the worker's binary: %w", err), os.Remove(copied.Name()))
	}
	return path, nil
}

func (p *pool) start(binary string) (*process, error) {
	orders := p.WorkerConfig
	orders.Name = cluster.NewName(memberdb.RoleWorker)
	orders.TempDir = filepath.Join(p.dir, orders.Name)
	if err := os.Mkdir(orders.TempDir, 0o700); err != nil {
		return nil, err
	}
	w, err := startProcess(binary, orders, p.Memory, func() { signal(p.wake) })
	if err != nil {
		return nil, errors.Join(err, os.Remove(orders.TempDir))
	}
	p.log.Info("started a worker", "worker", w.name, "pid", w.cmd.Process.Pid, "binary", filepath.Base(binary))
	p.processes = append(p.processes, w)
	return w, nil
}

// serving returns the workers that count towards the wanted number, the oldest first.
func (p *pool) serving() []*process {
	return slices.DeleteFunc(slices.Clone(p.processes), func(w *process) bool { return w.draining() || w.onTrial })
}

// resize starts or drains workers until n serve.
func (p *pool) resize(n int) {
	serving := p.serving()
	for _, w := range serving[min(n, len(serving)):] {
		p.log.Info("draining a worker", "worker", w.name)
		w.drain()
	}
	for i := len(serving); i < n && !time.Now().Before(p.notBefore); i++ {
		if _, err := p.start(p.binary); err != nil {
			p.log.Error("cannot start a worker", "error", err, "next_try", p.delayNextStart().String())
		}
	}
}

func (p *pool) delayNextStart() time.Duration {
	p.backOff = min(max(2*p.backOff, firstBackOff), longestBackOff)
	p.notBefore = time.Now().Add(p.backOff)
	return p.backOff
}

// reap takes note of the workers that have ended.
func (p *pool) reap() {
	p.processes = slices.DeleteFunc(p.processes, func(w *process) bool {
		if !w.ended() {
			return false
		}
		p.onExit(w)
		switch {
		case w.draining() && w.cmd.ProcessState.Success():
			p.log.Info("a worker has drained", "worker", w.name)
			return true
		case w.draining() || w.onTrial:
			p.log.Warn("a worker has died", "worker", w.name, "cause", w.exitCause().Error())
		default:
			if w.readyFor() >= steadyTime {
				p.backOff = 0
			}
			p.log.Warn("a worker has died", "worker", w.name, "cause", w.exitCause().Error(), "next_try", p.delayNextStart().String())
		}
		p.deaths.Inc()
		return true
	})
}

// enforceLimits kills the workers that take too much memory, stand still, or will not end.
func (p *pool) enforceLimits() {
	var total int64
	for _, w := range p.processes {
		pulsed, _, _ := w.lastHeartbeat()
		used, _ := residentBytes(w.cmd.Process.Pid) // 0 for one that has just ended
		total += used
		switch {
		case p.Memory > 0 && used > p.Memory:
			w.kill("it used %s of memory, over its cap of %s", units.Bytes(used), units.Bytes(p.Memory))
		case w.draining() && time.Since(w.drainedAt) > drainTime:
			w.kill("it did not drain within %v", drainTime)
		case !w.draining() && time.Since(pulsed) > 3*p.LeaseTerm:
			w.kill("it gave no sign of life for %v", 3*p.LeaseTerm)
		}
	}
	p.memory.Set(float64(total))
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
