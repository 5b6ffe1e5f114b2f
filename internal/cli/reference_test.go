package cli

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var update = flag.Bool("update", false, "write docs/reference.md anew")

const referenceHead = `# Reference

Each command's help. [commands.md](commands.md) has what they share.
This page is written by ` + "`go test ./internal/cli -run Reference -update`.\n"

func describe(t *testing.T, page *strings.Builder, cmd *cobra.Command) {
	if cmd.Hidden {
		return
	}
	if !strings.Contains(cmd.Example, cmd.CommandPath()) {
		t.Errorf("%s has no example", cmd.CommandPath())
	}
	about := cmd.Long
	if about == "" {
		about = cmd.Short + "."
	}
	fmt.Fprintf(page, "\n## %s\n\n```text\n%s\n\n%s\n\n%s\n```\n", cmd.CommandPath(), strings.TrimSuffix(cmd.UseLine(), " [flags]"), about, cmd.Example)
	head := "\n| Flag | |\n|---|---|\n"
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(f)
		if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, f.DefValue) {
			usage += " (default " + f.DefValue + ")"
		}
		if !f.Hidden {
			fmt.Fprintf(page, "%s| `%s` | %s |\n", head, strings.TrimSpace("--"+f.Name+" "+value), strings.NewReplacer("|", `\|`, "$", "").Replace(usage))
			head = ""
		}
	})
	for _, sub := range cmd.Commands() {
		describe(t, page, sub)
	}
}

func TestReference(t *testing.T) {
	var page strings.Builder
	page.WriteString(referenceHead)
	for _, program := range []func(*app) *cobra.Command{(*app).rootCommand, (*app).controllerCommand, (*app).crawlerCommand, (*app).storeCommand, (*app).viewerCommand} {
		describe(t, &page, program(new(app)))
	}
	const path = "../../docs/reference.md"
	if *update {
		if err := os.WriteFile(path, []byte(page.String()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if written, _ := os.ReadFile(path); string(written) != page.String() {
		t.Error("docs/reference.md is out of date: run this test with -update")
	}
}
