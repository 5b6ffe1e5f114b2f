package folder

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/base/atomicfile"
	"github.com/lodestone/lodestone/internal/base/vfs"
	"github.com/lodestone/lodestone/internal/store/shard"
	"github.com/lodestone/lodestone/internal/store/snapshot"
)

// An Image is the store at one epoch, as files for a backup. It stays readable while the store goes on.
type Image struct {
	layout Layout
	shards []ShardFiles
}

// ShardFiles passes the files of one shard to send, in pieces.
type ShardFiles func(ctx context.Context, send func(shard.Piece) error) error

// NewImage returns the image of a store's shards, which hold at least the given epoch.
func NewImage(of Layout, epoch snapshot.Epoch, shards []ShardFiles) *Image {
	return &Image{Layout{ID: of.ID, Shards: len(shards), Generation: of.Generation, Ancestors: of.Ancestors, Image: &epoch, Closed: true}, shards}
}

// Epoch returns the epoch that the image holds.
func (image *Image) Epoch() snapshot.Epoch { return *image.layout.Image }

// Send verifies each file and passes it on in pieces. A name is a path with
// slashes, and a stamp is a hash of the whole file.
func (image *Image) Send(ctx context.Context, send func(name, stamp string, piece []byte) error) error {
	within := func(dir string) func(shard.Piece) error {
		return func(p shard.Piece) error { return send(path.Join(dir, p.Name), p.Stamp, p.Data) }
	}
	for i, sendShard := range image.shards {
		if err := sendShard(ctx, within(new(Folder).ShardDir(i))); err != nil {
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
	f, err := lock(dir, vfs.Disk(), false)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Unlock()) }()
	found, err := f.storedLayout()
	if err != nil {
		return err
	}
	f.Layout = *found
	if f.Image == nil {
		return fmt.Errorf("%s is a store, not an image of one", dir)
	}
	shards, err := f.OpenShards()
	if err != nil {
		return err
	}
	next, cut := *f, f.Image.Position
	next.Image = nil
	next.BeginGeneration(cut, 0)
	if slices.ContainsFunc(shards, func(sh *shard.Shard) bool { return sh.View().Epoch() > cut }) {
		return f.rebuild(ctx, &next, shards, cut, cut)
	}
	for _, sh := range shards {
		if err := sh.Rewind(cut); err != nil {
			return err
		}
	}
	return next.MarkClosed()
}

// BeginGeneration ends the layout's generation at a position, and begins one that is later than
// it and than after. The number goes by the clock, so that two restores of one backup
// do not give the same epoch two meanings.
func (l *Layout) BeginGeneration(last uint64, after uint32) {
	ancestors := map[uint32]uint64{l.Generation: last}
	for generation, position := range l.Ancestors {
		ancestors[generation] = min(position, last)
	}
	seconds := time.Since(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)) / time.Second
	l.Ancestors, l.Generation = ancestors, max(l.Generation+1, after+1, uint32(max(seconds, 0)))
}
