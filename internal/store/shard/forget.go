package shard

import (
	"context"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/blockfile"
	"github.com/lodestone/lodestone/internal/store/segment"
	"github.com/lodestone/lodestone/internal/store/table"
)

// Forget applies a record that erases documents: their versions, their rows,
// and every term that nothing else uses. The next checkpoint removes the old files.
func (s *Shard) Forget(position uint64, picked func(document string) bool) (err error) {
	defer blockfile.Catch(&err, s)
	if position <= s.epoch { // what was imported is already without them
		return nil
	}
	if err := s.Checkpoint(); err != nil { // so that all rows and terms are in files
		return err
	}
	omit := make(map[index.ID]bool)
	err = s.View().At(Present).Histories(context.Background(), func(document string, versions []segment.Version) error {
		if picked(document) {
			omit[versions[0].Document] = true
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, m := range s.merges {
		m.outdated = true
	}
	s.epoch, s.dirty = position, true
	for _, c := range s.segmentsWhere(func(c segment.Current) bool { return mentions(c, omit) }) {
		input := []segment.Current{c}
		outputs, err := segment.MergeWithout(context.Background(), input, segment.Omission{Documents: omit}, s.placesFor(input)...)
		if err != nil {
			return err
		}
		s.replace(input, outputs)
	}
	if s.words, err = s.words.Erase(); err != nil {
		return err
	}
	replaced, err := s.terms.Scrub(s.usedTerms().has, func() blockfile.Place { return s.newFile(dictionarySuffix) })
	for _, file := range replaced {
		s.obsolete = append(s.obsolete, file.Name())
	}
	return err
}

// mentions reports whether a segment has rows or versions of any of the documents.
// Staged rows that no version wanted count too, since they may be any document's.
func mentions(c segment.Current, documents map[index.ID]bool) bool {
	for i := range index.ID(c.Spans()) {
		if span := c.Span(i); span.First == segment.NoContent || documents[span.Document] {
			return true
		}
	}
	for i := range c.Versions() {
		if documents[c.Version(i).Document] {
			return true
		}
	}
	return false
}

// A termSet has a bit for each number of the dictionary.
type termSet []uint64

func (t termSet) has(number uint64) bool { return t[number/64]>>(number%64)&1 != 0 }

func (t termSet) add(id index.ID) {
	if !id.IsInline() {
		t[id.Payload()/64] |= 1 << (id.Payload() % 64)
	}
}

func (s *Shard) usedTerms() termSet {
	used := make(termSet, s.terms.Terms()/64+1)
	for _, c := range s.segments {
		used.addRows(c.Segment)
		for i := range c.Versions() {
			used.add(c.Version(i).Document)
		}
	}
	for _, attempt := range s.staged {
		for _, staged := range attempt.segments {
			used.addRows(staged)
		}
	}
	return used
}

func (t termSet) addRows(s *segment.Segment) {
	for span := range index.ID(s.Spans()) {
		t.add(s.Graph(span))
	}
	union := table.NewUnion([]*table.Table{s.Table(index.SPO)})
	defer union.Release()
	union.Seek(index.Prefix())
	for _, c, n := union.Next(table.GroupRows); n > 0; _, c, n = union.Next(table.GroupRows) {
		for column := range segment.SpanColumn {
			for _, id := range c.Column(column)[:n] {
				t.add(id)
			}
		}
	}
}
