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
	"github.com/lodestone/lodestone/internal/roles/node"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/watch"
)

// A tail prints a watch's events, over as many connections as it takes.
type tail struct {
	*app
	whyFlags
	name  string
	after string
	exit  bool
	left  int // events still to print; negative for any number

	watch watch.Status // as last seen
}

// tailPause is how long a tail leaves a folder to others between two looks.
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
			if t.name = args[0]; t.left <= 0 {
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
	t.register(flags)
	return cmd
}

func (t *tail) run(ctx context.Context) error {
	for hold := false; ; {
		done, err := t.look(ctx, hold)
		if errors.Is(err, errBehind) {
			hold = true
			continue
		}
		// Once it has begun, a tail outlasts the processes that serve it.
		refusal := new(api.Error)
		passing := errors.Is(err, api.ErrUnreachable) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) ||
			errors.As(err, &refusal) && refusal.Status == http.StatusServiceUnavailable
		if done || err != nil && (!passing || t.exit || t.watch.Name == "") {
			return err
		}
		select {
		case <-time.After(tailPause):
			hold = false
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

var errBehind = errors.New("the watch is behind, and no process holds the folder")

// look prints what one connection gives. If the folder is free it holds it only
// if told to, and only until the watch has caught up.
func (t *tail) look(ctx context.Context, hold bool) (done bool, err error) {
	c, err := t.connect(ctx, node.Options{Archive: datafolder.Options{ToRead: !hold}})
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, c.Close(ctx)) }()
	if err := t.check(ctx, c.Client); err != nil {
		return false, err
	}
	running := c.Node == nil || c.Node.Folder.Held
	if !running && t.watch.Behind && (t.watch.Fault == "" || t.exit) {
		return false, errBehind
	}
	follow := c.Node == nil && !t.exit
	p := params{}.text("after", t.after).flag("follow", follow).flag("wait", running && !follow && t.watch.Fault == "")
	if t.why {
		t.addWhy(p)
	}
	if t.left > 0 {
		p.text("limit", strconv.Itoa(t.left))
	}
	err = api.Each(ctx, c.Client, api.Request{Path: watchPath(t.name) + "/events", Params: p.values()}, func(e watch.Event) error {
		t.after, t.left = strconv.FormatInt(e.ID, 10), t.left-1
		return t.print(e)
	})
	if err == nil && t.exit && t.watch.Fault != "" {
		err = fmt.Errorf("watch %s is stuck: %s", t.name, t.watch.Fault)
	}
	return t.exit || t.left == 0, err
}

// check reads the watch's state, and tells of a new fault.
func (t *tail) check(ctx context.Context, c *api.Client) error {
	watch, err := api.Call[watch.Status](ctx, c, api.Request{Path: watchPath(t.name)})
	if err != nil {
		return err
	}
	if t.watch.Name != "" && !watch.Created.Equal(t.watch.Created) {
		return fmt.Errorf("watch %s has been removed, and another has its name", t.name)
	}
	if watch.Fault != "" && watch.Fault != t.watch.Fault && !t.exit {
		t.note("The watch is stuck, and will be tried again: %s", watch.Fault)
	}
	if t.watch = watch; t.after == "latest" {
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
		if addLineage(row, i+1, *c.Lineage, explained); c.Lineage.Next > 0 {
			row.add("more sources follow: add --why-offset %d", c.Lineage.Next)
		}
	}
	for _, f := range e.Findings {
		root.add("%s in %s %s: %s", f.Kind, f.By, f.Key, findingText(f))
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
