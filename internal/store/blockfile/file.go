// Package blockfile is the container of the store's immutable files: numbered
// sections of bytes, checksummed in blocks. A file is mapped, not loaded, and a
// block is verified the first time that it is read.
//
// Reading a damaged block panics with a *Damage, which spares every decoder an
// error path for each few bytes. Whatever reads these files on behalf of another
// layer turns that back into an error by deferring Catch.
package blockfile

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"runtime"
	"runtime/debug"
	"sync/atomic"

	"github.com/lodestone/lodestone/internal/base/vfs"
)

const (
	blockBits   = 14
	blockSize   = 1 << blockBits
	headerSize  = 12
	trailerSize = 8
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A Format says what a file holds.
type Format struct {
	Magic   string // eight bytes
	Version uint32
}

// Damage is the error for a file whose bytes are not those that were written.
type Damage struct {
	File   string
	Reason string
}

func (d *Damage) Error() string { return fmt.Sprintf("%s is damaged: %s", d.File, d.Reason) }

// Catch is deferred to turn a read of a damaged block into *err. It also keeps
// owner alive until then, and with it the mapping of every file that it refers to.
func Catch[T any](err *error, owner *T) {
	if cause := recover(); cause != nil {
		switch cause := cause.(type) {
		case *Damage:
			*err = cause
		case interface{ Addr() uintptr }:
			name, mapped := mappedAt(cause.Addr())
			if !mapped {
				panic(cause)
			}
			*err = &Damage{name, "it has shrunk since it was opened, or its disk cannot be read"}
		default:
			panic(cause)
		}
	}
	runtime.KeepAlive(owner)
}

// A File is an open container. It is unmapped by Close, or once nothing refers to it.
type File struct {
	name     string
	data     []byte
	ends     []int // of the sections
	sums     []byte
	verified []atomic.Bool // by block; nil if the file never left memory
	unmap    func()        // nil likewise
}

// Open maps a file.
func Open(fs vfs.FS, name string, format Format) (*File, error) {
	data, unmap, err := fs.Map(name)
	if err != nil {
		return nil, err
	}
	f := &File{name: name, data: data}
	if err := f.readFrame(format); err != nil {
		unmap()
		return nil, err
	}
	f.verified = make([]atomic.Bool, len(f.sums)/4)
	f.unmap = register(name, data, unmap)
	runtime.AddCleanup(f, func(unmap func()) { unmap() }, f.unmap)
	return f, nil
}

// Close unmaps the file at once. Nothing may read it, or bytes from it, again.
func (f *File) Close() {
	if f.unmap != nil {
		f.unmap()
	}
}

// readFrame checks the header and finds the sections and checksums.
func (f *File) readFrame(format Format) error {
	data := f.data
	if len(data) < headerSize+trailerSize || string(data[:8]) != format.Magic {
		return &Damage{f.name, "it does not start as such a file does"}
	}
	trailer := len(data) - trailerSize
	directory := trailer - 8*int(binary.LittleEndian.Uint32(data[trailer:]))
	if directory < headerSize || directory == trailer ||
		frameSum(data[:headerSize], data[directory:trailer+4]) != binary.LittleEndian.Uint32(data[trailer+4:]) {
		return &Damage{f.name, "it is cut short, or its list of sections fails its checksum"}
	}
	if version := binary.LittleEndian.Uint32(data[8:]); version != format.Version {
		return fmt.Errorf("%s has format version %d, and this program reads version %d: use a newer Lodestone",
			f.name, version, format.Version)
	}
	for at := directory; at < trailer; at += 8 {
		f.ends = append(f.ends, int(binary.LittleEndian.Uint64(data[at:])))
	}
	body := f.bodySize()
	if body+4*((body+blockSize-1)/blockSize) != directory {
		return &Damage{f.name, "it does not have the length that it was written with"}
	}
	f.sums = data[body:directory]
	return nil
}

func frameSum(header, directory []byte) uint32 {
	return crc32.Update(crc32.Checksum(header, castagnoli), castagnoli, directory)
}

func (f *File) bodySize() int { return f.ends[len(f.ends)-1] }

// Name returns the file's path, or "" if it is in memory.
func (f *File) Name() string { return f.name }

// Size returns the file's length in bytes.
func (f *File) Size() int64 { return int64(len(f.data)) }

// Sections returns the number of sections.
func (f *File) Sections() int { return len(f.ends) }

// Section returns the i'th section.
func (f *File) Section(i int) Section {
	start := headerSize
	if i > 0 {
		start = f.ends[i-1]
	}
	return Section{f, start, f.ends[i]}
}

// Raw returns all the file's bytes, unverified. They are valid while f is in use.
func (f *File) Raw() []byte { return f.data }

// Verify checks every block, whether or not it was checked before.
func (f *File) Verify() (err error) {
	defer Catch(&err, f)
	debug.SetPanicOnFault(true)
	for block := range f.verified {
		f.verify(block)
	}
	return nil
}

func (f *File) verify(block int) {
	start := block << blockBits
	data := f.data[start:min(start+blockSize, f.bodySize())]
	sound := crc32.Checksum(data, castagnoli) == binary.LittleEndian.Uint32(f.sums[4*block:])
	f.verified[block].Store(sound)
	if !sound {
		panic(&Damage{f.name, fmt.Sprintf("the block at byte %d fails its checksum", start)})
	}
}

// A Section is a stretch of a File.
type Section struct {
	file       *File
	start, end int
}

// Len returns the section's length in bytes.
func (s Section) Len() int { return s.end - s.start }

// Bytes returns verified bytes of the section. Eight more lie within the
// result's capacity, so that a decoder may load whole words.
func (s Section) Bytes(from, to int) []byte {
	f := s.file
	from, to = from+s.start, to+s.start
	if f.verified != nil {
		debug.SetPanicOnFault(true) // for this goroutine, so that Catch sees a file that has shrunk
		for block := from >> blockBits; block<<blockBits < to; block++ {
			if !f.verified[block].Load() {
				f.verify(block)
			}
		}
	}
	return f.data[from:to]
}

// Uint64 returns the i'th word of a section that is made of them.
func (s Section) Uint64(i int) uint64 { return binary.LittleEndian.Uint64(s.Bytes(8*i, 8*i+8)) }
