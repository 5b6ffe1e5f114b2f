package destination

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/lodestone/lodestone/internal/base/spool"
	"github.com/lodestone/lodestone/rdf"
)

// writers bounds the files that are open.
var writers = make(chan struct{}, 16)

// A folder has an N-Quads file for each document, which is replaced whole.
type folder string

func (dir folder) Send(_ context.Context, document string, triples *spool.Buffer) error {
	writers <- struct{}{}
	defer func() { <-writers }()
	sum := sha256.Sum256([]byte(document))
	path := filepath.Join(string(dir), hex.EncodeToString(sum[:16])+".nq")
	if triples == nil {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	if err := os.MkdirAll(string(dir), 0o777); err != nil {
		return err
	}
	partial := filepath.Join(string(dir), ".partial-"+rand.Text())
	f, err := os.Create(partial)
	if err != nil {
		return err
	}
	defer os.Remove(partial)
	if err := errors.Join(writeQuads(f, document, triples), f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(partial, path); err != nil {
		return err
	}
	if d, err := os.Open(string(dir)); err == nil {
		_ = d.Sync() // not every system can sync a folder
		d.Close()
	}
	return nil
}

// A journal is one N-Quads file, to which every version is added. Nothing is taken out of it.
type journal struct {
	path   string
	mu     sync.Mutex
	mended bool
}

func (j *journal) Send(_ context.Context, document string, triples *spool.Buffer) error {
	if triples == nil {
		return nil
	}
	writers <- struct{}{}
	defer func() { <-writers }()
	if err := os.MkdirAll(filepath.Dir(j.path), 0o777); err != nil {
		return err
	}
	f, err := os.OpenFile(j.path, os.O_CREATE|os.O_APPEND|os.O_RDWR, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(j.add(f, document, triples), f.Sync(), f.Close())
}

func (j *journal) add(f *os.File, document string, triples *spool.Buffer) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	// After a crash or a full disk, a torn line must not spoil the next.
	if size, err := f.Seek(0, io.SeekEnd); !j.mended && err == nil && size > 0 {
		last := make([]byte, 1)
		if _, err = f.ReadAt(last, size-1); err == nil && last[0] != '\n' {
			_, err = f.WriteString("\n")
		}
		if err != nil {
			return err
		}
	}
	err := writeQuads(f, document, triples)
	j.mended = err == nil
	return err
}

// writeQuads puts each triple in the document's graph. Every write is of whole
// lines, so that several processes may append to one file.
func writeQuads(w io.Writer, document string, triples *spool.Buffer) error {
	const writeSize = 256 << 10
	ending := append(rdf.IRI(document).AppendNTriples(nil), " .\n"...)
	var quads []byte
	for lines := bufio.NewReader(triples.Reader()); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			_, err = w.Write(quads)
			return err
		}
		quads = append(append(quads, bytes.TrimSuffix(line, []byte(".\n"))...), ending...)
		if err == nil && len(quads) >= writeSize {
			_, err = w.Write(quads)
			quads = quads[:0]
		}
		if err != nil {
			return err
		}
	}
}
