package script

import (
	"encoding/gob"
	"errors"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"syscall"
	"time"
)

// childVariable is set in the environment of a child, and has all of it.
const childVariable = "LODESTONE_SCRIPT_PROCESS"

// exitMemory is the status of a child that has passed its memory limit.
const exitMemory = 3

// Any program that can run a recipe is thereby its own child, with nothing to wire into main.
func init() {
	if os.Getenv(childVariable) != "" {
		_ = serve() // an error means that the parent has gone
		os.Exit(0)
	}
}

func serve() error {
	signal.Ignore(os.Interrupt, syscall.SIGTERM) // the parent decides when to stop
	in, out := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)
	var hello loadRequest
	if err := in.Decode(&hello); err != nil {
		return err
	}
	debug.SetMemoryLimit(hello.Limits.Memory)
	debug.SetMaxStack(int(hello.Limits.Memory / 2))
	limitAddressSpace(hello.Limits.Memory)
	go watch(hello.Limits.Memory, os.Getppid())

	p, bad := compile(hello.Source, hello.Limits)
	if bad != nil {
		return out.Encode(loadReply{Error: bad})
	}
	ask := func(q Question) (a Answer) {
		if err := errors.Join(out.Encode(report{Question: q}), in.Decode(&a)); err != nil {
			a.Fault = err.Error()
		}
		return a
	}
	err := out.Encode(loadReply{Shape: p.shape})
	for err == nil {
		var task Task
		if err = in.Decode(&task); err == nil {
			result := p.run(task, ask)
			checkMemory(hello.Limits.Memory)
			err = out.Encode(report{Result: result})
		}
	}
	return err
}

// watch ends the process when it holds too much memory, or has lost its parent.
func watch(limit int64, parent int) {
	for range time.Tick(50 * time.Millisecond) {
		checkMemory(limit)
		if os.Getppid() != parent {
			os.Exit(0)
		}
	}
}

func checkMemory(limit int64) {
	over := func() bool {
		heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
		metrics.Read(heap)
		return int64(heap[0].Value.Uint64()) > limit
	}
	if over() {
		runtime.GC()
		if over() {
			os.Exit(exitMemory)
		}
	}
}
