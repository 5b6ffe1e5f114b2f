// Package progress shows long work: as a live line on a terminal, and as a plain
// line now and then anywhere else.
package progress

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"
)

const (
	liveEvery  = 150 * time.Millisecond
	plainEvery = 5 * time.Second
)

// A State is how far some work has come.
type State struct {
	Done, Total int64 // Total is 0 if it is not known
	Text        string
	// Resting says that nothing is going on, so a plain line need not be repeated.
	Resting bool
}

// A Meter shows the state of one piece of work.
type Meter struct {
	mu      sync.Mutex
	out     io.Writer
	stop    chan struct{}
	stopped sync.WaitGroup
}

// IsTerminal reports whether w is a terminal.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

type quiet struct{ io.Writer }

// Quiet returns a writer on which a Meter shows nothing but what Printf is given.
func Quiet(w io.Writer) io.Writer { return quiet{w} }

// Start shows what state returns, which other goroutines will call, until Stop.
func Start(w io.Writer, state func() State) *Meter {
	m := &Meter{out: w, stop: make(chan struct{})}
	if _, silent := w.(quiet); silent {
		return m
	}
	if !IsTerminal(w) {
		var last State
		m.stopped.Go(func() {
			m.every(plainEvery, func() {
				if s := state(); !s.Resting || s != last {
					m.Printf("%s", s.Text)
					last = s
				}
			})
		})
		return m
	}
	const steps = 1000
	bars := mpb.New(mpb.WithOutput(w), mpb.WithWidth(24), mpb.WithRefreshRate(liveEvery))
	bar := bars.AddBar(steps, mpb.BarRemoveOnComplete(),
		mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return Printable(state().Text) })))
	m.out = bars
	m.stopped.Go(func() {
		m.every(liveEvery, func() {
			if s := state(); s.Total > 0 {
				bar.SetCurrent(min(steps*s.Done/s.Total, steps-1))
			}
		})
		bar.SetCurrent(steps)
		bars.Wait()
	})
	return m
}

func (m *Meter) every(interval time.Duration, tick func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			tick()
		case <-m.stop:
			return
		}
	}
}

// Printf prints a line above the meter.
func (m *Meter) Printf(format string, args ...any) {
	m.mu.Lock()
	defer m.mu.Unlock()
	fmt.Fprintln(m.out, Printable(fmt.Sprintf(format, args...)))
}

// Stop takes the meter away.
func (m *Meter) Stop() {
	close(m.stop)
	m.stopped.Wait()
}

// Printable writes control characters as escapes, so that text from the web
// stays on its line and cannot command a terminal.
func Printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			fmt.Fprintf(&b, `\u%04X`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
