package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/datafolder"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/roles/cluster"
	"github.com/lodestone/lodestone/internal/service/repair"
	"github.com/lodestone/lodestone/internal/store/replicated"
)

// The settings that record a move: the archive's epoch when it began, and its folder once it is over.
const (
	movingSetting = "moving"
	movedSetting  = "moved"
)

// initStore makes the store, unless there is one.
func initStore(ctx context.Context, m *cluster.Member, conn *nats.Conn, opts replicated.ClusterOptions) error {
	if opts.LogReplicas == 0 && conn.ConnectedClusterName() != "" {
		opts.LogReplicas = 3
	}
	return cluster.Retry(ctx, m.Log, "cannot found the store yet", func() error { return replicated.InitCluster(ctx, conn, opts) })
}

// importArchive makes a new cluster go on from the archive in dir, which stays as it
// is. The store comes last, since the other roles wait for it. Any step may be repeated.
func importArchive(ctx context.Context, m *cluster.Member, conn *nats.Conn, dir string, opts replicated.ClusterOptions) error {
	switch moved, err := m.Catalog.Members.Setting(ctx, movedSetting); {
	case err != nil || moved == dir:
		return err
	case moved != "":
		return fmt.Errorf("the cluster already goes on from %s", moved)
	}
	if _, err := os.Stat(datafolder.StoreDir(dir)); err != nil {
		return fmt.Errorf("there is no archive: %w", err)
	}
	m.SetState("moving an archive in")
	reading := datafolder.Options{Shards: opts.Shards, ToRead: true}
	a, err := repair.Open(ctx, dir, reading, func(note string) { m.Log.Warn(note) })
	if err == nil && a.Held { // it needed recovery, and closing gives it its final epoch
		if err = a.Close(); err == nil {
			a, err = datafolder.Open(ctx, dir, reading)
		}
	}
	if err != nil {
		return err
	}
	if err := errors.Join(copyRecords(ctx, m, conn, a), a.Close()); err != nil {
		return err
	}
	opts.From = datafolder.StoreDir(dir)
	if err := initStore(ctx, m, conn, opts); err != nil {
		return err
	}
	m.Log.Info("waiting for a replica of each shard to take its files", "shards", a.Store.Shards())
	if err := replicated.SeedReplicas(ctx, conn, opts.From); err != nil {
		return err
	}
	m.Log.Info("the archive has moved in", "from", dir)
	return m.Catalog.Members.SetIfAbsent(ctx, movedSetting, dir)
}

// copyRecords copies the captures and then the catalog, unless that has been done.
func copyRecords(ctx context.Context, m *cluster.Member, conn *nats.Conn, a *datafolder.Folder) error {
	epoch := a.Store.Now().Epoch().String()
	began, err := m.Catalog.Members.Setting(ctx, movingSetting)
	if err != nil {
		return err
	}
	used := m.Catalog.CheckEmpty(ctx)
	if began == epoch && errors.Is(used, catalog.ErrNotEmpty) {
		return nil
	}
	if used != nil {
		return used
	}
	if store, err := cluster.FindStore(ctx, conn); err == nil && store.Close() == nil && began != epoch {
		return errors.New("the cluster already has a store: start this controller before any other")
	}
	storage, err := m.OpenCaptures(ctx, "")
	if err != nil {
		return err
	}
	files, err := copyCaptures(ctx, datafolder.CapturesDir(a.Dir), storage)
	if err != nil {
		return err
	}
	if err := m.Catalog.Members.SetIfAbsent(ctx, movingSetting, epoch); err != nil {
		return err
	}
	rows, err := m.Catalog.Import(ctx, a.Catalog)
	if err == nil {
		m.Log.Info("copied the captures and the catalog", "files", files, "rows", rows)
	}
	return err
}

func copyCaptures(ctx context.Context, dir string, to warc.Storage) (files int, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".warc.gz") {
			continue
		}
		if err := cmp.Or(ctx.Err(), copyFile(filepath.Join(dir, entry.Name()), to)); err != nil {
			return files, fmt.Errorf("copying %s: %w", entry.Name(), err)
		}
		files++
	}
	return files, nil
}

// copyFile leaves a file that is there already alone: none appears before it is whole.
func copyFile(path string, to warc.Storage) error {
	name := filepath.Base(path)
	if there, err := to.Open(name, 0); err == nil {
		return there.Close()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if folder, ok := to.(warc.Folder); ok {
		folder.Discard(name)
	}
	source, err := os.Open(path)
	if err != nil {
		return err
	}
	defer source.Close()
	file, err := to.Create(name)
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, source); err == nil {
		_, err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
