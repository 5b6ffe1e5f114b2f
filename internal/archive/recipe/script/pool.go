package script

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"time"
)

const (
	// modelCalls is how many tasks of a script may wait for models at a time.
	modelCalls = 16
	// idleTimeout is how long a pool keeps children that have nothing to do.
	idleTimeout = 30 * time.Second
	// startTime is allowed for starting a child, on top of the script's own time.
	startTime = time.Minute
)

// A Pool runs one script. It is safe for concurrent use.
type Pool struct {
	Features
	greeting loadRequest
	local    *program // nil unless the script is bounded
	// A task holds a slot of tasks until it ends, and one of running except while it waits for a model.
	tasks, running chan struct{}

	mu     sync.Mutex
	idle   []*child
	expiry *time.Timer
}

// Start checks a script, and runs its top level. A fault in it is an *Error.
func Start(ctx context.Context, source string, limits Limits) (*Pool, error) {
	procs := runtime.GOMAXPROCS(0)
	p := &Pool{greeting: loadRequest{source, limits}, tasks: make(chan struct{}, procs+modelCalls), running: make(chan struct{}, procs)}
	p.expiry = time.AfterFunc(idleTimeout, p.CloseIdle)
	c, err := p.take(ctx)
	if err != nil {
		return nil, err
	}
	p.Features = c.shape
	p.put(c)
	if p.Bounded {
		p.local, _ = compile(source, limits) // the child has found no fault
	}
	return p, nil
}

// CloseIdle ends the children that are idle. A later task starts another.
func (p *Pool) CloseIdle() {
	p.mu.Lock()
	idle := p.idle
	p.idle = nil
	p.mu.Unlock()
	for _, c := range idle {
		c.end()
	}
}

// Run does a task, and has answer deal with its questions. The error is for a
// task that had to be ended; a fault that the script itself met is in its Call.
func (p *Pool) Run(ctx context.Context, task Task, answer func(context.Context, Question) Answer) (Result, error) {
	if p.local != nil && p.local.isSmall(task) {
		deadline := time.Now().Add(p.greeting.Limits.Time)
		return p.local.run(task, func(q Question) Answer {
			ctx, cancel := context.WithDeadlineCause(ctx, deadline, p.timeoutError())
			defer cancel()
			return answer(ctx, q)
		}), nil
	}
	p.tasks <- struct{}{}
	p.running <- struct{}{}
	defer func() { <-p.running; <-p.tasks }()
	c, err := p.take(ctx)
	if err != nil {
		return Result{}, err
	}
	left := p.greeting.Limits.Time
	err = c.out.Encode(task)
	for err == nil {
		var r report
		start := time.Now()
		if err = receive(ctx, c, &r, left); err != nil {
			break
		}
		var a Answer
		left -= time.Since(start)
		switch r.Question.Topic {
		case 0:
			p.put(c)
			return r.Result, nil
		case AboutModel:
			<-p.running
			a = answer(ctx, r.Question)
			p.running <- struct{}{}
		default:
			start = time.Now()
			bounded, cancel := context.WithTimeoutCause(ctx, left, p.timeoutError())
			a = answer(bounded, r.Question)
			cancel()
			left -= time.Since(start)
		}
		err = c.out.Encode(a)
	}
	return Result{}, p.stopWithCause(ctx, c, err)
}

func (p *Pool) put(c *child) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, c)
	p.expiry.Reset(idleTimeout)
}

func (p *Pool) take(ctx context.Context) (*child, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	p.mu.Lock()
	if n := len(p.idle) - 1; n >= 0 {
		defer p.mu.Unlock()
		c := p.idle[n]
		p.idle = p.idle[:n]
		return c, nil
	}
	p.mu.Unlock()

	c, err := startChild()
	if err != nil {
		return nil, fmt.Errorf("starting a process for the script: %w", err)
	}
	var w loadReply
	if err = c.out.Encode(p.greeting); err == nil {
		err = receive(ctx, c, &w, startTime)
	}
	switch {
	case err != nil:
		return nil, p.stopWithCause(ctx, c, err)
	case w.Error != nil:
		c.end()
		return nil, w.Error
	}
	c.shape = w.Shape
	return c, nil
}

var errOvertime = errors.New("overtime")

func (p *Pool) timeoutError() error {
	return &Error{Reason: fmt.Sprintf("the script ran for longer than its limit of %v", p.greeting.Limits.Time)}
}

// stopWithCause ends a child that has stopped answering, and says why it has.
func (p *Pool) stopWithCause(ctx context.Context, c *child, err error) error {
	c.end()
	last, _, _ := strings.Cut(string(c.stderr), "\n")
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, errOvertime):
		return p.timeoutError()
	case c.cmd.ProcessState.ExitCode() == exitMemory, strings.Contains(last, "memory"), strings.Contains(last, "stack exceeds"):
		return &Error{Reason: fmt.Sprintf("the script needs more than its limit of %d MiB of memory", p.greeting.Limits.Memory>>20)}
	}
	return fmt.Errorf("the script's process ended with %v: %s", c.cmd.ProcessState, last)
}

// A child is a process that has loaded the script.
type child struct {
	cmd    *exec.Cmd
	in     *gob.Decoder
	out    *gob.Encoder
	stderr prefixWriter
	shape  Features
}

func startChild() (*child, error) {
	program, err := executable()
	if err != nil {
		return nil, err
	}
	c := &child{cmd: exec.Command(program)}
	c.cmd.Args, c.cmd.Env, c.cmd.Stderr = []string{"lodestone-script"}, []string{childVariable + "=1", "GOMAXPROCS=1"}, &c.stderr
	stdin, inErr := c.cmd.StdinPipe()
	stdout, outErr := c.cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	c.in, c.out = gob.NewDecoder(stdout), gob.NewEncoder(stdin)
	return c, c.cmd.Start()
}

// receive waits for a child's next message, and kills the child if that takes too long.
func receive[T loadReply | report](ctx context.Context, c *child, message *T, within time.Duration) error {
	timer, stop := time.AfterFunc(within, c.kill), context.AfterFunc(ctx, c.kill)
	err := c.in.Decode(message)
	if inTime, wanted := timer.Stop(), stop(); !inTime || !wanted {
		return errOvertime
	}
	return err
}

func (c *child) kill() { _ = c.cmd.Process.Kill() }

func (c *child) end() {
	c.kill()
	_ = c.cmd.Wait()
}

// A prefixWriter keeps the start of what is written to it.
type prefixWriter []byte

func (h *prefixWriter) Write(p []byte) (int, error) {
	const size = 512
	*h = append(*h, p[:min(len(p), size-len(*h))]...)
	return len(p), nil
}
