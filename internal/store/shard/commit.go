package shard

import (
	"fmt"
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/blockfile"
	"github.com/lodestone/lodestone/internal/store/segment"
	"github.com/lodestone/lodestone/internal/store/table"
	"github.com/lodestone/lodestone/internal/store/wire"
	"github.com/lodestone/lodestone/rdf"
)

// A commit is the working state of one record.
type commit struct {
	*Shard
	record    *wire.Record
	asked     map[string][]*wire.Version // the record's, by document
	histories map[index.ID]*history
	versions  []segment.Version
	owners    map[wire.Attempt][]segment.Owner
}

// A history is the versions of a document that bear on this record, its own included.
type history struct {
	versions []segment.Version
	before   segment.Content // what the present showed before this record
	known    segment.Content // the highest content before this record
	contents segment.Content // the highest content
}

// Commit applies the record that has the given position in the log. It returns
// the predicates for which the present may have changed.
//
// Every shard reads every record and decides alike, from the log alone, which
// versions are new and what their contents' numbers are.
func (s *Shard) Commit(position uint64, record *wire.Record) (changed []rdf.Term, err error) {
	defer blockfile.Catch(&err, s)
	c := &commit{Shard: s, record: record, asked: byDocument(record.Versions), histories: make(map[index.ID]*history), owners: make(map[wire.Attempt][]segment.Owner)}
	versions := record.Versions
	if position <= s.epoch { // they were imported
		versions = nil
	}
	for name := range record.Parts {
		if slices.Contains(s.aborted, name) {
			versions = nil
		} else if record.Final {
			s.aborted = append(s.aborted, name)
		}
		if attempt := s.staged[name]; attempt != nil {
			c.owners[name] = make([]segment.Owner, attempt.slots)
		}
	}
	for i := range versions {
		if err := c.addVersion(position, &versions[i]); err != nil {
			return nil, err
		}
	}
	older := len(s.segments)
	if err := c.addSegments(); err != nil {
		return nil, err
	}
	for _, predicate := range c.updateVisibility(older) {
		term, _ := s.terms.AppendTerm(nil, predicate)
		changed = append(changed, term)
	}
	s.dirty = true
	if len(c.versions) > 0 {
		s.epoch = position
	}
	if len(s.staged) == 0 && len(s.scratch) > 1<<16 {
		s.scratch = nil
	}
	return changed, s.mergeInMemory()
}

func (c *commit) historyOf(document index.ID, name string) *history {
	h := c.histories[document]
	if h == nil {
		h = &history{versions: relatedVersions(c.segments, document, Present.Epoch, c.asked[name])}
		for _, v := range h.versions {
			h.known = max(h.known, v.Content)
		}
		h.before, h.contents = h.current(), h.known
		c.histories[document] = h
	}
	return h
}

func (h *history) current() segment.Content {
	if len(h.versions) == 0 {
		return segment.NoContent
	}
	return slices.MaxFunc(h.versions, segment.CompareVersions).Content
}

func (c *commit) addVersion(position uint64, v *wire.Version) error {
	document := c.terms.Add(rdf.IRI(v.Document))
	h := c.historyOf(document, v.Document)
	added := segment.Version{
		Document: document, Time: v.Time, Capture: v.Capture, Run: v.Run,
		Commit: position, Committed: c.record.Committed, Digest: v.Digest, Quads: v.Quads,
	}
	for i := range h.versions {
		earlier := &h.versions[i]
		if v.Capture != 0 && earlier.Capture == v.Capture && earlier.Run == v.Run {
			return nil // delivered again
		}
		if v.UnchangedSince != nil && earlier.Commit > *v.UnchangedSince {
			return nil // another write came first; its writer will see that it took no effect
		}
		if earlier.Digest == added.Digest {
			added.Content, added.Quads = earlier.Content, earlier.Quads
		}
	}
	if added.Content == segment.NoContent && v.Digest != (wire.Digest{}) {
		if v.Attempt == "" {
			return nil // it repeats a content that is not here; its writer will see that it took no effect
		}
		if err := c.checkParts(v.Attempt); err != nil {
			return fmt.Errorf("the record at position %d of the commit log: %w", position, err)
		}
		h.contents++
		added.Content = h.contents
		if owners := c.owners[v.Attempt]; v.Slot < len(owners) {
			owners[v.Slot] = segment.Owner{Document: document, Content: added.Content}
		}
	}
	h.versions, c.versions = append(h.versions, added), append(c.versions, added)
	return nil
}

func (c *commit) checkParts(name wire.Attempt) error {
	var have map[int]int
	if attempt := c.staged[name]; attempt != nil {
		have = attempt.parts
	}
	counts := c.record.Parts[name]
	for i, count := range counts {
		if to := (Place{i, len(counts)}); c.place.Overlaps(to) && have[i] != count {
			return fmt.Errorf("shard %s has %d of the %d parts for %s", c.place, have[i], count, to)
		}
	}
	return nil
}

// addSegments ends the record's attempts, and adds the rows that it wants and its versions.
func (c *commit) addSegments() error {
	var rows []table.Row
	var spans []segment.Span
	for name, owners := range c.owners {
		attempt := c.staged[name]
		delete(c.staged, name)
		rows, spans = attempt.appendOwned(rows, spans, owners)
		for _, staged := range attempt.segments {
			owned := segment.Current{Segment: staged.WithOwners(owners)}
			owned = owned.Flip(owned.AppendDocumentSpans(nil, index.None))
			if owned.AllHidden() {
				c.obsolete = append(c.obsolete, staged.Name())
			} else {
				c.segments = append(c.segments, owned)
			}
		}
	}
	if len(c.versions) == 0 {
		return nil
	}
	built, err := segment.Build(blockfile.Place{}, rows, c.scratchFor(len(rows)), spans, c.versions)
	if err == nil {
		c.segments = append(c.segments, segment.Current{Segment: built})
	}
	return err
}

// updateVisibility hides and shows the spans of the record's documents, and
// returns the predicates whose rows appeared or went. Segments from the given
// one on are the record's own, and so far show everything.
func (c *commit) updateVisibility(own int) (predicates []index.ID) {
	flips := make([][]index.ID, len(c.segments))
	for document, h := range c.histories {
		current := h.current()
		for i, s := range c.segments {
			switch {
			case i >= own && (h.contents == h.known || h.contents == h.known+1 && current == h.contents): // no new rows, or only current ones
			case i < own && (current == h.before || h.known == segment.NoContent): // the same content shows, or there are no old rows
			case i < own && s.AllHidden() && (current > h.known || current == segment.NoContent): // all is hidden, and stays so
			default:
				flips[i] = appendFlips(flips[i], s, document, current)
			}
		}
	}
	for i, spans := range flips {
		c.segments[i] = c.segments[i].Flip(spans)
		if i < own {
			predicates = appendSpanPredicates(predicates, c.segments[i].Segment, spans)
		} else if !c.segments[i].AllHidden() {
			predicates = appendAllPredicates(predicates, c.segments[i].Segment)
		}
	}
	for _, m := range c.merges {
		for document := range c.histories {
			m.touched[document] = struct{}{}
		}
	}
	return sortedSet(predicates)
}

// appendFlips appends the spans of a document that s shows or hides wrongly.
func appendFlips(flips []index.ID, s segment.Current, document index.ID, current segment.Content) []index.ID {
	for _, span := range s.AppendDocumentSpans(nil, document) {
		if s.Span(span).Holds(current) == s.Hidden.Has(span) {
			flips = append(flips, span)
		}
	}
	return flips
}

func appendAllPredicates(dst []index.ID, s *segment.Segment) []index.ID {
	for i := range s.Predicates() {
		dst = append(dst, s.Statistics(i).Predicate)
	}
	return dst
}

// appendSpanPredicates appends the predicates of some spans' rows. If there are
// so many rows that finding them would hold up the log, it appends them all.
func appendSpanPredicates(dst []index.ID, s *segment.Segment, spans []index.ID) []index.ID {
	const manyRows = 20_000
	if len(spans) == 0 {
		return dst
	}
	rows := 0
	for _, span := range spans {
		rows += s.SpanRows(span)
		if rows > manyRows || rows == s.Rows() {
			return appendAllPredicates(dst, s)
		}
	}
	var subjects []index.ID
	for _, span := range spans {
		subjects = s.AppendSubjects(subjects, span)
	}
	reader := s.ReadSubjects(spans)
	defer reader.Release()
	var found []table.Row
	for _, subject := range sortedSet(subjects) {
		found = reader.AppendRows(found[:0], subject)
		for _, row := range found {
			dst = append(dst, row[1])
		}
	}
	return dst
}
