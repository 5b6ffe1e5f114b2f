package folder

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/base/vfs"
	"github.com/lodestone/lodestone/internal/store/shard"
)

// OpenReplica locks the folder of a replica of a cluster's shard, and names the replica if it is new.
// If place.Of is 0, it is the folder's number of shards, or for a new folder the cluster's.
func OpenReplica(dir string, place shard.Place, cluster Layout) (_ *Folder, err error) {
	f, err := lock(dir, vfs.Disk(), false)
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", dir, err)
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, f.Unlock())
		}
	}()
	found, err := f.storedLayout()
	switch shards := cmp.Or(place.Of, cluster.Shards); {
	case errors.Is(err, fs.ErrNotExist) && (place.Shard < 0 || place.Shard >= shards || shards > index.Buckets):
		return nil, fmt.Errorf("there is no shard %d of %d: they are numbered from 0", place.Shard, shards)
	case errors.Is(err, fs.ErrNotExist):
		f.Layout = Layout{ID: cluster.ID, Generation: cluster.Generation, Shards: shards, Replica: strings.ToLower(rand.Text()[:10]), Shard: place.Shard}
		return f, f.MarkOpen()
	case err != nil:
		return nil, err
	case found.Replica == "" || found.ID != cluster.ID || found.Generation != cluster.Generation:
		return nil, fmt.Errorf("%s belongs to another archive than this cluster's: give the replica a new folder", dir)
	case found.Shard != place.Shard || place.Of != 0 && place.Of != found.Shards:
		return nil, fmt.Errorf("%s holds shard %d of %d: give another shard a new folder", dir, found.Shard, found.Shards)
	}
	f.Layout = *found
	return f, nil
}
