// Package segment holds immutable sets of rows. A row is a triple and a span,
// and a segment has its rows in three orders, small indexes over them, and some
// of the shard's versions. A segment is in memory or in a file; the bytes are the same.
package segment

import (
	"encoding/binary"
	"sort"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/base/vfs"
	"github.com/lodestone/lodestone/internal/store/blockfile"
	"github.com/lodestone/lodestone/internal/store/table"
)

var format = blockfile.Format{Magic: "LODESEGM", Version: 1}

// The tables of a segment. The first three are the rows in each index.Order;
// the others are pairs.
const (
	objectPredicates = 3 + iota
	spanSubjects
	graphSpans
	documentSpans
	tableCount
)

// The sections that follow the tables.
const (
	predicatesSection = tableCount*table.Sections + iota
	spansSection
	versionsSection
	summarySection
)

const (
	predicateWords = 4
	spanSize       = 28
)

// SpanColumn is the column of a row that holds the number of its span.
const SpanColumn = 3

// A Span says where a row came from: a document, the graph that the triple was
// in, and the run of that document's contents that have it.
type Span struct {
	Document, Graph index.ID
	First, Last     Content
}

// Content numbers a document's contents from 1, in the order of the log.
type Content uint32

// NoContent is the content of a version that says nothing. No span holds it.
const NoContent Content = 0

// Holds reports whether the span's rows are part of a content of its document.
func (s Span) Holds(c Content) bool { return c != NoContent && s.First <= c && c <= s.Last }

// An Owner is what a commit made of the rows that were staged under one slot.
// The zero Owner means that they were not wanted.
type Owner struct {
	Document index.ID `json:"document"`
	Content  Content  `json:"content"`
}

// A Segment is an open segment.
type Segment struct {
	*blockfile.File
	tables                      [tableCount]*table.Table
	predicates, spans, versions blockfile.Section
	triples                     int
	latest                      int64
	lastCommit                  uint64
	envelope                    Span
	crowded                     *crowdedSubjects
	// A segment that was written before its commit has slot numbers where its
	// spans' documents belong. owners then says what each slot became.
	owners []Owner
}

// Open maps a segment's file.
func Open(fs vfs.FS, name string) (*Segment, error) {
	file, err := blockfile.Open(fs, name, format)
	if err != nil {
		return nil, err
	}
	return open(file)
}

func open(file *blockfile.File) (s *Segment, err error) {
	defer blockfile.Catch(&err, file)
	summary := file.Section(summarySection)
	s = &Segment{
		File:       file,
		crowded:    new(crowdedSubjects),
		predicates: file.Section(predicatesSection),
		spans:      file.Section(spansSection),
		versions:   file.Section(versionsSection),
		triples:    int(summary.Uint64(0)),
		latest:     int64(summary.Uint64(1)),
		lastCommit: summary.Uint64(2),
		envelope:   Span{Document: index.ID(summary.Uint64(3)), First: Content(summary.Uint64(4) >> 32), Last: Content(summary.Uint64(4))},
	}
	for i := range s.tables {
		s.tables[i] = table.Open(file, i*table.Sections)
	}
	return s, nil
}

// WithOwners returns a staged segment as its commit made it.
func (s *Segment) WithOwners(owners []Owner) *Segment {
	owned := *s
	owned.owners = owners
	return &owned
}

// Owners returns what WithOwners was given.
func (s *Segment) Owners() []Owner { return s.owners }

// InMemory reports whether the segment has no file.
func (s *Segment) InMemory() bool { return s.Name() == "" }

// Table returns the rows in one order.
func (s *Segment) Table(order index.Order) *table.Table { return s.tables[order] }

// Rows returns the number of rows.
func (s *Segment) Rows() int { return s.tables[index.SPO].Rows() }

// Triples returns the number of distinct triples among the rows.
func (s *Segment) Triples() int { return s.triples }

// RepeatsTriples reports whether any triple has more than one row.
func (s *Segment) RepeatsTriples() bool { return s.triples != s.Rows() }

// Spans returns the number of spans.
func (s *Segment) Spans() int { return s.spans.Len() / spanSize }

// Span returns a span by its number.
func (s *Segment) Span(number index.ID) Span {
	b, le := s.spanBytes(number), binary.LittleEndian
	return s.owned(Span{index.ID(le.Uint64(b)), index.ID(le.Uint64(b[8:])), Content(le.Uint32(b[16:])), Content(le.Uint32(b[20:]))})
}

// CoveringSpan returns a span that covers all of the segment's, if they are of one document, as a dump's are.
func (s *Segment) CoveringSpan() (Span, bool) {
	if s.envelope.Document == index.MaxID {
		return Span{}, false
	}
	return s.owned(s.envelope), true
}

// Holds is Span(number).Holds(c), for a segment without owners and a c that is not NoContent.
func (s *Segment) Holds(number index.ID, c Content) bool {
	run := binary.LittleEndian.Uint64(s.spans.Bytes(int(number)*spanSize+16, int(number)*spanSize+24))
	return uint32(c)-uint32(run) <= uint32(run>>32)-uint32(run)
}

func (s *Segment) owned(span Span) Span {
	if s.owners != nil {
		owner := s.owners[span.Document]
		span.Document, span.First, span.Last = owner.Document, owner.Content, owner.Content
	}
	return span
}

// Graph returns a span's graph.
func (s *Segment) Graph(span index.ID) index.ID {
	return index.ID(binary.LittleEndian.Uint64(s.spanBytes(span)[8:]))
}

// SpanRows returns the number of rows that a span has.
func (s *Segment) SpanRows(span index.ID) int {
	return int(binary.LittleEndian.Uint32(s.spanBytes(span)[24:]))
}

func (s *Segment) spanBytes(number index.ID) []byte {
	return s.spans.Bytes(int(number)*spanSize, int(number+1)*spanSize)
}

// AppendDocumentSpans appends the numbers of a document's spans.
// Document 0 has those of the slots that were not wanted.
func (s *Segment) AppendDocumentSpans(dst []index.ID, document index.ID) []index.ID {
	if s.owners == nil {
		return s.tables[documentSpans].AppendPaired(dst, document)
	}
	for slot, owner := range s.owners {
		if owner.Document == document {
			dst = s.tables[documentSpans].AppendPaired(dst, index.ID(slot))
		}
	}
	return dst
}

// AppendGraphSpans appends the numbers of a graph's spans.
func (s *Segment) AppendGraphSpans(dst []index.ID, graph index.ID) []index.ID {
	return s.tables[graphSpans].AppendPaired(dst, graph)
}

// AppendSubjects appends the subjects of a span's rows.
func (s *Segment) AppendSubjects(dst []index.ID, span index.ID) []index.ID {
	return s.tables[spanSubjects].AppendPaired(dst, span)
}

// CountSubjects returns the number of subjects that a span's rows have.
func (s *Segment) CountSubjects(span index.ID) int {
	return s.tables[spanSubjects].Count(index.Prefix(span))
}

// SubjectsBySpan returns the table that pairs each span with its subjects.
func (s *Segment) SubjectsBySpan() *table.Table { return s.tables[spanSubjects] }

// AppendPredicatesOf appends the predicates of the rows that have an object.
func (s *Segment) AppendPredicatesOf(dst []index.ID, object index.ID) []index.ID {
	return s.tables[objectPredicates].AppendPaired(dst, object)
}

// Predicates returns the number of predicates.
func (s *Segment) Predicates() int { return s.predicates.Len() / (8 * predicateWords) }

// Statistics returns the statistics of the i'th predicate, in order of id.
func (s *Segment) Statistics(i int) index.Statistics {
	word := func(n int) uint64 { return s.predicates.Uint64(i*predicateWords + n) }
	return index.Statistics{Predicate: index.ID(word(0)), Triples: int64(word(1)), Subjects: int64(word(2)), Objects: int64(word(3))}
}

// FindPredicate returns a predicate's place among the statistics.
func (s *Segment) FindPredicate(id index.ID) (int, bool) {
	at := func(i int) index.ID { return index.ID(s.predicates.Uint64(i * predicateWords)) }
	i := sort.Search(s.Predicates(), func(i int) bool { return at(i) >= id })
	return i, i < s.Predicates() && at(i) == id
}
