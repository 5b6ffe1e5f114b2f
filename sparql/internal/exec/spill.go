package exec

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"os"
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
)

// A tempFile is only appended to. It has no name, so the system removes it even if the process is killed.
type tempFile struct {
	budget *Budget
	file   *os.File
	size   int64
}

func (b *Budget) newTempFile() (*tempFile, error) {
	file, err := createUnnamed(b.TempDir)
	if err != nil {
		return nil, fmt.Errorf("the query does not fit in memory, and cannot use the disk: %w", err)
	}
	return &tempFile{budget: b, file: file}, nil
}

func (f *tempFile) append(data []byte) error {
	f.size += int64(len(data))
	if f.budget.onDisk.Add(int64(len(data))) > f.budget.TempLimit {
		return f.budget.TempExceeded
	}
	if _, err := f.file.Write(data); err != nil {
		return fmt.Errorf("writing the query's rows to a temporary file: %w", err)
	}
	return nil
}

func (f *tempFile) close() {
	f.file.Close()
	f.budget.onDisk.Add(-f.size)
	f.size = 0
}

// A spill keeps runs of rows in a temporary file, as blocks of columns.
type spill struct {
	*machine
	columns   []algebra.Var
	blockRows int
	file      *tempFile
	encoded   []byte
}

// A run is rows in a spill, in the order in which they were added.
type run struct {
	blocks  []block
	pending *batch // not yet written
}

type block struct {
	offset int64
	rows   int
}

// fanOut is how many runs are written, or merged, at a time.
const fanOut = 32

func (m *machine) newSpill(columns []algebra.Var) *spill {
	s := &spill{machine: m, columns: columns}
	s.blockRows = int(min(max(m.budget.Limit/16/int64(fanOut*idBytes*(len(columns)+1)), 32), 1024))
	m.charge(s.bufferBytes())
	return s
}

func (s *spill) bufferBytes() int { return fanOut * s.blockRows * len(s.columns) * idBytes }

func (s *spill) newRows() *batch {
	return &batch{cols: make([][]index.ID, max(s.width, 1+int(slices.Max(append([]algebra.Var{0}, s.columns...)))))}
}

func (s *spill) add(r *run, b *batch, rows []int32) {
	for len(rows) > 0 && s.err == nil {
		if r.pending == nil {
			r.pending = s.newRows()
		}
		n := min(len(rows), s.blockRows-r.pending.n)
		s.appendRows(r.pending, b, s.columns, rows[:n])
		rows = rows[n:]
		if r.pending.n == s.blockRows {
			s.write(r)
		}
	}
}

func (s *spill) write(r *run) {
	if s.file == nil && s.err == nil {
		s.file, s.err = s.budget.newTempFile()
		if s.files == nil {
			s.files = map[*tempFile]bool{}
		}
		if s.file != nil {
			s.files[s.file] = true
		}
	}
	if s.err != nil {
		return
	}
	s.encoded = s.encoded[:0]
	for _, v := range s.columns {
		for _, id := range r.pending.cols[v] {
			s.encoded = binary.LittleEndian.AppendUint64(s.encoded, uint64(id))
		}
		r.pending.cols[v] = r.pending.cols[v][:0]
	}
	r.blocks, r.pending.n = append(r.blocks, block{s.file.size, r.pending.n}), 0
	s.fail(s.file.append(s.encoded))
}

// seal writes the rest of a run, which can then be read.
func (s *spill) seal(r *run) {
	if r.pending != nil && r.pending.n > 0 {
		s.write(r)
	}
	r.pending = nil
}

// load reads a block into b.
func (s *spill) load(b *batch, from block) error {
	s.encoded = resized(s.encoded, from.rows*len(s.columns)*idBytes)
	if _, err := s.file.file.ReadAt(s.encoded, from.offset); err != nil {
		return fmt.Errorf("reading the query's rows from a temporary file: %w", err)
	}
	b.n, b.serial = from.rows, 0
	for i, v := range s.columns {
		b.cols[v] = resized(b.cols[v], b.n)
		for row := range b.n {
			b.cols[v][row] = index.ID(binary.LittleEndian.Uint64(s.encoded[(i*b.n+row)*idBytes:]))
		}
	}
	return s.check()
}

// read visits a run's rows, a block at a time.
func (s *spill) read(r *run, visit func(*batch) error) error {
	s.seal(r)
	b, err := s.newRows(), s.check()
	for i := 0; i < len(r.blocks) && err == nil; i++ {
		if err = s.load(b, r.blocks[i]); err == nil {
			err = visit(b)
		}
	}
	return err
}

func (s *spill) close() {
	s.charge(-s.bufferBytes())
	if s.file != nil {
		s.file.close()
		delete(s.files, s.file)
	}
}

// partitions divide rows among runs, so that those with one key are in one run.
type partitions struct {
	*spill
	keys []algebra.Var
	// level counts how often the rows were divided before. It varies the hash, or they would all go one way.
	level int
	runs  [fanOut]run
	rows  [fanOut][]int32
}

func (m *machine) newPartitions(keys, columns []algebra.Var, level int) *partitions {
	return &partitions{spill: m.newSpill(columns), keys: keys, level: level}
}

func (p *partitions) divide(b *batch, rows []int32) {
	for _, row := range rows {
		hash := uint64(p.level)
		for _, v := range p.keys {
			high, low := bits.Mul64(hash*0x9E3779B97F4A7C15^uint64(b.at(v, int(row)))^0xA0761D6478BD642F, 0xE7037ED1A0B428DB)
			hash = high ^ low
		}
		p.rows[hash%fanOut] = append(p.rows[hash%fanOut], row)
	}
	for i := range p.runs {
		p.add(&p.runs[i], b, p.rows[i])
		p.rows[i] = p.rows[i][:0]
	}
}

// sealAll ends the writing, so that its buffers can be collected.
func (p *partitions) sealAll() {
	for i := range p.runs {
		p.seal(&p.runs[i])
	}
}
