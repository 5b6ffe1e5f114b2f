// Package spool holds a body that must be read more than once: in memory while
// it is small, and in a temporary file after that.
package spool

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"os"
)

// InMemory is the size up to which a body stays in memory.
const InMemory = 512 << 10

// A Buffer is written once and then read any number of times, also concurrently.
type Buffer struct {
	dir      string
	memory   []byte
	file     *os.File
	unlinked bool
	size     int64
	hash     hash.Hash
}

// New returns an empty Buffer that overflows into dir, or into the system's
// temporary folder if dir is empty.
func New(dir string) *Buffer { return &Buffer{dir: dir, hash: sha256.New()} }

// Of returns a Buffer that holds body, which must not change afterwards.
func Of(body []byte) *Buffer {
	b := &Buffer{memory: body, size: int64(len(body)), hash: sha256.New()}
	b.hash.Write(body)
	return b
}

// An Error is a failure of the local disk, as opposed to one of the source.
type Error struct{ Err error }

func (e *Error) Error() string { return fmt.Sprintf("keep a body in a temporary file: %v", e.Err) }
func (e *Error) Unwrap() error { return e.Err }

func (b *Buffer) Write(p []byte) (int, error) {
	if b.file == nil && len(b.memory)+len(p) > InMemory {
		if err := b.overflow(); err != nil {
			return 0, &Error{err}
		}
	}
	if b.file == nil {
		b.memory = append(b.memory, p...)
	} else if _, err := b.file.Write(p); err != nil {
		return 0, &Error{err}
	}
	b.size += int64(len(p))
	return b.hash.Write(p)
}

func (b *Buffer) overflow() (err error) {
	if b.file, err = os.CreateTemp(b.dir, "body-*"); err != nil {
		return err
	}
	// Where an open file can lose its name, a crash leaves nothing behind.
	b.unlinked = os.Remove(b.file.Name()) == nil
	_, err = b.file.Write(b.memory)
	b.memory = nil
	return err
}

// Size returns the number of bytes written.
func (b *Buffer) Size() int64 { return b.size }

// Digest returns their SHA-256.
func (b *Buffer) Digest() []byte { return b.hash.Sum(nil) }

// Reader returns a new reader of the whole body.
func (b *Buffer) Reader() io.Reader {
	if b.file != nil {
		return io.NewSectionReader(b.file, 0, b.size)
	}
	return bytes.NewReader(b.memory)
}

// ReaderAt returns a reader of any part of what has been written so far.
func (b *Buffer) ReaderAt() io.ReaderAt { return readerAt{b} }

// readerAt follows the body to disk, should a later write move it there.
type readerAt struct{ *Buffer }

func (r readerAt) ReadAt(p []byte, offset int64) (int, error) {
	if r.file != nil {
		return r.file.ReadAt(p, offset)
	}
	return bytes.NewReader(r.memory).ReadAt(p, offset)
}

// Head returns up to the first n bytes, which the caller must not change.
func (b *Buffer) Head(n int) []byte {
	if b.file == nil {
		return b.memory[:min(n, len(b.memory))]
	}
	head := make([]byte, n)
	n, _ = b.file.ReadAt(head, 0) // a full read meets the same error, and reports it
	return head[:n]
}

// Release frees the body. It may be called on a nil Buffer, and more than once.
func (b *Buffer) Release() {
	if b == nil {
		return
	}
	if b.file != nil {
		b.file.Close()
		if !b.unlinked {
			os.Remove(b.file.Name())
		}
	}
	b.file, b.memory = nil, nil
}
