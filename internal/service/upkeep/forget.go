package upkeep

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/service/watch"
	"github.com/lodestone/lodestone/rdf"
)

// ErrInvalid is wrapped by the error for a Request that cannot be understood.
var ErrInvalid = errors.New("cannot forget that")

// A Request says what to forget. One that names nothing only finishes those that were interrupted.
type Request struct {
	weburl.Selection
	// Reason goes into the record.
	Reason string `json:"reason,omitempty"`
	// DryRun only counts.
	DryRun bool `json:"dry_run,omitempty"`
}

// Forgotten is the record of a forgetting, and what its user should know.
type Forgotten struct {
	capturedb.Forgetting
	// Resumed counts the interrupted forgettings that were finished first.
	Resumed int      `json:"resumed,omitempty"`
	Notes   []string `json:"notes,omitempty"`
}

type forgetter struct {
	*archive.Archive
	result Forgotten
}

// Forget erases documents from every epoch of the store, from the WARC files and
// from the catalog. Each step can be repeated, so a later call finishes what a crash interrupts.
func Forget(ctx context.Context, archive *archive.Archive, request Request) (forgotten Forgotten, err error) {
	err = archive.Catalog.ExcludingExpiry(ctx, func(ctx context.Context) (err error) {
		forgotten, err = forget(ctx, archive, request)
		return err
	})
	return forgotten, err
}

func forget(ctx context.Context, archive *archive.Archive, request Request) (Forgotten, error) {
	f := &forgetter{Archive: archive}
	earlier, err := f.Catalog.Captures.Forgettings(ctx)
	if err != nil {
		return f.result, err
	}
	for _, e := range earlier {
		if e.Finished.IsZero() && !request.DryRun {
			if err := f.run(ctx, &e); err != nil {
				return f.result, err
			}
			f.result.Resumed++
		}
	}
	if len(request.Documents)+len(request.Hosts) == 0 {
		return f.result, nil
	}
	if err := f.plan(ctx, request, earlier); err != nil || request.DryRun {
		return f.result, err
	}
	if err := f.Catalog.Frontier.CheckIdle(ctx, f.result.Selection); err != nil {
		return f.result, err
	}
	if err := f.Catalog.Update(ctx, func(tx *catalog.Tx) error { return tx.Captures.BeginForgetting(&f.result.Forgetting) }); err != nil {
		return f.result, err
	}
	err = f.run(ctx, &f.result.Forgetting)
	return f.result, err
}

func (f *forgetter) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(f.result.Notes, note) {
		f.result.Notes = append(f.result.Notes, note)
	}
}

// plan finds what a request names. A name that means nothing is an error, since it may be a slip.
func (f *forgetter) plan(ctx context.Context, request Request, earlier []capturedb.Forgetting) error {
	f.result.Reason, f.result.Started = request.Reason, time.Now().UTC().Truncate(time.Microsecond)
	for _, name := range request.Documents {
		document, err := f.documentNamed(ctx, name)
		if err != nil {
			return err
		}
		f.result.Selection.Documents = append(f.result.Selection.Documents, document)
	}
	for _, name := range request.Hosts {
		host, err := hostNamed(name)
		if err != nil {
			return err
		}
		f.result.Selection.Hosts = append(f.result.Selection.Hosts, host)
	}
	captures, err := f.Catalog.Captures.CapturesIn(ctx, f.result.Selection)
	if err != nil {
		return err
	}
	documents, hosts := make(map[string]bool), make(map[string]bool)
	for _, c := range captures {
		documents[c.Document], hosts[strings.ToLower(weburl.Host(c.Document))] = true, true
		if c.Status/100 == 3 && c.Original == 0 && slices.Contains(f.result.Selection.Documents, c.Document) {
			f.note("%s has redirected. Where it led is another document: 'lodestone why' names it.", c.Document)
		}
	}
	f.result.Documents, f.result.Captures = int64(len(documents)), int64(len(captures))
	for _, name := range slices.Concat(f.result.Selection.Documents, f.result.Selection.Hosts) {
		again := func(e capturedb.Forgetting) bool {
			return e.Selection.Has(name) || slices.Contains(e.Selection.Hosts, name)
		}
		if !documents[name] && !hosts[name] && !slices.ContainsFunc(earlier, again) {
			return fmt.Errorf("nothing is forgotten, since the archive has nothing of %s: %w", name, catalog.ErrNotFound)
		}
	}
	return errors.Join(f.noteRepliesLeft(ctx, captures), f.noteRecordsLeft(ctx, captures))
}

// documentNamed returns a name as it is or, if no document has that, as a crawl would write it.
func (f *forgetter) documentNamed(ctx context.Context, name string) (string, error) {
	if !rdf.IsAbsolute(name) {
		return "", fmt.Errorf("%w: a document's name is an absolute IRI, not %q", ErrInvalid, name)
	}
	captures, err := f.Catalog.Captures.CapturesOf(ctx, name)
	if url, bad := weburl.Normalize(name); bad == nil && len(captures) == 0 {
		name = url
	}
	return name, err
}

func hostNamed(name string) (string, error) {
	url := name
	if !strings.Contains(url, "://") {
		url = "http://" + url
	}
	url, err := weburl.Normalize(url)
	if err != nil || weburl.Target(url) != "/" {
		return "", fmt.Errorf("%w: a host is named as example.org or example.org:8080, not %q", ErrInvalid, name)
	}
	return weburl.Host(url), nil
}

func (f *forgetter) run(ctx context.Context, record *capturedb.Forgetting) error {
	err := f.erase(ctx, record.Selection)
	if err == nil {
		record.Finished = time.Now().UTC().Truncate(time.Microsecond)
		err = f.Catalog.Update(ctx, func(tx *catalog.Tx) error { return tx.Captures.FinishForgetting(record) })
	}
	if err != nil {
		return fmt.Errorf("the forgetting of %s is not finished, and 'forget --resume' goes on with it: %w", record.Selection, err)
	}
	return nil
}

// erase goes round until it finds no capture, since one may be written meanwhile.
// Captures go last, so that every version can always say where it came from.
func (f *forgetter) erase(ctx context.Context, s weburl.Selection) error {
	const rounds = 5
	for round := 0; ; round++ {
		captures, err := f.Catalog.Captures.CapturesIn(ctx, s)
		if err != nil {
			return err
		}
		if round > 0 && len(captures) == 0 {
			break
		}
		if round == rounds {
			return fmt.Errorf("it is being written as fast as it is erased: %w", frontierdb.ErrBusy)
		}
		if err := f.eraseCaptures(ctx, s, captures); err != nil {
			return err
		}
	}
	if err := f.Catalog.Update(ctx, func(tx *catalog.Tx) error { return tx.EraseTraces(s) }); err != nil {
		return err
	}
	if f.Derived != nil {
		if err := f.Derived.Clear(ctx); err != nil {
			return err
		}
	}
	watches, err := watch.Redact(ctx, f.Catalog, s.Has)
	if err != nil {
		return err
	}
	if len(watches) > 0 {
		f.note("First answers, counts and derived graphs of watches may still quote it. To be rid of them, remove the watches and forget their graphs: %s.", strings.Join(watches, ", "))
	}
	return f.Catalog.Vacuum(ctx)
}

func (f *forgetter) eraseCaptures(ctx context.Context, s weburl.Selection, captures []capturedb.Capture) error {
	inBatches := func(step func(*catalog.Tx, []capturedb.Capture) error) error {
		for batch := range slices.Chunk(captures, 1000) {
			if err := f.Catalog.Update(ctx, func(tx *catalog.Tx) error { return step(tx, batch) }); err != nil {
				return err
			}
		}
		return nil
	}
	if err := inBatches(func(tx *catalog.Tx, c []capturedb.Capture) error { return tx.Captures.RemoveDocuments(c) }); err != nil { // or a revisit would point at a content that is gone
		return err
	}
	if err := f.Store.Forget(ctx, s.Documents, s.Hosts); err != nil {
		return err
	}
	if err := f.eraseRecords(ctx, s, captures); err != nil {
		return err
	}
	return inBatches((*catalog.Tx).EraseCaptures)
}
