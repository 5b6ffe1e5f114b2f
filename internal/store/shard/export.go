package shard

import (
	"context"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
)

const scanRows = 1024

// Export implements Reader.
func (s *Source) Export(ctx context.Context, graph rdf.Term, quads bool, emit rdf.Handler) error {
	scan, ranges := index.Scan{Order: index.SPO, Quads: quads}, []index.Range{index.Prefix()}
	if len(graph) > 0 {
		id, err := s.Lookup(graph)
		if err != nil {
			return err
		}
		scan.Graphs = []index.ID{id}
		if ranges, err = rangesOfGraph(s, id); err != nil {
			return err
		}
	}
	cursor, text := s.Cursor(scan), termFetcher{source: s}
	for _, within := range ranges {
		if err := text.emitRange(ctx, cursor, within, emit); err != nil {
			return err
		}
	}
	return nil
}

// rangesOfGraph returns ranges of the order SPO that cover a graph.
func rangesOfGraph(source index.Source, graph index.ID) ([]index.Range, error) {
	const maxSeeks = 1 << 16
	subjects, few, err := source.Subjects(graph, maxSeeks)
	if !few {
		return []index.Range{index.Prefix()}, err
	}
	ranges := make([]index.Range, len(subjects))
	for i, subject := range subjects {
		ranges[i] = index.Prefix(subject)
	}
	return ranges, nil
}

// A termFetcher turns rows of ids into quads. It does not fetch a term again that the row before had in the same column.
type termFetcher struct {
	source index.Source
	ids    [4]index.ID
	terms  [4][]byte
	batch  index.Batch
}

// quad returns terms that are valid until the next call.
func (s *termFetcher) quad(triple index.Key, graph index.ID) (q rdf.Quad, err error) {
	for i, id := range [4]index.ID{triple[0], triple[1], triple[2], graph} {
		if id != s.ids[i] {
			if s.terms[i], err = s.source.AppendTerm(s.terms[i][:0], id); err != nil {
				return rdf.Quad{}, err
			}
			s.ids[i] = id
		}
	}
	return rdf.Quad{Subject: s.terms[0], Predicate: s.terms[1], Object: s.terms[2], Graph: s.terms[3]}, nil
}

func (s *termFetcher) emitRange(ctx context.Context, cursor index.Cursor, within index.Range, emit rdf.Handler) (err error) {
	cursor.Seek(within)
	for more, b := true, &s.batch; more; {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		b.Reset()
		if more, err = cursor.Next(b, scanRows); err != nil {
			return err
		}
		for i := range b.Len() {
			graph := index.None
			if len(b.Graphs) > 0 {
				graph = b.Graphs[i]
			}
			q, err := s.quad(index.Key{b.Keys[0][i], b.Keys[1][i], b.Keys[2][i]}, graph)
			if err == nil {
				err = emit(q)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
