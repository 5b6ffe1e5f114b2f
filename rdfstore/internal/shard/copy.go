package shard

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/lodestone/lodestone/internal/vfs"
	"github.com/lodestone/lodestone/rdfstore/internal/blockfile"
)

// An Image is the files of one checkpoint. It stays readable while the shard goes on.
type Image struct {
	files    []*blockfile.File
	manifest []byte
}

// Image returns the shard's files. Nothing may have been applied since it was opened or last checkpointed.
func (s *Shard) Image() (*Image, error) {
	manifest, err := s.fs.ReadFile(filepath.Join(s.dir, manifestName))
	image := &Image{files: s.View().Files(), manifest: manifest}
	for _, attempt := range s.staged {
		for _, staged := range attempt.segments {
			image.files = append(image.files, staged.File)
		}
	}
	return image, err
}

// Send verifies each file and passes it on in pieces, the manifest last.
func (image *Image) Send(send func(name string, piece []byte) error) error {
	defer runtime.KeepAlive(image)
	for _, file := range image.files {
		if err := file.Verify(); err != nil {
			return err
		}
		for piece := range slices.Chunk(file.Raw(), 256<<10) {
			if err := send(filepath.Base(file.Name()), piece); err != nil {
				return err
			}
		}
	}
	return send(manifestName, image.manifest)
}

// A Receiver writes what an Image sends into a folder, which becomes a shard with the last piece.
type Receiver struct {
	FS  vfs.FS
	Dir string

	name string
	file vfs.File
}

// Receive takes the next piece.
func (r *Receiver) Receive(name string, piece []byte) (err error) {
	if name != filepath.Base(name) || !filepath.IsLocal(name) {
		return fmt.Errorf("%q is not a name for a shard's file", name)
	}
	if name != r.name {
		if err := errors.Join(r.Close(), r.FS.MkdirAll(r.Dir)); err != nil {
			return err
		}
		if r.name = name; name == manifestName {
			if err := r.FS.SyncDir(r.Dir); err != nil {
				return err
			}
			return vfs.Replace(r.FS, filepath.Join(r.Dir, name), piece)
		}
		file, err := r.FS.Create(filepath.Join(r.Dir, name))
		if err != nil {
			return err
		}
		r.file = file
	}
	_, err = r.file.Write(piece)
	return err
}

// Close ends the file that is being written.
func (r *Receiver) Close() error {
	file := r.file
	if r.file = nil; file == nil {
		return nil
	}
	return errors.Join(file.Sync(), file.Close())
}
