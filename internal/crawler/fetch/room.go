package fetch

import (
	"cmp"
	"fmt"
	"os"

	"github.com/lodestone/lodestone/internal/base/spool"
)

const (
	// roomStep is how much of a body comes between two looks at the disk.
	roomStep = 4 << 20
	// spareRoom is what downloads leave free for the archive.
	spareRoom = 256 << 20
	// keptStart is how much is kept of a download that we stopped.
	keptStart = 64 << 10
)

// freeSpace returns the bytes that are left on a folder's disk. Tests replace it.
var freeSpace = diskFree

// checkRoom stops a body that has grown by n bytes to size, if its copy in WARC would no longer fit on the disk.
func checkRoom(dir string, size int64, n int) error {
	if size/roomStep == (size-int64(n))/roomStep {
		return nil
	}
	if free, err := freeSpace(cmp.Or(dir, os.TempDir())); err == nil && free < size+spareRoom {
		return Stop(fmt.Sprintf("it would fill the disk, which has %d MiB left", free>>20))
	}
	return nil
}

// keepStart drops all but the start of the body, which is enough to show what it was.
func (r *Response) keepStart(dir string) {
	start := spool.New(dir)
	_, _ = start.Write(r.Body.Head(keptStart)) // it stays in memory
	r.Body.Release()
	r.Body = start
}
