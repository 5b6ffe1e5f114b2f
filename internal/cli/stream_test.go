//go:build unix

package cli_test

import (
	"bytes"
	"os"
	"strings"
	"testing"
	"time"
)

func TestOneInterruptEndsAWaitForInput(t *testing.T) {
	t.Parallel()
	for _, args := range []string{"load -", "convert -", "query -", "crawl --seeds - --detach"} {
		p := command(t, append(strings.Fields(args), "--data", t.TempDir())...)
		stdin, err := p.StdinPipe()
		if err == nil {
			err = p.Start()
		}
		if err == nil { // more than a pipe holds, so the command is reading by the end of it
			_, err = stdin.Write(bytes.Repeat([]byte("# a comment\n"), 30_000))
		}
		if err == nil {
			err = p.Process.Signal(os.Interrupt)
		}
		if err != nil {
			t.Fatal(err)
		}
		giveUp := time.AfterFunc(time.Minute, func() { _ = p.Process.Kill() })
		_ = p.Wait()
		giveUp.Stop()
		if p.ProcessState.ExitCode() != 1 || !strings.Contains(p.stderr.String(), "interrupted") {
			t.Errorf("%s: %v: %s", args, p.ProcessState, &p.stderr)
		}
	}
}
