package shard

import (
	"cmp"
	"context"
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/blockfile"
	"github.com/lodestone/lodestone/internal/store/segment"
	"github.com/lodestone/lodestone/rdf"
)

func (s *Source) documentName(id index.ID) string {
	name, _ := s.view.terms.AppendTerm(nil, id)
	return string(rdf.Term(name).Value())
}

// Versions implements Reader.
func (s *Source) Versions(_ context.Context, documents []string) (all [][]segment.Version, err error) {
	defer blockfile.Catch(&err, s)
	all = make([][]segment.Version, len(documents))
	for i, document := range documents {
		if id := s.view.terms.Lookup(rdf.IRI(document)); id != index.None && s.at.Only.Has(document) {
			all[i] = slices.DeleteFunc(appendVersions(nil, s.view.segments, id), func(v segment.Version) bool { return v.Commit > s.at.Epoch })
			slices.SortFunc(all[i], segment.CompareVersions)
		}
	}
	return all, nil
}

// Current implements Reader.
func (s *Source) Current(_ context.Context, documents []string) (all []segment.Version, err error) {
	defer blockfile.Catch(&err, s)
	all = make([]segment.Version, len(documents))
	for i, document := range documents {
		if id := s.view.terms.Lookup(rdf.IRI(document)); id != index.None && s.at.Only.Has(document) {
			all[i], _ = versionAt(s.view.segments, id, s.at)
		}
	}
	return all, nil
}

// Since implements Reader.
func (s *Source) Since(_ context.Context, position uint64, visit func(string, segment.Version) error) (err error) {
	defer blockfile.Catch(&err, s)
	var versions []segment.Version
	for _, c := range s.view.segments {
		for i := 0; c.LastCommit() > position && i < c.Versions(); i++ {
			if v := c.Version(i); position < v.Commit && v.Commit <= s.at.Epoch && s.view.shows(s.at, v.Document) {
				versions = append(versions, v)
			}
		}
	}
	slices.SortFunc(versions, func(a, b segment.Version) int {
		return cmp.Or(cmp.Compare(a.Commit, b.Commit), cmp.Compare(a.Time, b.Time), cmp.Compare(a.Capture, b.Capture), segment.CompareVersions(a, b))
	})
	for _, v := range versions {
		if err := visit(s.documentName(v.Document), v); err != nil {
			return err
		}
	}
	return nil
}

// Histories implements Reader.
func (s *Source) Histories(ctx context.Context, visit func(string, []segment.Version) error) (err error) {
	defer blockfile.Catch(&err, s)
	return s.view.histories(s.at.Epoch, func(versions []segment.Version) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if !s.view.shows(s.at, versions[0].Document) {
			return nil
		}
		return visit(s.documentName(versions[0].Document), versions)
	})
}

// Usage implements Reader.
func (s *Source) Usage(ctx context.Context, countDocuments bool) (u Usage, err error) {
	defer blockfile.Catch(&err, s)
	u.Segments, u.Terms = len(s.view.segments), s.view.terms.Terms()
	for _, c := range s.view.segments {
		u.Rows += int64(c.Rows())
	}
	for _, file := range s.view.Files() {
		u.Bytes += file.Size()
	}
	if !countDocuments {
		return u, nil
	}
	err = s.view.histories(s.at.Epoch, func(versions []segment.Version) error {
		if !s.view.shows(s.at, versions[0].Document) {
			return nil
		}
		for len(versions) > 0 && versions[len(versions)-1].Time > s.at.Time {
			versions = versions[:len(versions)-1]
		}
		u.Versions += int64(len(versions))
		if len(versions) > 0 && versions[len(versions)-1].Quads > 0 {
			u.Documents++
			u.Quads += versions[len(versions)-1].Quads
		}
		return ctx.Err()
	})
	return u, err
}

// DocumentsInGraph implements Reader.
func (s *Source) DocumentsInGraph(_ context.Context, graph rdf.Term) (documents []string, err error) {
	defer blockfile.Catch(&err, s)
	var ids []index.ID
	id := s.view.terms.Lookup(graph)
	for i := range s.segmentViews {
		l := &s.segmentViews[i]
		for _, span := range l.AppendGraphSpans(nil, id) {
			if l.isVisible(span) {
				ids = append(ids, l.Span(span).Document)
			}
		}
	}
	for _, id := range sortedSet(ids) {
		documents = append(documents, s.documentName(id))
	}
	return documents, nil
}
