package protocol

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/plan"
)

// Version is that of the messages. Raise it with any change to their bytes, or to what an operator or a function means.
const Version = 2

// mark starts a question, and the version follows it. Version 1 was gob, and had neither.
const mark = "\x00plan"

// Encode returns a question's bytes.
func (q *Question) Encode() ([]byte, error) {
	c := coder{data: binary.AppendUvarint([]byte(mark), Version)}
	question(&c, q)
	return c.data, c.err
}

// DecodeQuestion refuses a question of another version, or one that uses what this program does not know.
func DecodeQuestion(encoded []byte) (*Question, error) {
	c, version := coder{reading: true}, 1
	if rest, marked := bytes.CutPrefix(encoded, []byte(mark)); marked {
		c.data = rest
		number(&c, &version)
	}
	if c.err == nil && version != Version {
		return nil, fmt.Errorf("the query's plan has format version %d, and the shard reads version %d: run the same Lodestone on stores and viewers", version, Version)
	}
	return decode(&c, question)
}

// Encode returns the bytes of bindings that follow a question.
func (r *Rows) Encode() []byte {
	c := coder{data: make([]byte, 0, r.size())}
	rows(&c, r)
	return c.data
}

// size guesses how many bytes the rows take.
func (r *Rows) size() int {
	return 64 + len(r.Numbered.Text) + len(r.Passing.Text) + 4*r.N*(1+len(r.Columns))
}

// DecodeRows reads what Rows.Encode wrote.
func DecodeRows(encoded []byte) (*Rows, error) {
	return decode(&coder{data: encoded, reading: true}, rows)
}

// Write writes an answer, after its size.
func (a *Answer) Write(w io.Writer) error {
	c := coder{data: make([]byte, 8, 256)}
	if a.Rows != nil {
		c.data = make([]byte, 8, a.Rows.size())
	}
	answer(&c, a)
	binary.LittleEndian.PutUint64(c.data, uint64(len(c.data)-8))
	_, err := w.Write(c.data)
	return err
}

// ReadAnswer reads the next answer, which must not be larger than limit.
func ReadAnswer(r io.Reader, limit int64) (*Answer, error) {
	var head [8]byte
	_, err := io.ReadFull(r, head[:])
	size := binary.LittleEndian.Uint64(head[:])
	if size > uint64(limit) {
		return &Answer{OverBudget: true}, nil
	}
	c := coder{data: make([]byte, size), reading: true}
	if err == nil {
		_, err = io.ReadFull(r, c.data)
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, err
	}
	return decode(&c, answer)
}

func decode[T any](c *coder, value func(*coder, *T)) (*T, error) {
	decoded := new(T)
	value(c, decoded)
	c.require(len(c.data) == 0)
	return decoded, c.err
}

func question(c *coder, q *Question) {
	number(c, &q.Method)
	number(c, &q.Memory)
	number(c, &q.TempSpace)
	optional(c, &q.Dataset, func(c *coder, d *algebra.Dataset) {
		list(c, &d.Default, text)
		list(c, &d.Named, text)
	})
	pattern(c, &q.Pattern)
	list(c, &q.Ranges, func(c *coder, r *plan.IDRange) {
		cell(c, &r.First)
		cell(c, &r.Last)
	})
	text(c, &q.Graph)
	optional(c, &q.Fragment, fragment)
	optional(c, &q.Bindings, rows)
	c.require(q.Method < Evaluate || q.Method == Evaluate && q.Fragment != nil && q.Bindings != nil || q.Method == Spellings)
}

func answer(c *coder, a *Answer) {
	optional(c, &a.Rows, rows)
	float(c, &a.Size.Rows)
	for i := range a.Size.Distinct {
		float(c, &a.Size.Distinct[i])
	}
	list(c, &a.Terms, text)
	flag(c, &a.Has)
	list(c, &a.Notes.TypeErrors, func(c *coder, e *TypeError) {
		text(c, &e.Condition)
		text(c, &e.Cause)
		number(c, &e.Rows)
	})
	flag(c, &a.Notes.UsedRanges)
	flag(c, &a.OverBudget)
	text(c, &a.Fault)
}

func rows(c *coder, r *Rows) {
	number(c, &r.N)
	terms(c, &r.Numbered)
	terms(c, &r.Passing)
	flag(c, &r.Restart)
	list(c, &r.Columns, func(c *coder, column *[]index.ID) {
		list(c, column, cell)
		c.require(len(*column) == 0 || len(*column) == r.N)
	})
	list(c, &r.Extends, number)
	list(c, &r.Sources, func(c *coder, quads *[]rdf.Quad) {
		list(c, quads, func(c *coder, q *rdf.Quad) {
			for _, term := range [...]*rdf.Term{&q.Subject, &q.Predicate, &q.Object, &q.Graph} {
				text(c, term)
			}
		})
	})
	c.require(r.N >= 0 && (len(r.Extends) == 0 || len(r.Extends) == r.N) && (len(r.Sources) == 0 || len(r.Sources) == r.N))
}

// cell codes an id with its tag last, so that a small payload is short.
func cell(c *coder, id *index.ID) {
	const tagBits = 4
	rotated := bits.RotateLeft64(uint64(*id), tagBits)
	number(c, &rotated)
	if c.reading {
		*id = index.ID(bits.RotateLeft64(rotated, -tagBits))
	}
}

func terms(c *coder, t *Terms) {
	text(c, &t.Text)
	start := 0
	list(c, &t.Ends, func(c *coder, end *int) {
		size := *end - start
		number(c, &size)
		c.require(size > 0 && size <= len(t.Text)-start)
		start += size
		if c.reading {
			*end = start
		}
	})
}
