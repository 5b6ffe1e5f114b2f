package rdfstore

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/zeebo/xxh3"

	"github.com/lodestone/lodestone/internal/base/atomicfile"
	"github.com/lodestone/lodestone/internal/base/vfs"
	"github.com/lodestone/lodestone/internal/store/commitlog"
	"github.com/lodestone/lodestone/internal/store/remote"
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

// Verify reads every file of the store, in a cluster on every replica, and
// compares the shards' versions. Its error is a failure to look, not damage.
func (s *Store) Verify(ctx context.Context, report func(Verdict) error) error {
	damaged := false
	noting := func(v Verdict) error {
		damaged = damaged || v.Damage != nil
		return report(v)
	}
	readers, err := s.Now().shards, error(nil)
	if s.cluster != nil {
		readers, err = s.cluster.verifyFiles(ctx, noting)
	} else {
		err = s.verifyFiles(ctx, noting)
	}
	if err != nil || damaged {
		return err
	}
	var first uint64
	for i, reader := range readers {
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

// VerifyFiles reads every file of a store that nobody holds, even one that Open refuses.
func VerifyFiles(ctx context.Context, dir string, report func(Verdict) error) error {
	f, err := lockFolder(dir, vfs.Disk(), true)
	if err != nil {
		return err
	}
	files := f.inspect()
	return errors.Join(f.unlock(), verifyEach(ctx, files, report))
}

func (s *Store) verifyFiles(ctx context.Context, report func(Verdict) error) error {
	if s.applier == nil {
		return VerifyFiles(ctx, s.folder.dir, report)
	}
	var files []shard.Found
	err := s.applier.do(ctx, func() error { // between two checkpoints, which remove files
		files = s.folder.inspect()
		return nil
	})
	if err != nil {
		return err
	}
	return verifyEach(ctx, files, report)
}

func (f *folder) inspect() []shard.Found {
	name := filepath.Join(f.dir, layoutName)
	stored, err := atomicfile.Read[layout](f.fs, name, layoutVersion)
	files := []shard.Found{{Name: name, Err: err}}
	if err != nil {
		return files
	}
	onDisk := folder{layout: *stored, dir: f.dir}
	for i := range stored.Shards {
		if stored.Replica == "" || i == stored.Shard {
			files = append(files, shard.Inspect(f.fs, onDisk.shardDir(i))...)
		}
	}
	return files
}

func verifyEach(ctx context.Context, files []shard.Found, report func(Verdict) error) error {
	for _, found := range files {
		v := Verdict{File: found.Name, Damage: found.Err}
		if found.File != nil {
			v.Size, v.Damage = found.File.Size(), found.File.Verify()
		}
		if err := errors.Join(ctx.Err(), report(v)); err != nil {
			return err
		}
	}
	return nil
}

func (v Verdict) reply() remote.Reply {
	reply := remote.Reply{Name: v.File, Counts: []int64{v.Size}}
	if v.Damage != nil {
		reply.Fault = v.Damage.Error()
	}
	return reply
}

// verifyFiles has each serving replica verify its files, and returns them all as readers.
func (c *client) verifyFiles(ctx context.Context, report func(Verdict) error) (readers []shard.Reader, err error) {
	replicas, err := c.store.Replicas(ctx)
	if err != nil {
		return nil, err
	}
	now := c.store.Now()
	served := make([]bool, len(now.shards))
	for _, r := range replicas {
		if r.State != ReplicaServing || r.Shards != len(served) {
			continue
		}
		far := remote.Shard{Conn: c.conn, Address: commitlog.Address{Shard: r.Shard, Of: r.Shards}, Replica: r.Name, At: now.at}
		readers, served[r.Shard] = append(readers, far), true
		err := far.Each(ctx, remote.Request{Method: remote.Verify}, func(reply *remote.Reply) error {
			v := Verdict{File: reply.Name, Replica: r.Name, Size: reply.Counts[0]}
			if reply.Fault != "" {
				v.Damage = errors.New(reply.Fault)
			}
			return report(v)
		})
		if err != nil {
			return nil, fmt.Errorf("replica %s: %w", r.Name, err)
		}
	}
	for i := range served {
		if !served[i] {
			return nil, fmt.Errorf("shard %d has no live replica", i)
		}
	}
	return readers, nil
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
