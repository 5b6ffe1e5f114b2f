package bench

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/internal/cli/bench/dataset"
	"github.com/lodestone/lodestone/internal/cli/bench/report"
	"github.com/lodestone/lodestone/internal/service/api"
)

// command returns a lodestone command that none of the user's settings reach.
func (b *Bench) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, b.Program, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "LODESTONE_") })
	return cmd
}

var endpoint = regexp.MustCompile(`(http://127\.0\.0\.1:\d+)/sparql`)

// withServerProcess has lodestone serve an archive with its cache off, and kills it after use. In one
// process, the client would wait its turn behind the crawler's goroutines, as no real client does.
func (b *Bench) withServerProcess(ctx context.Context, name, proxy string, use func(*api.Client) error) error {
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	cmd := b.command(ctx, "serve", "--data", b.folder(name), "--listen", "127.0.0.1:0", "--cache-size", "0", "--proxy", proxy)
	stderr, err := cmd.StderrPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	defer func() {
		kill()
		_ = cmd.Wait() // which says that it was killed
	}()
	var said []string
	for lines := bufio.NewScanner(stderr); lines.Scan(); said = append(said, lines.Text()) {
		if found := endpoint.FindStringSubmatch(lines.Text()); found != nil {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return withClient(found[1], use)
		}
	}
	return fmt.Errorf("lodestone serve did not start: %s", strings.Join(said, "\n"))
}

// OneShot compares a whole lodestone query of one subject with lodestone --version.
type OneShot struct {
	Query   Latency `json:"query"`
	Version Latency `json:"version"`
}

// oneShot runs the two commands by turns, on an archive that is closed.
func (b *Bench) oneShot(ctx context.Context, name, subject string) (OneShot, error) {
	const runs = 11
	command := func(lines int64, args ...string) func() error {
		return func() error {
			var out Answer
			var complaint strings.Builder
			cmd := b.command(ctx, args...)
			cmd.Stdout, cmd.Stderr = &out, &complaint
			if err := cmd.Run(); err != nil {
				return fmt.Errorf("lodestone %s: %w: %s", args[0], err, complaint.String())
			}
			if out.Rows < lines {
				return fmt.Errorf("lodestone %s gave no answer", strings.Join(args, " "))
			}
			return nil
		}
	}
	var query, version samples
	for i := range int64(runs) {
		b.show("one-shot queries", i, runs, "run")
		if err := version.time(command(1, "--version")); err != nil {
			return OneShot{}, err
		}
		if err := query.time(command(2, "query", "--data", b.folder(name), "--format", "tsv", dataset.Lookup(subject).Text)); err != nil {
			return OneShot{}, err
		}
	}
	return OneShot{query.latency(), version.latency()}, nil
}

func oneShotSection() report.Section {
	return report.Section{Title: "A one-shot query of one subject, median ms", Headings: []string{"ARCHIVE", "lodestone query", "lodestone --version", "DIFFERENCE"}}
}

func (o OneShot) addTo(s *report.Section, archive string) {
	if o.Query.Runs > 0 {
		s.Row(archive, report.Figure(o.Query.Median), report.Figure(o.Version.Median), fmt.Sprintf("%+.1f", o.Query.Median-o.Version.Median))
	}
}
