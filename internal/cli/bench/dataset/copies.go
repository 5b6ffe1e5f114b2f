package dataset

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/rdf"
)

// A File is one of the user's, and the IRI that a load would give it.
type File struct{ Path, Document string }

// maxOriginals bounds the N-Triples that Copies keep in memory.
const maxOriginals = 512 << 20

var errTooLarge = fmt.Errorf("the documents to multiply pass %s as N-Triples: give a sample of them", units.Bytes(maxOriginals))

// Copies multiplies documents. Each copy has a name of its own, and its number at
// the end of every literal that stays valid with it: text, and unbounded numbers.
type Copies struct {
	seed      uint64
	originals []original
}

// An original is N-Triples, and the places in it where a copy's mark goes.
type original struct {
	text  []byte
	gaps  []int
	quads int64
}

// CopyOptions steer ReadCopies.
type CopyOptions struct {
	Seed uint64
	// NewSubjects also marks each IRI that is a subject in its document, so that each copy is about other things.
	NewSubjects bool
	// Note hears of each file that is left out, or in which statements were rejected.
	Note func(format string, args ...any)
}

// ReadCopies reads files of any syntax and packing. Declared graphs are merged.
func ReadCopies(ctx context.Context, files []File, opts CopyOptions) (*Copies, error) {
	c, room := &Copies{seed: opts.Seed}, maxOriginals
	for _, file := range files {
		quads, summary, err := readDistinct(ctx, file, room)
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case errors.Is(err, errTooLarge):
			return nil, errTooLarge
		case err != nil:
			opts.Note("%s: skipped: %v", file.Path, err)
		case len(quads) == 0:
			opts.Note("%s: skipped: %s", file.Path, strings.TrimSuffix("no statements: "+summary.Reason, ": "))
		default:
			if summary.Rejected > 0 {
				opts.Note("%s: %s rejected", file.Path, units.Count(summary.Rejected, "statement"))
			}
			o := newOriginal(quads, opts.NewSubjects)
			c.originals, room = append(c.originals, o), room-len(o.text)
		}
	}
	if len(c.originals) == 0 {
		return nil, errors.New("no RDF was found to multiply")
	}
	return c, nil
}

func readDistinct(ctx context.Context, file File, room int) (quads []rdf.Quad, summary filters.Summary, err error) {
	body, err := os.Open(file.Path)
	if err != nil {
		return nil, summary, err
	}
	defer body.Close()
	seen := make(map[string]bool)
	keep := func(q rdf.Quad) error {
		q.Graph = nil
		if line := q.String(); !seen[line] {
			seen[line], quads, room = true, append(quads, q.Clone()), room-len(line)
		}
		if room < 0 {
			return errTooLarge
		}
		return nil
	}
	summary, err = ingest.Convert(ctx, ingest.Source{Input: filters.Input{Body: body, Name: file.Path}, Base: file.Document}, ingest.ParseOptions{}, keep, func(string, filters.Problem) {})
	return quads, summary, err
}

func newOriginal(quads []rdf.Quad, newSubjects bool) original {
	renamed := make(map[string]bool)
	for _, q := range quads {
		if newSubjects && q.Subject.Kind() == rdf.KindIRI {
			renamed[string(q.Subject)] = true
		}
	}
	o := original{quads: int64(len(quads))}
	add := func(t rdf.Term) {
		o.text = t.AppendNTriples(o.text)
		if renamed[string(t)] {
			o.gaps = append(o.gaps, len(o.text)-len(">"))
		} else if t.Kind() == rdf.KindLiteral && takesDigits(t) {
			o.gaps = append(o.gaps, bytes.LastIndexByte(o.text, '"'))
		}
		o.text = append(o.text, ' ')
	}
	for _, q := range quads {
		add(q.Subject)
		o.text = append(q.Predicate.AppendNTriples(o.text), ' ')
		add(q.Object)
		o.text = append(o.text, ".\n"...)
	}
	return o
}

var plainNumber = regexp.MustCompile(`^[-+]?[0-9]+(\.[0-9]*)?$`)

// takesDigits reports whether a literal is still of its datatype with more digits at its end.
func takesDigits(t rdf.Term) bool {
	if t.IsString() || len(t.Language()) > 0 {
		return true
	}
	datatype := string(t.Datatype())
	switch name, builtIn := strings.CutPrefix(datatype, rdf.XSD); {
	case !builtIn, name == "integer", name == "nonNegativeInteger", name == "positiveInteger", name == "decimal", name == "double", name == "float":
		return plainNumber.Match(t.Value())
	default:
		return false
	}
}

// Name returns the IRI of document n.
func (c *Copies) Name(n int64) string {
	count := int64(len(c.originals))
	return fmt.Sprintf("http://seed%d.copies.test/%d/%d.nt", c.seed, n/count, n%count)
}

// Write writes document n in many small pieces.
func (c *Copies) Write(w io.Writer, n int64) (int64, error) {
	count := int64(len(c.originals))
	o, from := c.originals[n%count], 0
	// Marks of one width keep "1" of copy 23 apart from "12" of copy 3, for a million copies.
	mark := fmt.Appendf(nil, "%06d", n/count)
	for _, gap := range o.gaps {
		if _, err := w.Write(o.text[from:gap]); err != nil {
			return 0, err
		}
		if _, err := w.Write(mark); err != nil {
			return 0, err
		}
		from = gap
	}
	_, err := w.Write(o.text[from:])
	return o.quads, err
}
