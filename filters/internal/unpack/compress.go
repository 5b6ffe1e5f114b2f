package unpack

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/lodestone/lodestone/filters/internal/bzip2"
)

// zstdWindow is the most memory that a zstd frame may ask for.
const zstdWindow = 512 << 20

// detect names the packing that head starts with, or returns "".
func detect(head []byte) string {
	has := func(at int, magic string) bool {
		return len(head) >= at+len(magic) && string(head[at:at+len(magic)]) == magic
	}
	switch {
	case has(0, "\x1f\x8b"):
		return "gzip"
	case has(0, "BZh") && (has(4, "1AY&SY") || has(4, "\x17\x72\x45\x38") || len(head) < 10):
		return "bzip2"
	case has(0, "\xfd7zXZ\x00"):
		return "xz"
	case has(0, "\x28\xb5\x2f\xfd"), has(1, "\x2a\x4d\x18") && head[0]&0xf0 == 0x50:
		return "zstd"
	case has(0, "PK\x03\x04"), has(0, "PK\x05\x06"), has(0, "PK\x07\x08"):
		return "zip"
	case isTar(head):
		return "tar"
	default:
		return ""
	}
}

// decompress reads the streams in r, however many were joined.
func decompress(packing string, r *bufio.Reader) (io.ReadCloser, error) {
	switch packing {
	case "gzip":
		g := gzipPool.Get().(*gzipStreams)
		g.source = r
		return g, g.next()
	case "bzip2":
		return bzip2.NewReader(r), nil
	case brotliCoding, deflateCoding:
		return decode(packing, r)
	case "xz":
		return openXZ(r), nil
	default:
		d := zstdPool.Get().(*zstd.Decoder)
		return zstdFrames{d}, d.Reset(r)
	}
}

var (
	gzipPool = sync.Pool{New: func() any { return new(gzipStreams) }}
	zstdPool = sync.Pool{New: func() any {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(zstdWindow)) // only a bad option fails
		return d
	}}
)

// gzipStreams reads joined streams, and allows padding after the last, as gzip itself does.
type gzipStreams struct {
	source *bufio.Reader
	stream gzip.Reader
	// If ended is set, it hears of each stream, and offset tells how far source has been read.
	ended  func(GzipMember)
	offset func() int64
	member GzipMember
}

func (g *gzipStreams) next() error {
	err := g.stream.Reset(g.source)
	g.stream.Multistream(false)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (g *gzipStreams) Read(p []byte) (int, error) {
	for {
		n, err := g.stream.Read(p)
		g.member.End += int64(n)
		if !errors.Is(err, io.EOF) {
			return n, err
		}
		if g.ended != nil {
			g.member.PackedEnd = g.offset()
			g.ended(g.member)
		}
		if err := skipPadding(g.source); err != nil {
			return n, err
		}
		if g.ended != nil {
			g.member.PackedStart, g.member.Start = g.offset(), g.member.End
		}
		if err := g.next(); err != nil || n > 0 {
			return n, err
		}
	}
}

func skipPadding(r *bufio.Reader) error {
	for {
		c, err := r.ReadByte()
		if err != nil {
			return err
		}
		if bytes.IndexByte([]byte("\x00\r\n "), c) < 0 {
			return r.UnreadByte()
		}
	}
}

func (g *gzipStreams) Close() error {
	g.source, g.ended, g.offset, g.member = nil, nil, nil, GzipMember{}
	gzipPool.Put(g)
	return nil
}

type zstdFrames struct{ *zstd.Decoder }

func (z zstdFrames) Close() error {
	err := z.Reset(nil)
	zstdPool.Put(z.Decoder)
	return err
}
