// Package output holds what the streaming writers share: a buffer to append to,
// and the check that a quad can be read back.
package output

import "io"

const flushSize = 64 << 10

// A Buffer collects text for a stream. Once a write has failed, all do.
type Buffer struct {
	Buf []byte
	To  io.Writer
	err error
}

// IsFull reports whether the buffer is due to be written out.
func (b *Buffer) IsFull() bool { return len(b.Buf) >= flushSize }

// FlushIfFull writes the buffer out if it is full.
func (b *Buffer) FlushIfFull() error {
	if !b.IsFull() {
		return b.err
	}
	return b.Flush()
}

// Flush writes the buffer out.
func (b *Buffer) Flush() error {
	if b.err == nil && len(b.Buf) > 0 {
		_, b.err = b.To.Write(b.Buf)
	}
	b.Buf = b.Buf[:0]
	return b.err
}
