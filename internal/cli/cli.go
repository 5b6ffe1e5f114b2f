// Package cli is the command line. Its commands are clients of the HTTP interface,
// wherever the archive is; they read flags and files, and print.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/lodestone/lodestone/internal/cli/progress"
	"github.com/lodestone/lodestone/internal/service/api"
)

// Exit statuses.
const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
)

// version is set when a release is built.
var version string

var errInterrupted = errors.New("interrupted")

// An app is what every command shares.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	interrupted    <-chan struct{} // closed by Ctrl-C

	data, server, token string
	json                bool
	temporary           bool // the archive ends with the command, so there is nothing to suggest
}

// Main runs the lodestone command and returns its exit status.
func Main(args []string) int {
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	return a.execute(a.rootCommand(), args)
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "lodestone",
		Short: "Crawl linked data, keep every version, and query any moment of it",
		Example: `  lodestone demo
  lodestone crawl https://example.org/catalog --depth 2
  lodestone query 'SELECT * { ?s ?p ?o } LIMIT 10'`,
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.data, "data", defaultData, "the archive's `folder`")
	flags.StringVar(&a.server, "server", "", "the `URL` of a server to use in place of a folder")
	flags.StringVar(&a.token, "token", "", "the server's secret `token`")
	flags.BoolVar(&a.json, "json", false, "report in JSON")
	withEnvironment(flags, "data", "server", "token")

	addGroup(root, "Getting data in", a.demoCommand(), a.crawlCommand(), a.sourceCommand(), a.jobsCommand(), a.logCommand(), a.loadCommand(), a.convertCommand())
	addGroup(root, "Choosing what is kept", a.recipeCommand(), a.replayCommand())
	addGroup(root, "Getting answers out", a.queryCommand(), a.searchCommand(), a.validateCommand(), a.exportCommand(), a.serveCommand())
	addGroup(root, "History and lineage", a.historyCommand(), a.diffCommand(), a.whenCommand(), a.whyCommand(), a.captureCommand())
	addGroup(root, "Standing queries", a.watchCommand(), a.trendsCommand(), a.watermarkCommand())
	addGroup(root, "Upkeep", a.statusCommand(), a.checkCommand(), a.compactCommand(), a.backupCommand(), a.restoreCommand(), a.reshardCommand(), a.expireCommand(), a.forgetCommand(), a.benchCommand())
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}

// execute runs a program's command. The first Ctrl-C asks it to stop, and a second kills it.
func (a *app) execute(root *cobra.Command, args []string) int {
	collectLessOften()
	ctx, interrupt := context.WithCancelCause(context.Background())
	defer interrupt(nil)
	signals, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(signals, func() {
		stop()
		interrupt(errInterrupted)
	})

	a.interrupted = ctx.Done()
	root.Version, root.SilenceErrors, root.SilenceUsage = versionText(), true, true
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error { return readEnvironment(cmd.Flags()) }
	root.SetArgs(args)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitDone
	}
	for i, line := range strings.Split(strings.TrimSpace(err.Error()), "\n") {
		if i == 0 {
			line = root.Name() + ": " + line
		}
		a.note("%s", strings.ReplaceAll(line, "\t", "  "))
	}
	if errors.As(err, new(failure)) {
		return exitFailed
	}
	a.note("See '%s --help'.", command.CommandPath())
	return exitUsage
}

func versionText() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

// A failure is an error of a command whose arguments were valid. All others are errors of usage.
type failure struct{ error }

type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func usage(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}

// action adapts a command's body to cobra.
func action(run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		err := run(cmd.Context(), args)
		if err == nil || errors.As(err, new(usageError)) {
			return err
		}
		if errors.Is(err, context.Canceled) && cmd.Context().Err() != nil {
			err = errInterrupted
		}
		return failure{err}
	}
}

// note prints a line on standard error.
func (a *app) note(format string, args ...any) {
	fmt.Fprintln(a.stderr, progress.Printable(fmt.Sprintf(format, args...)))
}

// say prints a line on standard output.
func (a *app) say(format string, args ...any) {
	fmt.Fprintln(a.stdout, progress.Printable(fmt.Sprintf(format, args...)))
}

// suggest prints a command to run next, on the same archive.
func (a *app) suggest(purpose, command string) {
	switch {
	case a.temporary:
		return
	case a.server != "":
		command += " --server " + quote(a.server)
	case a.data != defaultData:
		command += " --data " + quote(a.data)
	}
	a.note("%s: lodestone %s", purpose, command)
}

// quote makes text one word for a POSIX shell.
func quote(text string) string {
	if text != "" && strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:=@") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func printJSON[T any](w io.Writer, value T) error { return api.NewEncoder(w).Encode(value) }

// printEach prints a line of JSON for each value.
func printEach[T any](w io.Writer, values []T) error {
	for _, value := range values {
		if err := printJSON(w, value); err != nil {
			return err
		}
	}
	return nil
}

// asUsage turns a server's 400 into an error of usage.
func asUsage(err error) error {
	if api.HasStatus(err, http.StatusBadRequest) {
		return usage(err)
	}
	return err
}
