package segment

import (
	"cmp"
	"context"
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/blockfile"
	"github.com/lodestone/lodestone/internal/store/table"
)

// Merge writes the rows and versions of several segments as one, and folds the
// rows that consecutive contents of a document share. Given a second place, it
// writes the hidden rows there, as a segment that the present can skip.
// It returns the segments that are not empty.
func Merge(ctx context.Context, inputs []Current, places ...blockfile.Place) ([]Current, error) {
	return MergeWithout(ctx, inputs, Omission{}, places...)
}

// An Omission is what a merge leaves out.
type Omission struct {
	Documents map[index.ID]bool // their rows and versions
	Captures  map[int64]bool    // their versions only
}

// MergeWithout is Merge, but leaves something out.
func MergeWithout(ctx context.Context, inputs []Current, omit Omission, places ...blockfile.Place) (merged []Current, err error) {
	defer blockfile.Catch(&err, &inputs)
	m := &merger{inputs: inputs, omit: omit.Documents, targets: make(map[Span]target), unfolded: make([][]target, len(inputs))}
	segments := make([]*Segment, len(inputs))
	for i, input := range inputs {
		segments[i], m.unfolded[i] = input.Segment, make([]target, input.Spans())
	}
	m.markFoldable()
	for _, place := range places {
		w := newWriter(place)
		defer w.out.Abandon()
		m.outputs = append(m.outputs, w)
	}
	for _, order := range []index.Order{index.SPO, index.PSO, index.POS} {
		if err := m.mergeRows(ctx, order); err != nil {
			return nil, err
		}
	}

	for i, w := range m.outputs {
		w.writeIndexes()
		empty := len(w.spans) == 0
		for walk := WalkVersions(segments); i == 0; {
			version, ok := walk.Next()
			if !ok {
				break
			}
			if !omit.Documents[version.Document] && !omit.Captures[version.Capture] {
				w.addVersion(&version)
				empty = false
			}
		}
		if empty {
			continue
		}
		s, err := w.finish()
		if err != nil {
			return nil, err
		}
		merged = append(merged, Current{Segment: s})
		if i == len(m.outputs)-1 {
			merged[len(merged)-1] = Current{Segment: s}.Flip(m.hidden)
		}
	}
	return merged, nil
}

type merger struct {
	inputs   []Current
	omit     map[index.ID]bool
	outputs  []*writer
	hidden   []index.ID // spans of the last output
	targets  map[Span]target
	unfolded [][]target // by input and span: where a row goes that is not folded with another

	row      table.Row // the triple that is being gathered
	sources  []source  // its rows
	folding  []visibleSpan
	gathered []uint64 // their targets, as numbers that sort
}

// A target is a span of an output. The zero target is not yet known.
type target struct {
	span    uint32
	output  uint8
	known   bool
	mayFold bool // in unfolded: another span has the same document and graph, so their rows may fold
}

// dropped is the output of a row that the merge leaves out.
const dropped = 0xFF

type source struct {
	input int
	span  index.ID
}

type visibleSpan struct {
	Span
	hidden bool
}

func (m *merger) mergeRows(ctx context.Context, order index.Order) error {
	tables := make([]*table.Table, len(m.inputs))
	for i, input := range m.inputs {
		tables[i] = input.Table(order)
	}
	for _, w := range m.outputs {
		w.begin(order)
	}
	union := table.NewUnion(tables)
	union.Seek(index.Prefix())
	for runs := 0; ; runs++ {
		if runs%1024 == 0 {
			if err := cmp.Or(ctx.Err(), m.outputs[0].out.Err()); err != nil {
				return err
			}
		}
		input, c, n := union.Next(table.GroupRows)
		if n == 0 {
			break
		}
		seconds, thirds, spans := c.Column(1), c.Column(2), c.Column(SpanColumn)
		for i, first := range c.Column(0)[:n] {
			if first != m.row[0] || seconds[i] != m.row[1] || thirds[i] != m.row[2] {
				m.flush()
				m.row[0], m.row[1], m.row[2] = first, seconds[i], thirds[i]
			}
			m.sources = append(m.sources, source{input, spans[i]})
		}
	}
	m.flush()
	for _, w := range m.outputs {
		w.end()
	}
	return nil
}

// markFoldable marks the spans that share a document and a graph with another, since only their rows can fold.
func (m *merger) markFoldable() {
	type family struct{ document, graph index.ID }
	first := make(map[family]*target)
	for i, input := range m.inputs {
		for j := range m.unfolded[i] {
			span, to := input.Span(index.ID(j)), &m.unfolded[i][j]
			if other, ok := first[family{span.Document, span.Graph}]; ok {
				other.mayFold, to.mayFold = true, true
			} else {
				first[family{span.Document, span.Graph}] = to
			}
		}
	}
}

// flush writes the rows of the gathered triple, by ascending span.
func (m *merger) flush() {
	if len(m.sources) == 1 {
		m.write(m.unfoldedTarget(m.sources[0]))
		m.sources = m.sources[:0]
		return
	}
	m.folding, m.gathered = m.folding[:0], m.gathered[:0]
	for _, from := range m.sources {
		if m.unfolded[from.input][from.span].mayFold {
			m.folding = append(m.folding, m.spanOf(from))
		} else {
			m.gather(m.unfoldedTarget(from))
		}
	}
	if len(m.folding) > 0 {
		m.fold()
	}
	slices.Sort(m.gathered)
	for _, to := range m.gathered {
		m.write(target{span: uint32(to >> 8), output: uint8(to)})
	}
	m.sources = m.sources[:0]
}

func (m *merger) gather(to target) {
	m.gathered = append(m.gathered, uint64(to.span)<<8|uint64(to.output))
}

func (m *merger) unfoldedTarget(from source) target {
	to := &m.unfolded[from.input][from.span]
	if !to.known {
		found := m.targetOf(m.spanOf(from), to.mayFold)
		to.span, to.output, to.known = found.span, found.output, true
	}
	return *to
}

func (m *merger) spanOf(from source) visibleSpan {
	input := &m.inputs[from.input]
	return visibleSpan{input.Span(from.span), input.Hidden.Has(from.span)}
}

func (m *merger) fold() {
	slices.SortFunc(m.folding, func(a, b visibleSpan) int {
		return cmp.Or(cmp.Compare(a.Document, b.Document), cmp.Compare(a.Graph, b.Graph), cmp.Compare(a.First, b.First))
	})
	run := m.folding[0]
	for _, next := range m.folding[1:] {
		if next.Document == run.Document && next.Graph == run.Graph && next.First <= run.Last+1 {
			run.Last, run.hidden = max(run.Last, next.Last), run.hidden && next.hidden
			continue
		}
		m.gather(m.targetOf(run, true))
		run = next
	}
	m.gather(m.targetOf(run, true))
}

func (m *merger) targetOf(span visibleSpan, mayFold bool) (to target) {
	if unwanted := span.First == NoContent; unwanted || m.omit[span.Document] {
		return target{output: dropped, known: true}
	}
	if mayFold {
		to = m.targets[span.Span]
		if to.known {
			return to
		}
	}
	if span.hidden {
		to.output = uint8(len(m.outputs) - 1)
	}
	to.span, to.known = uint32(m.outputs[to.output].addSpan(span.Span)), true
	if span.hidden {
		m.hidden = append(m.hidden, index.ID(to.span))
	}
	if mayFold {
		m.targets[span.Span] = to
	}
	return to
}

func (m *merger) write(to target) {
	if to.output != dropped {
		m.row[SpanColumn] = index.ID(to.span)
		m.outputs[to.output].add(&m.row)
	}
}
