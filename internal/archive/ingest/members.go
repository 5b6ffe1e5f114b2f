package ingest

import (
	"io"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/archive/warc"
)

const (
	// maxCopiedMember is the size of the largest gzip member that is copied. A larger one is packed again.
	maxCopiedMember = 8 << 20
	// readAhead is more than unpacking ever reads beyond the place that it has reached.
	readAhead = 1 << 20
	// maxWaitingMembers is more members than lie within what is unpacked ahead of the record being read.
	maxWaitingMembers = 1024
)

// gzipMembers remembers the latest gzip members of a file that is read through it,
// so that a WARC record that has one to itself need not be packed again.
type gzipMembers struct {
	source io.Reader
	// wanted is set once the members are known to hold a WARC file, and off once that is too late.
	wanted, off bool
	window      []byte // what has been read since the last member
	offset      int64  // of window
	waiting     []gzipMember
	bytes       int // in waiting
}

type gzipMember struct {
	start, end int64 // of its unpacked bytes
	packed     []byte
}

func (g *gzipMembers) Read(p []byte) (int, error) {
	n, err := g.source.Read(p)
	read := g.offset + int64(len(g.window))
	if read == 0 && n > 0 && p[0] != 0x1f || read > readAhead && !g.wanted {
		g.off, g.window, g.waiting = true, nil, nil
	}
	if g.off {
		return n, err
	}
	if len(g.window) > maxCopiedMember+readAhead {
		g.drop(len(g.window) - readAhead)
	}
	if cap(g.window)-len(g.window) < n { // members keep their parts of the old array
		g.window = append(make([]byte, 0, 2*len(g.window)+n+readAhead/4), g.window...)
	}
	g.window = append(g.window, p[:n]...)
	return n, err
}

func (g *gzipMembers) drop(n int) { g.window, g.offset = g.window[n:], g.offset+int64(n) }

// ended takes a member out of the window.
func (g *gzipMembers) ended(m filters.GzipMember) {
	if g.off || m.PackedEnd < g.offset {
		return
	}
	from, to := m.PackedStart-g.offset, m.PackedEnd-g.offset
	if size := to - from; from >= 0 && size >= warc.SmallestErasure && size <= maxCopiedMember {
		g.waiting, g.bytes = append(g.waiting, gzipMember{m.Start, m.End, g.window[from:to:to]}), g.bytes+int(size)
	}
	for len(g.waiting) > maxWaitingMembers || g.bytes > 2*maxCopiedMember {
		g.pop()
	}
	g.drop(int(to))
}

func (g *gzipMembers) pop() gzipMember {
	first := g.waiting[0]
	g.waiting[0] = gzipMember{}
	g.waiting, g.bytes = g.waiting[1:], g.bytes-len(first.packed)
	return first
}

// take returns the member that holds exactly the unpacked bytes from start to end, or nil.
func (g *gzipMembers) take(start, end int64) []byte {
	for g.wanted && len(g.waiting) > 0 && g.waiting[0].start <= start {
		if m := g.pop(); m.start == start && m.end == end {
			return m.packed
		}
	}
	return nil
}
