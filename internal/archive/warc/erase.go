package warc

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"time"
)

// SmallestErasure is the size of the shortest extent that Erase can overwrite. Every record is longer.
const SmallestErasure = 200

// Erase durably overwrites extents of a file with blank records of the same
// sizes, so that the other records keep their offsets.
func (a *Files) Erase(name string, extents []Extent) error {
	return a.storage.Edit(name, func(file io.WriterAt) error {
		out := bufio.NewWriterSize(nil, 1<<20)
		for _, s := range extents {
			if s.Size < SmallestErasure {
				return fmt.Errorf("the %d bytes at offset %d of %s are too few to be a record", s.Size, s.Offset, name)
			}
			out.Reset(io.NewOffsetWriter(file, s.Offset))
			writeBlank(out, s.Size)
			if err := out.Flush(); err != nil {
				return err
			}
		}
		return nil
	})
}

// writeBlank writes a gzip member of exactly size bytes, which holds a metadata
// record of spaces. No compressor promises a size, so the blocks are made here.
func writeBlank(out *bufio.Writer, size int64) {
	const (
		header      = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"
		trailerSize = 8
		blockHeader = 5
		recordEnd   = "\r\n\r\n"
	)
	room := size - int64(len(header)) - trailerSize
	blocks := (room + math.MaxUint16 + blockHeader - 1) / (math.MaxUint16 + blockHeader)
	length := room - blocks*blockHeader

	id := newRecordID()
	const form = "WARC/1.1\r\nWARC-Type: metadata\r\nWARC-Record-ID: %s\r\nWARC-Date: %s\r\nContent-Length: %012d\r\n\r\n"
	date := time.Now().UTC().Format(time.RFC3339)
	blank := length - int64(len(fmt.Sprintf(form, id, date, 0))+len(recordEnd))
	record := io.MultiReader(bytes.NewReader(fmt.Appendf(nil, form, id, date, blank)), io.LimitReader(spaces{}, blank), bytes.NewReader([]byte(recordEnd)))

	sum := crc32.NewIEEE()
	_, _ = out.WriteString(header) // out keeps its first error
	for left := length; blocks > 0; blocks-- {
		n, last := min(left, math.MaxUint16), byte(0)
		left -= n
		if blocks == 1 {
			last = 1
		}
		_, _ = out.Write([]byte{last, byte(n), byte(n >> 8), ^byte(n), ^byte(n >> 8)})
		_, _ = io.CopyN(io.MultiWriter(sum, out), record, n)
	}
	_, _ = out.Write(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, sum.Sum32()), uint32(length)))
}

type spaces struct{}

func (spaces) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = ' '
	}
	return len(p), nil
}
