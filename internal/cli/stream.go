package cli

import (
	"context"
	"io"
	"os"

	"github.com/lodestone/lodestone/internal/cli/progress"
)

// openInput opens a file, or standard input for "-". Ctrl-C ends a read that is waiting.
func (a *app) openInput(name string) (io.ReadCloser, error) {
	if name == "-" {
		return interruptible(a.interrupted, io.NopCloser(a.stdin)), nil
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		return file, nil
	}
	return interruptible(a.interrupted, file), nil
}

// interruptible reads a stream on a goroutine of its own, since nothing can call off
// a read of a terminal or an inherited pipe.
func interruptible(done <-chan struct{}, stream io.ReadCloser) io.ReadCloser {
	r, w := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		defer stream.Close()
		_, err := io.CopyBuffer(w, stream, make([]byte, 256<<10))
		ended <- err
	}()
	go func() {
		select {
		case err := <-ended:
			w.CloseWithError(err)
		case <-done:
			w.CloseWithError(context.Canceled)
		}
	}()
	return r
}

// meterOutput is where the progress of reading inputs goes. A live line would be
// drawn over what is typed, so there is none while a terminal is read.
func (a *app) meterOutput(inputs ...input) io.Writer {
	for _, in := range inputs {
		if in.path == "-" && isTerminalInput(a.stdin) {
			a.note("Reading from the terminal: Ctrl-D ends the input.")
			return progress.Quiet(a.stderr)
		}
	}
	return a.stderr
}
