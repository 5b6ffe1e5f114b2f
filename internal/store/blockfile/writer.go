package blockfile

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/lodestone/lodestone/internal/base/vfs"
)

const writeSize = 64 * blockSize

// A Place says where a new file goes. The zero Place is memory.
type Place struct {
	FS   vfs.FS
	Name string
}

// A Writer writes a file, one section after another. Its first error is kept
// for Finish to return.
type Writer struct {
	place   Place
	format  Format
	file    vfs.File // nil in memory, and once it is closed
	buf     []byte   // what follows the bytes that were flushed
	flushed int
	sums    []byte
	ends    []int
	err     error
}

// Create starts a file.
func Create(place Place, format Format) *Writer {
	w := &Writer{place: place, format: format, buf: format.header()}
	if place.FS != nil {
		if file, err := place.FS.Create(place.Name); err != nil {
			w.err = err
		} else {
			w.file = file
		}
	}
	return w
}

func (f Format) header() []byte { return binary.LittleEndian.AppendUint32([]byte(f.Magic), f.Version) }

// Append adds bytes to the current section.
func (w *Writer) Append(b []byte) {
	w.buf = append(w.buf, b...)
	w.flushIfFull()
}

// Uint64 adds a word to the current section.
func (w *Writer) Uint64(n uint64) {
	w.buf = binary.LittleEndian.AppendUint64(w.buf, n)
	w.flushIfFull()
}

// EndSection ends the current section and begins the next.
func (w *Writer) EndSection() { w.ends = append(w.ends, w.flushed+len(w.buf)) }

// Err returns the first error so far.
func (w *Writer) Err() error { return w.err }

func (w *Writer) flushIfFull() {
	if len(w.buf) >= writeSize && w.place.FS != nil {
		w.flush(len(w.buf) &^ (blockSize - 1))
	}
}

func (w *Writer) flush(n int) {
	w.sumBlocks(w.buf[:n])
	if w.err == nil {
		_, w.err = w.file.Write(w.buf[:n])
	}
	w.flushed += n
	w.buf = w.buf[:copy(w.buf, w.buf[n:])]
}

func (w *Writer) sumBlocks(b []byte) {
	for ; len(b) > 0; b = b[min(blockSize, len(b)):] {
		w.sums = binary.LittleEndian.AppendUint32(w.sums, crc32.Checksum(b[:min(blockSize, len(b))], castagnoli))
	}
}

// Finish completes the file, syncs it and opens it. The last section must have ended.
func (w *Writer) Finish() (*File, error) {
	if w.place.FS == nil {
		return &File{data: append(w.buf, make([]byte, 8)...), ends: w.ends}, nil
	}
	w.sumBlocks(w.buf)
	var directory []byte
	for _, end := range w.ends {
		directory = binary.LittleEndian.AppendUint64(directory, uint64(end))
	}
	directory = binary.LittleEndian.AppendUint32(directory, uint32(len(w.ends)))
	directory = binary.LittleEndian.AppendUint32(directory, frameSum(w.format.header(), directory))
	if w.err == nil {
		_, w.err = w.file.Write(append(append(w.buf, w.sums...), directory...))
	}
	if w.err == nil {
		w.err = w.file.Sync()
	}
	if w.err != nil {
		w.Abandon()
		return nil, w.err
	}
	file := w.file
	w.file = nil
	if err := file.Close(); err != nil {
		return nil, errors.Join(err, w.place.FS.Remove(w.place.Name))
	}
	return Open(w.place.FS, w.place.Name, w.format)
}

// Abandon removes a file that was not finished. After Finish it does nothing.
func (w *Writer) Abandon() {
	if w.file != nil {
		// What cannot be removed now is removed when the shard is next opened.
		_, _ = w.file.Close(), w.place.FS.Remove(w.place.Name)
		w.file = nil
	}
}
