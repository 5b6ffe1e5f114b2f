package warc

import (
	"bufio"
	"errors"
	"fmt"
	"io"
)

// ErrDamaged is wrapped by the refusal to repack a record that cannot be read.
var ErrDamaged = errors.New("a record is damaged or missing")

// Repack copies the records at some ascending offsets of a file, each with its
// request, byte for byte into a new file. It returns their offsets there, and its size.
func (a *Files) Repack(from, to string, offsets []int64) (moved []int64, size int64, err error) {
	extents, err := a.extentsAt(from, offsets)
	if err != nil {
		return nil, 0, err
	}
	source, err := a.Raw(from)
	if err != nil {
		return nil, 0, err
	}
	defer source.Close()
	o, err := a.create(to)
	if err != nil {
		return nil, 0, err
	}
	defer func() { err = errors.Join(err, o.file.Close()) }()
	in, out := bufio.NewReaderSize(source, 1<<20), bufio.NewWriterSize(o, 1<<20)
	read, written := int64(0), o.size
	for _, e := range extents {
		if _, err := io.CopyN(io.Discard, in, e.offset-read); err != nil {
			return nil, 0, err
		}
		if _, err := io.CopyN(out, in, e.size); err != nil {
			return nil, 0, err
		}
		moved = append(moved, written)
		read, written = e.offset+e.size, written+e.size
	}
	if err := out.Flush(); err != nil {
		return nil, 0, err
	}
	_, err = o.file.Sync()
	return moved, o.size, err
}

type byteRange struct{ offset, size int64 }

// extentsAt verifies the records at some offsets, and returns the bytes of each together with its request.
func (a *Files) extentsAt(name string, offsets []int64) (found []byteRange, err error) {
	afterOne := false
	err = a.Walk(name, func(e Extent) error {
		wanted := len(found) < len(offsets) && offsets[len(found)] == e.Offset && e.Damage == nil
		if wanted {
			found = append(found, byteRange{e.Offset, e.Size})
		} else if afterOne && e.Type == "request" {
			found[len(found)-1].size += e.Size
		}
		afterOne = wanted
		return nil
	})
	if err == nil && len(found) < len(offsets) {
		err = fmt.Errorf("%s, at offset %d: %w", name, offsets[len(found)], ErrDamaged)
	}
	return found, err
}

// Remove deletes a file.
func (a *Files) Remove(name string) error { return a.storage.Remove(name) }
