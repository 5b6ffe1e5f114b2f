package results

import (
	"bufio"
	"fmt"
	"io"
	"iter"

	"github.com/lodestone/lodestone/internal/base/rdfio"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
)

// bufferBytes is how much is held before any of it is written.
const bufferBytes = 64 << 10

// An encoder appends the parts of a document in one format.
type encoder interface {
	boolean(dst []byte, answer bool) []byte
	head(dst []byte, variables []string) []byte
	row(dst []byte, terms []rdf.Term) ([]byte, error)
	tail(dst []byte) []byte
}

// incomplete follows what had been written when an error came. No format's
// parser accepts it: it opens a string that never closes.
const incomplete = "\n!\"ERROR: this result is incomplete\n"

// Write reads a result and writes it to w. If the query fails within the first
// 64 KiB, nothing is written. If it fails later, the document is not closed,
// and ends with a line that says it is incomplete and that no parser accepts.
func Write(w io.Writer, result *sparql.Result, format Format) error {
	switch form := result.Form(); {
	case !format.Suits(form):
		return unsuitable(format, form)
	case form == sparql.Ask:
		answer, err := result.Boolean()
		if err == nil {
			_, err = w.Write(newEncoder(format).boolean(nil, answer))
		}
		return err
	case form == sparql.Select:
		return WriteRows(w, form, result.Variables(), result.Rows(), format)
	default:
		return WriteRows(w, form, []string{"subject", "predicate", "object"}, func(yield func([]rdf.Term, error) bool) {
			row := make([]rdf.Term, 3)
			for q, err := range result.Triples() {
				row[0], row[1], row[2] = q.Subject, q.Predicate, q.Object
				if !yield(row, err) {
					return
				}
			}
		}, format)
	}
}

// WriteRows is Write for a result that has been read already. A triple is a row of three terms, and a true ASK has one row.
func WriteRows(w io.Writer, form sparql.Form, variables []string, rows iter.Seq2[[]rdf.Term, error], format Format) (err error) {
	out := &trackingWriter{Writer: w}
	switch {
	case !format.Suits(form):
		return unsuitable(format, form)
	case form == sparql.Ask:
		answer := false
		for _, err := range rows {
			if err != nil {
				return err
			}
			answer = true
		}
		_, err = w.Write(newEncoder(format).boolean(nil, answer))
	case form == sparql.Select || format == Table:
		err = writeRows(out, newEncoder(format), variables, rows)
	default:
		err = writeTriples(out, rows, rdf.Syntax(format))
	}
	if err != nil && out.used {
		_, _ = io.WriteString(w, incomplete) // the first error is the one to report
	}
	return err
}

func unsuitable(format Format, form sparql.Form) error {
	return fmt.Errorf("the result of %s cannot be written as %q: use one of %v", form, format, For(form))
}

// trackingWriter notes whether anything has been written.
type trackingWriter struct {
	io.Writer
	used bool
}

func (w *trackingWriter) Write(p []byte) (int, error) {
	w.used = true
	return w.Writer.Write(p)
}

func newEncoder(format Format) encoder {
	switch format {
	case JSON:
		return &jsonEncoder{}
	case XML:
		return &xmlEncoder{}
	case TSV:
		return tsvEncoder{}
	case Table:
		return &tableEncoder{}
	}
	return &csvEncoder{safe: format == SafeCSV}
}

func writeRows(w io.Writer, e encoder, variables []string, rows func(func([]rdf.Term, error) bool)) error {
	buffer := e.head(make([]byte, 0, 4096), variables)
	for row, err := range rows {
		if err == nil {
			buffer, err = e.row(buffer, row)
		}
		if err == nil && len(buffer) >= bufferBytes {
			_, err = w.Write(buffer)
			buffer = buffer[:0]
		}
		if err != nil {
			return err
		}
	}
	_, err := w.Write(e.tail(buffer))
	return err
}

func writeTriples(w io.Writer, rows iter.Seq2[[]rdf.Term, error], syntax rdf.Syntax) error {
	buffered := bufio.NewWriterSize(w, bufferBytes)
	writer, err := rdfio.NewWriter(syntax, buffered)
	if err != nil {
		return err
	}
	for row, err := range rows {
		if err == nil {
			err = writer.Write(rdf.Quad{Subject: row[0], Predicate: row[1], Object: row[2]})
		}
		if err != nil {
			return err
		}
	}
	if err := writer.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}

// An escaping holds what to write for each byte that cannot stand for itself.
type escaping struct {
	special      [256]bool
	replacements [256]string
}

func newEscaping(replacements map[byte]string) *escaping {
	e := &escaping{}
	for c, replacement := range replacements {
		e.special[c], e.replacements[c] = true, replacement
	}
	return e
}

func (e *escaping) append(dst, text []byte) []byte {
	start := 0
	for i, c := range text {
		if e.special[c] {
			dst, start = append(append(dst, text[start:i]...), e.replacements[c]...), i+1
		}
	}
	return append(dst, text[start:]...)
}
