package watch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/watchdb"
	"github.com/lodestone/lodestone/internal/base/retry"
	"github.com/lodestone/lodestone/internal/service/watch/watermark"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
)

// Watches are the standing queries of an archive, as any process sees them.
type Watches struct{ Archive *archive.Archive }

// A Status is a watch, and how far it has come.
type Status struct {
	Spec
	Created time.Time `json:"created"`
	// Epoch is the last commit that has been dealt with. Behind is set if there is work to do.
	Epoch  rdfstore.Epoch `json:"epoch"`
	Behind bool           `json:"behind"`
	// Events is the id of the last event, and Delivered that of the last one that a webhook or subject took.
	Events    int64 `json:"events"`
	Delivered int64 `json:"delivered,omitempty"`
	// Closed is the event time up to which windows have fired. LateVersions counts the versions that came after theirs had.
	Closed       time.Time `json:"closed,omitzero"`
	LateVersions int64     `json:"late_versions,omitempty"`
	// Fault says why the watch is stuck, and DeliveryFault why its receiver is. Both are tried again.
	Fault         string `json:"fault,omitempty"`
	DeliveryFault string `json:"delivery_fault,omitempty"`

	id        watchdb.WatchID
	evaluated time.Time // when a watch on the lineage graph last read it
}

// The phases of a watch.
const (
	phaseRunning    = iota
	phaseInitial    // its whole answer is still to be delivered
	phaseNoGraphYet // a derived graph that has no commit to start at yet
)

// Add adds a watch. Its webhook is reached as network allows. The reply alone has its secret.
func (ws Watches) Add(ctx context.Context, spec Spec, network crawl.Access) (Status, error) {
	now := time.Now()
	_, badNetwork := crawl.Options{}.Transport(network)
	if err := cmp.Or(spec.normalize(now), badNetwork); err != nil {
		return Status{}, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	if err := cmp.Or(ws.Archive.Store.Sync(ctx), ws.checkGraphUnused(ctx, spec.Into)); err != nil {
		return Status{}, err
	}
	first, err := ws.firstAnswer(ctx, spec)
	if err == nil && spec.Source != "" {
		_, err = ws.Archive.Catalog.Sources.ByName(ctx, spec.Source)
	}
	if err != nil {
		return Status{}, err
	}
	hidden := secrets{spec.Webhook, spec.Secret, network}
	if u, err := url.Parse(spec.Webhook); err == nil && spec.Webhook != "" {
		spec.Webhook, spec.Secret = u.Scheme+"://"+u.Host, ""
	}
	err = ws.Archive.Catalog.Update(ctx, func(tx *catalog.Tx) error {
		id, err := tx.Watches.NewWatchID()
		if err != nil {
			return err
		}
		spec.Name = cmp.Or(spec.Name, strconv.FormatInt(int64(id), 10))
		shown, err1 := json.Marshal(spec)
		kept, err2 := json.Marshal(hidden)
		row := watchdb.Watch{ID: id, Name: spec.Name, Graph: spec.Into, Spec: string(shown), Access: string(kept), Created: now}
		if err := cmp.Or(err1, err2, checkConflicts(ctx, tx, row)); err != nil {
			return err
		}
		if first.Rows != nil {
			if err := tx.Watches.SaveAnswer(id, first); err != nil {
				return err
			}
		}
		return tx.Watches.AddWatch(row, spec.start(ws.Archive.Store.Now().Epoch(), now))
	})
	if err != nil {
		return Status{}, err
	}
	status, err := ws.Get(ctx, spec.Name)
	status.Secret = hidden.Secret
	return status, err
}

func (s *Spec) start(epoch rdfstore.Epoch, now time.Time) watchdb.Progress {
	p := watchdb.Progress{Generation: epoch.Generation, Position: epoch.Position}
	switch {
	case s.Trends:
		p.Closed = s.lastEnd(cmp.Or(s.From, now))
	case s.Window != 0:
		if !s.From.IsZero() {
			p.Position = 0
		}
	case s.Into != "":
		p.Phase = phaseNoGraphYet
	default:
		p.AsOf = s.From
		if s.Initial {
			p.Phase = phaseInitial
		}
	}
	return p
}

// checkGraphUnused refuses to derive a graph that holds something else.
func (ws Watches) checkGraphUnused(ctx context.Context, graph string) error {
	if graph == "" {
		return nil
	}
	now := ws.Archive.Store.Now()
	documents, err := now.DocumentsInGraph(ctx, rdf.IRI(graph))
	if err != nil {
		return err
	}
	history, err := now.History(ctx, graph)
	if err != nil {
		return err
	}
	if n := len(history); n > 0 && history[n-1].Quads > 0 {
		documents = slices.DeleteFunc(documents, func(document string) bool { return document == graph })
		if _, err := ws.Archive.Catalog.Watches.Derivation(ctx, history[n-1].Capture); errors.Is(err, catalog.ErrNotFound) {
			documents = append(documents, graph)
		} else if err != nil {
			return err
		}
	}
	if len(documents) > 0 {
		return fmt.Errorf("%w: the graph <%s> holds the statements of the document <%s>: choose another", ErrConflict, graph, documents[0])
	}
	return nil
}

func checkConflicts(ctx context.Context, tx *catalog.Tx, row watchdb.Watch) error {
	if _, err := tx.Watches.WatchNamed(ctx, row.Name); !errors.Is(err, catalog.ErrNotFound) {
		return cmp.Or(err, fmt.Errorf("%w: there is a watch named %s already", ErrConflict, row.Name))
	}
	if row.Graph == "" {
		return nil
	}
	if keeper, err := tx.Watches.WatchDeriving(ctx, row.Graph); err != nil || keeper != "" {
		return cmp.Or(err, fmt.Errorf("%w: watch %s keeps the graph <%s> already", ErrConflict, keeper, row.Graph))
	}
	rows, err := tx.Watches.Watches(ctx)
	if err == nil {
		_, err = newPlan(append(rows, row))
	}
	return err
}

// Remove ends a watch, and deletes its events. A graph that it derived stays as it is.
func (ws Watches) Remove(ctx context.Context, name string) error {
	return ws.Archive.Catalog.Update(ctx, func(tx *catalog.Tx) error {
		row, err := tx.Watches.WatchNamed(ctx, name)
		if err != nil {
			return err
		}
		return tx.Watches.RemoveWatch(row.ID, time.Now())
	})
}

// List returns the watches, the oldest first.
func (ws Watches) List(ctx context.Context) ([]Status, error) {
	rows, err := ws.Archive.Catalog.Watches.Watches(ctx)
	if err != nil {
		return nil, err
	}
	return ws.Statuses(ctx, rows)
}

// Get returns a watch. For an unknown name the error wraps catalog.ErrNotFound.
func (ws Watches) Get(ctx context.Context, name string) (Status, error) {
	row, err := ws.Archive.Catalog.Watches.WatchNamed(ctx, name)
	if err != nil {
		return Status{}, err
	}
	all, err := ws.Statuses(ctx, []watchdb.Watch{row})
	if len(all) == 0 {
		return Status{}, cmp.Or(err, fmt.Errorf("watch %q: %w", name, catalog.ErrNotFound))
	}
	return all[0], nil
}

// Statuses says how far some of the catalog's watches have come.
func (ws Watches) Statuses(ctx context.Context, rows []watchdb.Watch) ([]Status, error) {
	marks, err := watermark.Read(ctx, ws.Archive.Catalog, time.Now())
	if err != nil {
		return nil, err
	}
	all, now := []Status{}, ws.Archive.Store.Now().Epoch()
	for _, row := range rows {
		p, err := ws.Archive.Catalog.Watches.Progress(ctx, row.ID)
		if errors.Is(err, catalog.ErrNotFound) {
			continue // it has been removed
		}
		s := Status{
			id: row.ID, Created: row.Created, Epoch: rdfstore.Epoch{Generation: p.Generation, Position: p.Position}, Events: p.Events,
			Delivered: p.Delivered, Closed: p.Closed, LateVersions: p.Late, Fault: p.Fault, DeliveryFault: p.DeliveryFault,
		}
		if err = cmp.Or(err, json.Unmarshal([]byte(row.Spec), &s.Spec)); err != nil {
			return nil, err
		}
		s.Behind = p.Generation != now.Generation || p.Position < now.Position || p.Phase != phaseRunning || !p.AsOf.IsZero() || s.isDue(p, marks.Store)
		if s.readsLineage() {
			if s.evaluated, s.Behind, err = ws.lineageEvaluated(ctx, row.ID); err != nil {
				return nil, err
			}
		}
		s.Behind = s.Behind && !s.Health
		all = append(all, s)
	}
	return all, nil
}

// PollInterval is how often to ask the catalog for news of a watch.
const PollInterval = 50 * time.Millisecond

// CatchUp waits until a watch has dealt with what is committed now, and with the
// windows that the watermark has passed by now. Some process must run an Engine.
func (ws Watches) CatchUp(ctx context.Context, name string) (Status, error) {
	marks, err := watermark.Read(ctx, ws.Archive.Catalog, time.Now())
	if err = cmp.Or(err, ws.Archive.Store.Sync(ctx)); err != nil {
		return Status{}, err
	}
	for goal, start := ws.Archive.Store.Now().Epoch(), time.Now(); ; {
		s, err := ws.Get(ctx, name)
		if err != nil || !s.Behind {
			return s, err
		}
		p, err := ws.Archive.Catalog.Watches.Progress(ctx, s.id)
		switch {
		case err != nil:
			return s, err
		case p.Fault != "":
			return s, fmt.Errorf("watch %s is stuck: %s", name, p.Fault)
		case s.readsLineage() && s.evaluated.Before(start):
		case p.Generation == goal.Generation && p.Position >= goal.Position && p.Phase == phaseRunning && p.AsOf.IsZero() && !s.isDue(p, marks.Store):
			return ws.Get(ctx, name)
		}
		if err := retry.Sleep(ctx, PollInterval); err != nil {
			return s, err
		}
	}
}

// Events returns the next few of a watch's events after an id. There may be none yet.
func (ws Watches) Events(ctx context.Context, s Status, after int64) ([]watchdb.WatchEvent, error) {
	const batch = 16
	events, err := ws.Archive.Catalog.Watches.WatchEvents(ctx, s.id, after, batch)
	if err == nil && len(events) == 0 {
		_, err = ws.Archive.Catalog.Watches.Progress(ctx, s.id) // fails once the watch is removed
	}
	return events, err
}
