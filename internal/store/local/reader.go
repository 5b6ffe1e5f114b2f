package local

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lodestone/lodestone/internal/store/folder"
	"github.com/lodestone/lodestone/internal/store/shard"
	"github.com/lodestone/lodestone/internal/store/snapshot"
)

// A Reader gives snapshots of shards in this process. By itself it is a read-only store,
// which stays as it was when it was opened; an Applier moves it on. Goroutines may share it.
type Reader struct {
	Folder  *folder.Folder
	present atomic.Pointer[published]
	changes changes
}

// published is the shards after one commit or checkpoint.
type published struct {
	views []*shard.View
	now   *snapshot.Snapshot

	// A few snapshots of the past are kept, newest first, since they learn what is visible as they are used.
	mu   sync.Mutex
	past []pastSnapshot
}

type pastSnapshot struct {
	at       shard.Moment
	snapshot *snapshot.Snapshot
}

// OpenReader maps a cleanly closed store. It starts nothing, and keeps no writer out.
func OpenReader(dir string, opts folder.Options) (*Reader, error) {
	opts.ReadOnly = true
	f, err := folder.Open(dir, opts)
	if err != nil {
		return nil, err
	}
	shards, err := f.OpenShards()
	if err := errors.Join(err, f.Unlock()); err != nil {
		return nil, err
	}
	r := &Reader{Folder: f}
	r.changes.reset(r.publish(shards).Epoch().Position)
	return r, nil
}

// publish makes what the shards have applied the present, and returns it.
func (r *Reader) publish(shards []*shard.Shard) *snapshot.Snapshot {
	p := &published{views: make([]*shard.View, len(shards))}
	for i, sh := range shards {
		p.views[i] = sh.View()
	}
	p.now = r.snapshotOf(p.views, shard.AtEpoch(p.views[0].Epoch()))
	r.present.Store(p)
	return p.now
}

func (r *Reader) snapshotOf(views []*shard.View, at shard.Moment) *snapshot.Snapshot {
	shards := make([]shard.Reader, len(views))
	for i, view := range views {
		shards[i] = view.At(at)
	}
	return snapshot.New(r.Folder.Generation, at, views[0].Epoch(), shards)
}

// Layout returns the store's identity and ancestry.
func (r *Reader) Layout() folder.Layout { return r.Folder.Layout }

// Now returns the latest snapshot.
func (r *Reader) Now() *snapshot.Snapshot { return r.present.Load().now }

// Past returns the snapshot of a moment that is no later than Now.
func (r *Reader) Past(at shard.Moment) *snapshot.Snapshot {
	const kept = 4
	p := r.present.Load()
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.IndexFunc(p.past, func(s pastSnapshot) bool { return s.at == at }); i >= 0 {
		return p.past[i].snapshot
	}
	p.past = append([]pastSnapshot{{at, r.snapshotOf(p.views, at)}}, p.past[:min(len(p.past), kept-1)]...)
	return p.past[0].snapshot
}

// Sync has nothing to wait for: a commit is published before it is acknowledged.
func (r *Reader) Sync(context.Context) error { return nil }

// Unchanged reports whether no commit after a position can have changed what was read.
func (r *Reader) Unchanged(since uint64, read snapshot.ReadSet) bool {
	return r.changes.unchanged(since, read)
}

// VerifyFiles reads every file of the store, and returns the shards that they hold.
func (r *Reader) VerifyFiles(ctx context.Context, report func(folder.Verdict) error) ([]shard.Reader, error) {
	return snapshot.Readers(r.Now()), folder.VerifyFiles(ctx, r.Folder.Dir, report)
}

// ImageWithoutWriting returns the present as files, and writes only to the system's temporary folder.
func (r *Reader) ImageWithoutWriting() (*folder.Image, error) {
	p := r.present.Load()
	images := make([]*shard.Image, len(p.views))
	for i, view := range p.views {
		dir, err := os.MkdirTemp("", "lodestone-")
		if err != nil {
			return nil, err
		}
		images[i], err = shard.ImageOf(view, dir)
		_ = os.RemoveAll(dir) // its files stay readable while they are mapped
		if err != nil {
			return nil, err
		}
	}
	return r.newImage(p.now.Epoch(), images), nil
}

func (r *Reader) newImage(epoch snapshot.Epoch, images []*shard.Image) *folder.Image {
	shards := make([]folder.ShardFiles, len(images))
	for i, image := range images {
		shards[i] = func(_ context.Context, send func(shard.Piece) error) error { return image.Send(send) }
	}
	return folder.NewImage(r.Layout(), epoch, shards)
}
