// Package repair makes the catalog, the store and the WARC files agree again after one
// of them has lost its last writes, as a damaged disk or a database's failover can cause.
// The store can say which captures it came from, the catalog which versions were
// acknowledged, and the WARC files have the bytes. docs/durability.md describes the cases.
package repair

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/rdfstore"
)

// ErrStoreBehind is wrapped by the refusal to write to a store that has lost commits, and would use their epochs again.
var ErrStoreBehind = errors.New("the commit log has lost writes that were acknowledged")

// A Report is told what was found and done, a sentence at a time.
type Report func(note string)

// listedDocuments is how many documents a report names, for each kind of loss.
const listedDocuments = 20

type mender struct {
	archive *archive.Archive
	report  Report
}

func (m mender) notef(format string, args ...any) { m.report(fmt.Sprintf(format, args...)) }

// Reconcile compares the catalog with the store, and mends what either has lost. It
// looks only at what came after the catalog's last commit mark, unless that shows a loss.
func Reconcile(ctx context.Context, a *archive.Archive, report Report) error {
	return mender{a, report}.reconcile(ctx, false)
}

func (m mender) reconcile(ctx context.Context, whole bool) error {
	mark, reached, err := m.lastMark(ctx)
	if err != nil {
		return err
	}
	now := m.archive.Store.Now()
	if !reached && mark.Generation >= now.Epoch().Generation {
		return fmt.Errorf("%w: the catalog has recorded epoch %s, and the store is at %s. Nothing more is written: "+
			"bring back the NATS servers that have them, or restore a backup with 'lodestone restore'", ErrStoreBehind, mark, now.Epoch())
	}
	since := mark
	if whole || !reached || mark == (rdfstore.Epoch{}) {
		since, whole = rdfstore.Epoch{}, true
	}
	stored, err := m.recoverCaptures(ctx, now, since)
	if err == nil && whole {
		err = m.recoverVersions(ctx, stored)
	}
	if epoch := m.archive.Store.Now().Epoch(); err == nil && epoch != mark {
		if m.archive.Catalog.IsShared() { // others may have committed since the comparison
			epoch = now.Epoch()
		}
		err = m.archive.Catalog.Update(ctx, func(tx *catalog.Tx) error { return tx.Captures.ReplaceCommitMarks(capturedb.CommitMark(epoch)) })
	}
	return err
}

// lastMark returns the last epoch that the catalog has recorded, and whether the store has had it.
func (m mender) lastMark(ctx context.Context) (mark rdfstore.Epoch, reached bool, err error) {
	last, err := m.archive.Catalog.Captures.LastCommitMark(ctx)
	if err == nil {
		err = m.archive.Store.Sync(ctx)
	}
	if err != nil {
		return mark, false, err
	}
	_, unknown := m.archive.Store.At(time.Time{}, rdfstore.Epoch(last))
	return rdfstore.Epoch(last), unknown == nil, nil
}

// hasVersion asks the present store for the version of a capture and run.
func (m mender) hasVersion(ctx context.Context, document string, capture int64, run int) (bool, error) {
	if err := m.archive.Store.Sync(ctx); err != nil {
		return false, err
	}
	history, err := m.archive.Store.Now().History(ctx, document)
	return slices.ContainsFunc(history, func(v rdfstore.StoredVersion) bool { return v.Capture == capture && v.Run >= run }), err
}

// resetDocument makes the catalog's note of a document say what the store shows, and nothing of its last body.
func (m mender) resetDocument(ctx context.Context, tx *catalog.Tx, name string) error {
	history, err := m.archive.Store.Now().History(ctx, name)
	if err == nil {
		err = tx.Captures.RemoveDocuments([]capturedb.Capture{{Document: name}})
	}
	if err != nil || len(history) == 0 {
		return err
	}
	last := history[len(history)-1]
	return tx.Captures.SaveDocument(name, capturedb.Document{Checked: last.Time, CurrentDigest: digestOf(last)})
}

func digestOf(v rdfstore.StoredVersion) []byte {
	if v.Quads == 0 {
		return nil
	}
	return v.Digest[:]
}
