package ingest

import (
	"errors"
	"hash"
	"io"
	"sync"

	"github.com/lodestone/lodestone/internal/base/spool"
)

// hashAside is the size from which a body is hashed on another core, and that of the pieces.
const hashAside = 1 << 20

// hashingReader counts and hashes what is read through it, and may keep it.
type hashingReader struct {
	source  io.Reader
	kept    *spool.Buffer
	size    int64
	ended   bool
	diskErr error

	hash          hash.Hash
	hashing       sync.WaitGroup // of spare
	filled, spare []byte
}

func (m *hashingReader) Read(p []byte) (int, error) {
	if m.ended {
		return 0, io.EOF
	}
	n, err := m.source.Read(p)
	m.size, m.ended = m.size+int64(n), errors.Is(err, io.EOF)
	if m.size <= hashAside {
		m.hash.Write(p[:n])
	} else {
		m.filled = append(m.filled, p[:n]...)
	}
	if len(m.filled) >= hashAside {
		m.hashing.Wait()
		m.filled, m.spare = m.spare[:0], m.filled
		m.hashing.Go(func() { m.hash.Write(m.spare) })
	}
	if m.kept != nil {
		if _, m.diskErr = m.kept.Write(p[:n]); m.diskErr != nil {
			return n, m.diskErr
		}
	}
	return n, err
}

// digest ends the hashing.
func (m *hashingReader) digest() []byte {
	m.hashing.Wait()
	m.hash.Write(m.filled)
	return m.hash.Sum(nil)
}
