package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/lodestone/lodestone/internal/archive/datafolder"
	"github.com/lodestone/lodestone/internal/base/retry"
	"github.com/lodestone/lodestone/internal/roles/node"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/client"
	"github.com/lodestone/lodestone/internal/service/watch"
)

// A tail prints a watch's events, over as many connections as it takes.
type tail struct {
	*app
	why   client.Why
	name  string
	after string
	exit  bool
	left  int // events still to print; negative for any number

	watch watch.Status // as last seen
}

// tailPause is how long a tail leaves the folder to other commands between two connections.
const tailPause = 300 * time.Millisecond

func (a *app) watchTailCommand() *cobra.Command {
	t := &tail{app: a}
	cmd := &cobra.Command{
		Use:   "tail NAME",
		Short: "Print a watch's events, and go on as more come",
		Long: `Print a watch's events, and go on as more come.

It needs no server, and leaves the folder free for other commands. Each event has
an id; give the last that you dealt with as --after, and you see each once.`,
		Example: `  lodestone watch tail datasets
  lodestone watch tail datasets --after 41 --exit --json
  lodestone watch tail hourly --after 6 --count 1 --why`,
		Args: cobra.ExactArgs(1),
		RunE: action(func(ctx context.Context, args []string) error {
			t.name = args[0]
			if t.left <= 0 {
				t.left = -1
			}
			err := t.run(ctx)
			if !t.exit && ctx.Err() != nil {
				return nil
			}
			return err
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&t.after, "after", "0", `start after the event with this `+"`id`"+`, or after the "latest"`)
	flags.BoolVar(&t.exit, "exit", false, "end once the watch has caught up with the archive")
	flags.IntVar(&t.left, "count", 0, "end after this `number` of events")
	whyFlags(flags, &t.why)
	return cmd
}

func (t *tail) run(ctx context.Context) error {
	for hold := false; ; {
		done, err := t.readOnce(ctx, hold)
		if errors.Is(err, errBehind) {
			hold = true
			continue
		}
		// Once it has seen the watch, a tail goes on when the process that serves it ends.
		transient := errors.Is(err, api.ErrUnreachable) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) ||
			api.HasStatus(err, http.StatusServiceUnavailable)
		if done || err != nil && (!transient || t.exit || t.watch.Name == "") {
			return err
		}
		if err := retry.Sleep(ctx, tailPause); err != nil {
			return err
		}
		hold = false
	}
}

var errBehind = errors.New("the watch is behind, and no process holds the folder")

// readOnce prints the events that one connection gives. If no process holds the folder, it
// takes it only if hold is set, and only until the watch has caught up.
func (t *tail) readOnce(ctx context.Context, hold bool) (done bool, err error) {
	c, err := t.connect(ctx, node.Options{Archive: datafolder.Options{ToRead: !hold}})
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, c.Close(ctx)) }()
	if err := t.check(ctx, c.Client); err != nil {
		return false, err
	}
	running := c.link.Node == nil || c.link.Node.Folder.Held
	if !running && t.watch.Behind && (t.watch.Fault == "" || t.exit) {
		return false, errBehind
	}
	follow := c.link.Node == nil && !t.exit
	feed := client.Feed{After: t.after, Limit: int64(max(t.left, 0)), Follow: follow, Wait: running && !follow && t.watch.Fault == "", Why: t.why}
	err = c.WatchEvents(ctx, t.name, feed, func(e watch.Event) error {
		t.after, t.left = strconv.FormatInt(e.ID, 10), t.left-1
		return t.print(e)
	})
	if err == nil && t.exit && t.watch.Fault != "" {
		err = fmt.Errorf("watch %s is stuck: %s", t.name, t.watch.Fault)
	}
	return t.exit || t.left == 0, err
}

// check reads the watch's state, and reports a new fault.
func (t *tail) check(ctx context.Context, c client.Client) error {
	watch, err := c.Watch(ctx, t.name)
	if err != nil {
		return err
	}
	if t.watch.Name != "" && !watch.Created.Equal(t.watch.Created) {
		return fmt.Errorf("watch %s has been removed, and another has its name", t.name)
	}
	if watch.Fault != "" && watch.Fault != t.watch.Fault && !t.exit {
		t.note("The watch is stuck, and will be tried again: %s", watch.Fault)
	}
	t.watch = watch
	if t.after == "latest" {
		t.after = strconv.FormatInt(watch.Events, 10)
	}
	return nil
}

func (t *tail) print(e watch.Event) error {
	if t.json {
		return printJSON(t.stdout, e)
	}
	root := &tree{text: fmt.Sprintf("#%d %s at %s", e.ID, e.Type, stamp(e.Time))}
	if e.Window != nil {
		root.text = fmt.Sprintf("#%d %s from %s to %s", e.ID, e.Type, stamp(e.Window.Start), stamp(e.Window.End))
	}
	if e.Boolean != nil && len(e.Changes) == 0 {
		root.add("%t", *e.Boolean)
	}
	if h := e.Health; h != nil {
		root.add("%s", strings.TrimSuffix(fmt.Sprintf("%s was %s, and is %s: %s", h.Source, h.From, h.To, h.Reason), ": "))
	}
	explained := map[string]int{}
	for i, c := range e.Changes {
		text := map[watch.Op]string{watch.Added: "+ ", watch.Removed: "- "}[c.Op] + rowText(e.Variables, c.Row)
		if e.Boolean != nil {
			text = strconv.FormatBool(*e.Boolean)
		}
		row := root.add("%s%s", text, causesText(c))
		if c.Lineage == nil {
			continue
		}
		addLineage(row, i+1, *c.Lineage, explained)
		if c.Lineage.Next > 0 {
			row.add("more sources follow: add --why-offset %d", c.Lineage.Next)
		}
	}
	for _, f := range e.Findings {
		root.add("%s in %s %s: %s", f.Kind, f.By, f.Key, f.Text())
	}
	return root.print(t.stdout)
}

func causesText(c watch.Change) string {
	const shown = 3
	var causes []string
	for _, cause := range c.Captures[:min(len(c.Captures), shown)] {
		causes = append(causes, fmt.Sprintf("capture %d of %s", cause.Capture, cause.Document))
	}
	if more := len(c.Captures) - len(causes) + c.MoreCaptures; more > 0 {
		causes = append(causes, fmt.Sprintf("and %d more", more))
	}
	if len(causes) == 0 {
		return ""
	}
	return "  (" + strings.Join(causes, ", ") + ")"
}
