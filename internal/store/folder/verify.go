package folder

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/zeebo/xxh3"

	"github.com/lodestone/lodestone/internal/base/vfs"
	"github.com/lodestone/lodestone/internal/store/segment"
	"github.com/lodestone/lodestone/internal/store/shard"
)

// A Verdict is what Verify found of one file, or of the shards together.
type Verdict struct {
	File    string // empty for the shards together
	Replica string // that has the file, in a cluster
	Size    int64
	Damage  error // nil if it is sound
}

// VerifyFiles reads every file of a store that nobody holds, even one that Open refuses.
func VerifyFiles(ctx context.Context, dir string, report func(Verdict) error) error {
	f, err := lock(dir, vfs.Disk(), true)
	if err != nil {
		return err
	}
	files := f.Inspect()
	return errors.Join(f.Unlock(), VerifyEach(ctx, files, report))
}

// Inspect maps every file that the layout and the manifests on disk name.
func (f *Folder) Inspect() []shard.InspectedFile {
	name := filepath.Join(f.Dir, layoutName)
	stored, err := f.storedLayout()
	files := []shard.InspectedFile{{Name: name, Err: err}}
	if err != nil {
		return files
	}
	onDisk := Folder{Layout: *stored, Dir: f.Dir}
	for i := range stored.Shards {
		if stored.Replica == "" || i == stored.Shard {
			files = append(files, shard.Inspect(f.FS, onDisk.ShardDir(i))...)
		}
	}
	return files
}

// VerifyEach reads every block of some files.
func VerifyEach(ctx context.Context, files []shard.InspectedFile, report func(Verdict) error) error {
	for _, found := range files {
		v := Verdict{File: found.Name, Damage: found.Err}
		if found.File != nil {
			v.Size, v.Damage = found.File.Size(), found.File.Verify()
		}
		if v.Damage != nil && found.Discard != nil {
			found.Discard()
			continue
		}
		if err := errors.Join(ctx.Err(), report(v)); err != nil {
			return err
		}
	}
	return nil
}

// CompareShards reports damage unless all shards have the same versions.
func CompareShards(ctx context.Context, shards []shard.Reader, report func(Verdict) error) error {
	var first uint64
	for i, reader := range shards {
		sum, err := sumOfVersions(ctx, reader)
		if err != nil {
			return err
		}
		if i == 0 {
			first = sum
		} else if sum != first {
			return report(Verdict{Damage: errors.New("the shards do not all have the same versions")})
		}
	}
	return nil
}

// sumOfVersions hashes all versions in a way that their order does not change.
func sumOfVersions(ctx context.Context, reader shard.Reader) (sum uint64, err error) {
	var text []byte
	err = reader.Histories(ctx, func(document string, versions []segment.Version) error {
		for _, v := range versions {
			v.Document = 0 // each shard has its own ids
			text = fmt.Append(append(text[:0], document...), v)
			sum += xxh3.Hash(text)
		}
		return nil
	})
	return sum, err
}
