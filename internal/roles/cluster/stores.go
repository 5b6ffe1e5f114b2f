package cluster

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/service/repair"
	"github.com/lodestone/lodestone/rdfstore"
)

// Stores are the cluster's archive, as a member reaches it, and the NATS connection that it uses.
type Stores struct {
	archive.Archive
	Conn *nats.Conn
}

// OpenArchive reaches the store over conn, waiting for a controller to create it
// if it must. Temporary files go into a folder of their own within tempDir.
func (m *Member) OpenArchive(ctx context.Context, conn *nats.Conn, tempDir string) (_ *Stores, err error) {
	a := &Stores{Conn: conn, Archive: archive.Archive{Catalog: m.Catalog, Derived: catalog.Derived{Catalog: m.Catalog}}}
	if a.TempDir, err = os.MkdirTemp(tempDir, "lodestone-"); err != nil {
		return nil, err
	}
	storage := &lazyStorage{open: func() (warc.Storage, error) { return m.OpenCaptures(context.WithoutCancel(ctx), a.TempDir) }}
	if m.Captures != "" {
		_, err = storage.get()
	}
	if err == nil {
		a.Store, err = m.awaitStore(ctx, conn)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(a.TempDir))
	}
	a.Captures = warc.New(storage)
	reconcile := func(ctx context.Context) error {
		return repair.Reconcile(ctx, &a.Archive, func(note string) { m.Log.Warn(note) })
	}
	a.Catalog.GuardWrites(reconcile)
	return a, nil
}

// FindStore is rdfstore.Connect, but waits only a moment for the store to be created.
func FindStore(ctx context.Context, conn *nats.Conn) (*rdfstore.Store, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	return rdfstore.Connect(ctx, conn)
}

func (m *Member) awaitStore(ctx context.Context, conn *nats.Conn) (store *rdfstore.Store, err error) {
	err = Retry(ctx, m.Log, "waiting for a controller to found the store", func() error {
		store, err = FindStore(ctx, conn)
		return err
	})
	return store, err
}

// Close ends the use of the store and the captures. The catalog and the connection stay open.
func (a *Stores) Close() error {
	return errors.Join(a.Captures.Close(), a.Store.Close(), os.RemoveAll(a.TempDir))
}
