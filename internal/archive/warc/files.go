// Package warc keeps captures in WARC 1.1 files, and reads WARC files of any
// origin. Bodies stream in both directions, whatever their size.
package warc

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/gzip"
)

const (
	// fileSize is where a file ends, as is the custom for WARC.
	fileSize = 1_000_000_000
	// ownFileFrom is the size from which a body gets a file to itself, so that
	// writing it holds up no other capture.
	ownFileFrom = 8 << 20
	// A file also ends when it is maxAge old, so that it can be repacked.
	maxAge = time.Hour
	// MaxIdle is how long a file may have had no capture, and still take another.
	MaxIdle = 10 * time.Minute
)

// A Place is where a record starts.
type Place struct {
	File   string
	Offset int64
}

// Files writes and reads captures. It is safe for concurrent use.
type Files struct {
	storage Storage
	known   knownFiles
	seals   atomic.Bool

	mu      sync.Mutex
	current *output
	// err is the first failure to sync. Captures that were appended
	// before it may be lost, so no later Sync may succeed.
	err error
}

// New returns Files on storage. It makes no file before the first Append.
func New(storage Storage) *Files { return &Files{storage: storage} }

// An output is a file that is being written.
type output struct {
	file             File
	name             string
	size, synced     int64
	created, written time.Time
}

func (o *output) Write(p []byte) (int, error) {
	n, err := o.file.Write(p)
	o.size += int64(n)
	o.written = time.Now()
	return n, err
}

func (o *output) hasEnded() bool {
	return o.size >= fileSize || time.Since(o.created) > maxAge || time.Since(o.written) > MaxIdle
}

// NewName returns a name that no file has had.
func NewName() string {
	return fmt.Sprintf("lodestone-%s-%s.warc.gz", time.Now().UTC().Format("20060102150405"), rand.Text()[:8])
}

func (a *Files) create(name string) (*output, error) {
	now := time.Now()
	file, err := a.storage.Create(name)
	if err != nil {
		return nil, err
	}
	o := &output{file: file, name: name, created: now}
	if err := writeInfo(o, name, now); err != nil {
		file.Close()
		return nil, err
	}
	return o, nil
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Append writes a capture, which is durable and readable after the next Sync.
func (a *Files) Append(c *Capture) (place Place, err error) {
	if c.bodySize() >= ownFileFrom {
		place, err = a.appendAlone(c)
	} else {
		place, err = a.appendShared(c)
	}
	if err != nil {
		return Place{}, fmt.Errorf("archive the capture of %s: %w", c.URL, err)
	}
	return place, nil
}

func (a *Files) appendShared(c *Capture) (Place, error) {
	records := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(records)
	records.Reset()
	if err := c.write(records); err != nil {
		return Place{}, err
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	if a.current != nil && a.current.hasEnded() {
		a.closeCurrent()
	}
	if a.err != nil {
		return Place{}, a.err
	}
	if a.current == nil {
		var err error
		if a.current, err = a.create(NewName()); err != nil {
			return Place{}, err
		}
	}
	place := Place{a.current.name, a.current.size}
	// One call, so that a killed process leaves whole records.
	if _, err := a.current.Write(records.Bytes()); err != nil {
		a.closeCurrent() // so that half a record is its last, and the next capture starts another
		return Place{}, err
	}
	return place, nil
}

func (a *Files) appendAlone(c *Capture) (Place, error) {
	o, err := a.create(NewName())
	if err != nil {
		return Place{}, err
	}
	place := Place{o.name, o.size}
	w := bufio.NewWriterSize(o, 1<<20)
	if err = c.write(w); err == nil {
		err = w.Flush()
	}
	if err == nil {
		_, err = o.file.Sync()
	}
	return place, errors.Join(err, o.file.Close())
}

// Sync makes every capture that has been appended durable.
func (a *Files) Sync() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.sync() {
		a.seals.Store(true)
		a.closeCurrent()
	}
	return a.failure()
}

// SealsOnSync reports whether the storage has shown that each Sync costs a file, as it does in a bucket.
func (a *Files) SealsOnSync() bool { return a.seals.Load() }

func (a *Files) sync() (sealed bool) {
	if o := a.current; a.err == nil && o != nil && o.synced < o.size {
		o.synced = o.size
		sealed, a.err = o.file.Sync()
	}
	return sealed
}

func (a *Files) closeCurrent() {
	if a.current != nil {
		a.sync()
		a.err = errors.Join(a.err, a.current.file.Close())
		a.current = nil
	}
}

func (a *Files) failure() error {
	if a.err != nil {
		return fmt.Errorf("write captures: %w", a.err)
	}
	return nil
}

// Close syncs and ends the file that is being written. A later Append starts another.
func (a *Files) Close() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.closeCurrent()
	return a.failure()
}

// Open reads the record at a place. Its Body fails, rather than ends, if the
// record is damaged. The caller must close the record.
func (a *Files) Open(p Place) (*Record, error) {
	if err := a.checkFormat(p.File); err != nil {
		return nil, fmt.Errorf("read a capture: %w", err)
	}
	f, err := a.storage.Open(p.File, p.Offset)
	if err != nil {
		return nil, fmt.Errorf("read a capture: %w", err)
	}
	var record *Record
	member, err := gzip.NewReader(f)
	if err == nil {
		member.Multistream(false)
		record, err = NewReader(member).Next()
	}
	if err != nil {
		f.Close()
		return nil, fmt.Errorf("read the capture at offset %d of %s: %w", p.Offset, p.File, err)
	}
	record.Body, record.file = io.MultiReader(record.Body, checksum{member}), f
	return record, nil
}

// checksum is an empty reader that first reads a gzip member to its end, where
// the member's CRC is checked.
type checksum struct{ member io.Reader }

func (c checksum) Read([]byte) (int, error) {
	if _, err := io.Copy(io.Discard, c.member); err != nil {
		return 0, fmt.Errorf("the WARC record is damaged: %w", err)
	}
	return 0, io.EOF
}
