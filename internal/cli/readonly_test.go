//go:build unix

package cli_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestAReadOnlyFolderIsReadAndNamedAsSuch(t *testing.T) {
	t.Parallel()
	if os.Geteuid() == 0 {
		t.Skip("no folder is read-only to root")
	}
	data := t.TempDir()
	chmod := func(mode string) {
		if out, err := exec.Command("chmod", "-R", mode, data).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	run(t, "load", "-", "--data", data)
	chmod("a-w")
	defer chmod("u+w")
	run(t, "query", "ASK {}", "--data", data)
	if p := command(t, "load", "-", "--data", data); p.Run() == nil || !strings.Contains(p.stderr.String(), "read-only") {
		t.Errorf("load said: %s", &p.stderr)
	}
}
