package shard

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/lodestone/lodestone/internal/base/vfs"
	"github.com/lodestone/lodestone/internal/store/blockfile"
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

// ImageOf returns a view as files, with no help from its shard, whose disk may be
// full. What the view has only in memory is written into dir.
func ImageOf(v *View, dir string) (_ *Image, err error) {
	s := &Shard{fs: vfs.Disk(), dir: dir, position: v.epoch, epoch: v.epoch, terms: v.terms, segments: slices.Clone(v.segments)}
	defer blockfile.Catch(&err, s)
	for _, file := range v.Files() {
		number, _ := strconv.Atoi(strings.TrimSuffix(filepath.Base(file.Name()), filepath.Ext(file.Name())))
		s.lastFile = max(s.lastFile, number)
	}
	if err := errors.Join(s.terms.Flush(s.newFile(dictionarySuffix)), s.flushCommitted()); err != nil {
		return nil, err
	}
	manifest, err := s.encodeManifest()
	return &Image{files: s.View().Files(), manifest: manifest}, err
}

// A Piece is some bytes of a file. A file's pieces come in order and together.
type Piece struct {
	Name string
	// Stamp is a hash of the whole file.
	Stamp string
	Data  []byte
}

// SendFile passes a file's bytes on in pieces.
func SendFile(name string, content []byte, send func(Piece) error) error {
	stamp := fmt.Sprintf("%x", xxh3.Hash128(content).Bytes())
	for data := range slices.Chunk(content, 256<<10) {
		if err := send(Piece{name, stamp, data}); err != nil {
			return err
		}
	}
	return nil
}

// Send verifies each file and passes it on, the manifest last.
func (image *Image) Send(send func(Piece) error) error {
	defer runtime.KeepAlive(image)
	for _, file := range image.files {
		if err := file.Verify(); err != nil {
			return err
		}
		if err := SendFile(filepath.Base(file.Name()), file.Raw(), send); err != nil {
			return err
		}
	}
	return send(Piece{manifestName, fmt.Sprintf("%x", xxh3.Hash128(image.manifest).Bytes()), image.manifest})
}

// A Receiver writes what an Image sends into a folder, which becomes a shard with the last piece.
type Receiver struct {
	FS  vfs.FS
	Dir string

	name string
	file vfs.File
}

// Receive takes the next piece. The manifest comes as one.
func (r *Receiver) Receive(name string, piece []byte) (err error) {
	if name != filepath.Base(name) || !filepath.IsLocal(name) {
		return fmt.Errorf("%q is not a name for a shard's file", name)
	}
	if name != r.name {
		if err := errors.Join(r.Close(), r.FS.MkdirAll(r.Dir)); err != nil {
			return err
		}
		r.name = name
		if name == manifestName {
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
	r.file = nil
	if file == nil {
		return nil
	}
	return errors.Join(file.Sync(), file.Close())
}
