package rdfstore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/base/atomicfile"
	"github.com/lodestone/lodestone/internal/base/vfs"
	"github.com/lodestone/lodestone/internal/store/remote"
	"github.com/lodestone/lodestone/internal/store/shard"
)

// An Image is the store at one epoch, as files for a backup. It stays readable while the store goes on.
type Image struct {
	layout layout
	shards []func(context.Context, func(shard.Piece) error) error
}

// Image returns the present as files. On one machine it waits for a checkpoint.
// A cluster's files are fetched as they are sent, and may hold later commits, which Restore leaves out.
func (s *Store) Image(ctx context.Context) (*Image, error) {
	end, err := s.beginWrite()
	if err != nil {
		return nil, err
	}
	defer end()
	image := &Image{layout: layout{ID: s.folder.ID, Generation: s.folder.Generation, Ancestors: s.folder.Ancestors, Closed: true}}
	if s.cluster != nil {
		err = image.ofCluster(ctx, s)
	} else {
		err = s.applier.do(ctx, func() error { return image.ofShards(s.applier) })
	}
	if err != nil {
		return nil, err
	}
	image.layout.Shards = len(image.shards)
	return image, nil
}

func (image *Image) ofShards(a *applier) error {
	if err := a.save(); err != nil {
		return err
	}
	image.layout.Image = new(a.store.Now().epoch)
	for _, sh := range a.shards {
		files, err := sh.Image()
		if err != nil {
			return err
		}
		image.shards = append(image.shards, func(_ context.Context, send func(shard.Piece) error) error { return files.Send(send) })
	}
	return nil
}

func (image *Image) ofCluster(ctx context.Context, s *Store) error {
	err := s.Sync(ctx)
	now := s.Now()
	image.layout.Image = new(now.epoch)
	for _, sh := range now.shards {
		image.shards = append(image.shards, func(ctx context.Context, send func(shard.Piece) error) error {
			return sh.(remote.Shard).Each(ctx, remote.Request{Method: remote.Copy}, func(r *remote.Reply) error {
				return send(shard.Piece{Name: r.Name, Stamp: r.Stamp, Data: r.Data})
			})
		})
	}
	return err
}

// Epoch returns the epoch that the image holds.
func (image *Image) Epoch() Epoch { return *image.layout.Image }

// Send verifies each file and passes it on in pieces. A name is a path with
// slashes, and a stamp is a hash of the whole file.
func (image *Image) Send(ctx context.Context, send func(name, stamp string, piece []byte) error) error {
	within := func(dir string) func(shard.Piece) error {
		return func(p shard.Piece) error { return send(path.Join(dir, p.Name), p.Stamp, p.Data) }
	}
	for i, sendShard := range image.shards {
		if err := sendShard(ctx, within(new(folder).shardDir(i))); err != nil {
			return err
		}
	}
	content, err := atomicfile.Encode(layoutVersion, &image.layout)
	if err != nil {
		return err
	}
	return shard.SendFile(layoutName, content, within(""))
}

// Restore makes a store of a folder that holds the files of an Image. The store
// begins a new generation, and still answers for the epochs up to the image's.
func Restore(ctx context.Context, dir string) (err error) {
	f, err := lockFolder(dir, vfs.Disk(), false)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.unlock()) }()
	found, err := atomicfile.Read[layout](f.fs, filepath.Join(dir, layoutName), layoutVersion)
	if err != nil {
		return err
	}
	if f.layout = *found; f.Image == nil {
		return fmt.Errorf("%s is a store, not an image of one", dir)
	}
	shards, err := f.openShards()
	if err != nil {
		return err
	}
	next, cut := *f, f.Image.Position
	next.Image, next.Generation, next.Ancestors = nil, nextGeneration(f.Generation), map[uint32]uint64{f.Generation: cut}
	maps.Copy(next.Ancestors, f.Ancestors)
	if slices.ContainsFunc(shards, func(sh *shard.Shard) bool { return sh.View().Epoch() > cut }) {
		return f.rebuild(ctx, &next, shards, cut, cut)
	}
	for _, sh := range shards {
		if err := sh.Rewind(cut); err != nil {
			return err
		}
	}
	return next.markClosed()
}

// nextGeneration goes by the clock, so that two restores of one backup do not
// give the same epoch two meanings.
func nextGeneration(last uint32) uint32 {
	seconds := time.Since(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)) / time.Second
	return max(last+1, uint32(max(seconds, 0)))
}
