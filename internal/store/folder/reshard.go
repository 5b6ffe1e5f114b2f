package folder

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/lodestone/lodestone/internal/store/shard"
)

// Reshard writes the cleanly closed store in dir anew with another number of shards, and then switches to it.
func Reshard(ctx context.Context, dir string, shards int) (err error) {
	f, err := Open(dir, Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Unlock()) }()
	old, err := f.OpenShards()
	if err != nil {
		return err
	}
	if !f.Closed {
		return ErrNeedsRecovery
	}
	next := *f
	next.Shards = cmp.Or(shards, f.Shards)
	return f.rebuild(ctx, &next, old, old[0].View().Epoch(), old[0].Position())
}

// rebuild makes the next build from what some shards held at an epoch, and switches to it.
func (f *Folder) rebuild(ctx context.Context, next *Folder, old []*shard.Shard, epoch, position uint64) (err error) {
	from := shard.Import{Epoch: epoch, Position: position}
	for _, sh := range old {
		from.Shards = append(from.Shards, sh.View().At(shard.AtEpoch(epoch)))
	}
	next.Build++
	for i := 0; err == nil && i < next.Shards; i++ {
		var built *shard.Shard
		if built, err = next.ImportShard(ctx, i, from); built != nil {
			built.Close()
		}
	}
	for _, sh := range old {
		sh.Close()
	}
	if err == nil {
		err = f.FS.SyncDir(f.Dir)
	}
	if err != nil {
		return errors.Join(err, f.RemoveOtherBuilds())
	}
	if err := next.MarkClosed(); err != nil {
		return err
	}
	return next.RemoveOtherBuilds()
}

// ImportShard builds a shard afresh from its share of other shards.
func (f *Folder) ImportShard(ctx context.Context, i int, from shard.Import) (*shard.Shard, error) {
	if err := errors.Join(os.RemoveAll(f.ShardDir(i)), shard.Create(f.FS, f.ShardDir(i))); err != nil {
		return nil, err
	}
	sh, err := shard.Open(f.FS, f.ShardDir(i), shard.Place{Shard: i, Of: f.Shards})
	if err != nil {
		return nil, err
	}
	return sh, sh.Import(ctx, from)
}
