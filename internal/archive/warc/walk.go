package warc

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/klauspost/compress/gzip"
)

// An Extent is some bytes of a file: a record, or all from a damaged one to the next sound one.
type Extent struct {
	Offset, Size int64
	// Record has the head of a sound record, without its Body.
	Record
	BodySize int64
	// Digest is the SHA-256 of the record's body.
	Digest []byte
	// Damage wraps ErrCutOff if the file ends within the extent's first record, and has no later one.
	Damage error
}

// List lists the archive's files.
func (a *Files) List() ([]FileInfo, error) { return a.storage.List() }

// Raw reads a file as it is stored.
func (a *Files) Raw(name string) (io.ReadCloser, error) { return a.storage.Open(name, 0) }

// Walk reads a file to its end and visits each extent. Its error is a failure to read, not damage.
func (a *Files) Walk(name string, visit func(Extent) error) error {
	if err := a.checkFormat(name); err != nil {
		return err
	}
	w := &walker{storage: a.storage, name: name, in: bufio.NewReaderSize(nil, 256<<10), records: NewReader(nil)}
	defer w.close()
	if err := w.seek(0); err != nil {
		return err
	}
	var damaged Extent
	for {
		_, end := w.in.Peek(1)
		s := Extent{Offset: w.offset()}
		if end == nil {
			s.Damage = w.read(&s)
		}
		if w.failure != nil {
			return w.failure
		}
		if s.Damage != nil {
			if damaged.Damage == nil {
				damaged = s
			}
			if err := w.skipTo(s.Offset + 1); err != nil {
				return err
			}
			continue
		}
		if damaged.Damage != nil {
			damaged.Size = s.Offset - damaged.Offset
			if end == nil && errors.Is(damaged.Damage, ErrCutOff) {
				damaged.Damage = errors.New("it runs on into the next record")
			}
			if err := visit(damaged); err != nil {
				return err
			}
			damaged = Extent{}
		}
		if end != nil {
			return nil
		}
		if err := visit(s); err != nil {
			return err
		}
	}
}

type walker struct {
	storage Storage
	name    string

	file    io.ReadCloser
	fetched int64 // the offset after what in has taken
	ended   bool
	failure error

	in      *bufio.Reader
	member  gzip.Reader
	records *Reader
	buffer  [32 << 10]byte
}

func (w *walker) Read(p []byte) (int, error) {
	if w.ended { // a file that is being written has ended all the same
		return 0, io.EOF
	}
	n, err := w.file.Read(p)
	w.fetched, w.ended = w.fetched+int64(n), err != nil
	if w.ended && !errors.Is(err, io.EOF) {
		w.failure = &fs.PathError{Op: "read", Path: w.name, Err: err}
	}
	return n, err
}

func (w *walker) offset() int64 { return w.fetched - int64(w.in.Buffered()) }

func (w *walker) close() {
	if w.file != nil {
		w.file.Close()
	}
}

func (w *walker) seek(offset int64) (err error) {
	w.close()
	w.file, err = w.storage.Open(w.name, offset)
	w.fetched, w.ended = offset, false
	w.in.Reset(w)
	return err
}

// skipTo goes to the first place from an offset on that looks like the start of a gzip member.
func (w *walker) skipTo(offset int64) error {
	if err := w.seek(offset); err != nil {
		return err
	}
	const magic = "\x1f\x8b\x08"
	for {
		ahead, err := w.in.Peek(w.in.Size())
		skip := bytes.Index(ahead, []byte(magic))
		switch {
		case skip < 0 && err == nil:
			_, _ = w.in.Discard(len(ahead) - len(magic)) // it is buffered
			continue
		case skip < 0:
			skip = len(ahead)
		}
		_, _ = w.in.Discard(skip)
		return w.failure
	}
}

func (w *walker) read(s *Extent) error {
	err := w.member.Reset(w.in)
	var record *Record
	if err == nil {
		w.member.Multistream(false)
		w.records.in.Reset(&w.member)
		w.records.block.left = 0
		record, err = w.records.record()
	}
	if err == nil {
		sum := sha256.New()
		s.BodySize, err = io.CopyBuffer(sum, io.MultiReader(record.Body, checksum{&w.member}), w.buffer[:])
		record.Body = nil
		s.Record, s.Digest, s.Size = *record, sum.Sum(nil), w.offset()-s.Offset
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, ErrCutOff) {
		err = ErrCutOff
		if w.in.Buffered() > 0 || !w.ended {
			err = fmt.Errorf("the record is shorter than it says: %w", io.ErrUnexpectedEOF)
		}
	}
	return err
}
