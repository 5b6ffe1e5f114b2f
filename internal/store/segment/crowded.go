package segment

import (
	"cmp"
	"slices"
	"sort"
	"sync"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/table"
)

// Rows are in the order of their triples. So to find what one document says of a subject that
// thousands describe, such as a site's publisher, every such row would be read for each of them.
// Instead, the rows of such a crowded subject are sorted by span when they are first read, and kept.
const (
	crowdedFrom = 2 * table.GroupRows
	maxKeptRows = 1 << 19 // for a segment; 16 MiB
)

type crowdedSubjects struct {
	mu   sync.Mutex
	rows map[index.ID][]table.Row // in the order of their spans
	kept int
}

func (c *crowdedSubjects) get(subject index.ID) []table.Row {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.rows[subject]
}

func (c *crowdedSubjects) keep(subject index.ID, rows []table.Row) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.rows == nil || c.kept+len(rows) > maxKeptRows {
		c.rows, c.kept = make(map[index.ID][]table.Row), 0
	}
	c.rows[subject], c.kept = rows, c.kept+len(rows)
}

// A SubjectReader finds the rows that some spans have about one subject after another. It is quickest in ascending order.
type SubjectReader struct {
	segment *Segment
	spans   []index.ID
	union   *table.Union
}

// ReadSubjects returns a reader for some spans, which it sorts. It should be released.
func (s *Segment) ReadSubjects(spans []index.ID) SubjectReader {
	slices.Sort(spans)
	return SubjectReader{s, spans, table.NewUnion([]*table.Table{s.Table(index.SPO)})}
}

// Release lets later readers use this one's memory.
func (r SubjectReader) Release() { r.union.Release() }

// AppendRows appends the rows about a subject, in no particular order.
func (r SubjectReader) AppendRows(dst []table.Row, subject index.ID) []table.Row {
	if all := r.segment.crowded.get(subject); all != nil && len(r.spans) < len(all) {
		for _, span := range r.spans {
			i := sort.Search(len(all), func(i int) bool { return all[i][SpanColumn] >= span })
			for ; i < len(all) && all[i][SpanColumn] == span; i++ {
				dst = append(dst, all[i])
			}
		}
		return dst
	}
	before := len(dst)
	dst, read := r.scan(dst, subject, func(span index.ID) bool {
		_, found := slices.BinarySearch(r.spans, span)
		return found
	})
	if wanted := len(dst) - before; read >= crowdedFrom && read <= maxKeptRows && read > 4*max(wanted, len(r.spans)) {
		all, _ := r.scan(make([]table.Row, 0, read), subject, func(index.ID) bool { return true })
		slices.SortFunc(all, func(a, b table.Row) int { return cmp.Compare(a[SpanColumn], b[SpanColumn]) })
		r.segment.crowded.keep(subject, all)
	}
	return dst
}

func (r SubjectReader) scan(dst []table.Row, subject index.ID, wanted func(span index.ID) bool) (_ []table.Row, read int) {
	r.union.Seek(index.Prefix(subject))
	for _, c, n := r.union.Next(table.GroupRows); n > 0; _, c, n = r.union.Next(table.GroupRows) {
		for i, span := range c.Column(SpanColumn)[:n] {
			if wanted(span) {
				dst = append(dst, table.Row{subject, c.Column(1)[i], c.Column(2)[i], span})
			}
		}
		read += n
	}
	return dst, read
}
