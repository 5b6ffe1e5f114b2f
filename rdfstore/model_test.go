package rdfstore_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/base/vfs"
	"github.com/lodestone/lodestone/internal/store/writer"
	"github.com/lodestone/lodestone/internal/testing/storetest"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
)

// A model is the plain account of a store: every version that was committed, in order.
type model struct {
	versions []modelVersion
	epochs   []rdfstore.Epoch
}

type modelVersion struct {
	document string
	day      int
	capture  int64
	commit   int
	quads    map[string]rdf.Quad
}

const (
	days    = 8
	forever = 1 << 30
)

func day(n int) time.Time {
	if n == forever {
		return time.Time{}
	}
	return time.Date(2020, 1, 1+n, 0, 0, 0, 0, time.UTC)
}

// shown returns each document's version as of a day, among the first commits.
func (m *model) shown(asOf, commits int) map[string]modelVersion {
	shown := map[string]modelVersion{}
	for _, v := range m.versions {
		last, found := shown[v.document]
		if v.day <= asOf && v.commit < commits && (!found || cmp.Or(v.day-last.day, int(v.capture-last.capture)) >= 0) {
			shown[v.document] = v
		}
	}
	return shown
}

func (m *model) quads(asOf, commits int) map[string]rdf.Quad {
	all := map[string]rdf.Quad{}
	for _, v := range m.shown(asOf, commits) {
		maps.Copy(all, v.quads)
	}
	return all
}

// A trial plays a random history on a store and on the model.
type trial struct {
	*testing.T
	model
	r     *rand.Rand
	dir   string
	opts  rdfstore.Options
	store *rdfstore.Store
}

func newTrial(t *testing.T, seed uint64, shards int, fs vfs.FS) *trial {
	r := rand.New(rand.NewPCG(seed, 0))
	return &trial{T: t, r: r, dir: t.TempDir(), opts: rdfstore.Cramped(shards, 20<<r.IntN(6), fs)}
}

func (t *trial) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t *trial) open() {
	t.Helper()
	var err error
	t.store, err = rdfstore.Open(t.Context(), t.dir, t.opts)
	t.must(err)
}

func iri(kind string, n int) rdf.Term { return rdf.IRI(fmt.Sprintf("http://a.test/%s%d", kind, n)) }

func (t *trial) randomQuad(document string) rdf.Quad {
	q := rdf.Quad{Subject: iri("s", t.r.IntN(9)), Predicate: iri("p", t.r.IntN(4)), Graph: rdf.IRI(document)}
	n := t.r.IntN(3)
	q.Object = [...]rdf.Term{iri("s", n), rdf.Typed(fmt.Sprint(n), rdf.XSD+"integer"), rdf.String(fmt.Sprint(n))}[t.r.IntN(3)]
	if t.r.IntN(4) == 0 {
		q.Graph = iri("g", t.r.IntN(2))
	}
	return q
}

// randomVersion makes a retraction, or an earlier content of the document with or without edits.
func (t *trial) randomVersion() modelVersion {
	v := modelVersion{
		document: string(iri("d", t.r.IntN(4)).Value()), day: t.r.IntN(days),
		capture: 1 + t.r.Int64N(1<<40), commit: len(t.epochs), quads: map[string]rdf.Quad{},
	}
	kind := t.r.IntN(8)
	if kind == 0 {
		return v
	}
	for _, earlier := range t.versions {
		if earlier.document == v.document && t.r.IntN(3) > 0 {
			v.quads = maps.Clone(earlier.quads)
		}
	}
	for range t.r.IntN(20) * min(kind/3, 1) {
		if q := t.randomQuad(v.document); v.quads[q.String()].Subject != nil {
			delete(v.quads, q.String())
		} else {
			v.quads[q.String()] = q
		}
	}
	return v
}

func (t *trial) draft(v modelVersion) (rdfstore.Content, error) {
	draft, streamed := t.store.NewDraft(t.Context(), v.document), t.r.IntN(4) == 0
	lines := slices.Sorted(maps.Keys(v.quads))
	t.r.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	for i, line := range append(lines, lines[:len(lines)/3]...) {
		t.must(draft.Add(v.quads[line]))
		if streamed && i%7 == 0 {
			if err := writer.Stream(draft); err != nil {
				return rdfstore.Content{}, err
			}
		}
	}
	return draft.Finish()
}

// commit commits versions, and adds them to the model if that succeeds.
func (t *trial) commit(added ...modelVersion) error {
	var versions []rdfstore.Version
	for _, v := range added {
		content, err := t.draft(v)
		if err != nil {
			return err
		}
		versions = append(versions, rdfstore.Version{Document: v.document, Time: day(v.day), Capture: v.capture, Content: content})
	}
	receipt, err := t.store.Commit(t.Context(), versions)
	if err != nil {
		return err
	}
	for i, v := range added {
		if got := receipt.Versions[i].Quads; got != int64(len(v.quads)) {
			t.Fatalf("the receipt counts %d quads, want %d", got, len(v.quads))
		}
		if v.commit == len(t.epochs) {
			t.versions = append(t.versions, v)
		}
	}
	t.epochs = append(t.epochs, receipt.Epoch)
	return nil
}

func (t *trial) step() {
	switch n := t.r.IntN(30); {
	case n == 0:
		t.must(t.store.Close())
		t.open()
	case n == 1:
		_, err := t.draft(t.randomVersion()) // left unfinished
		t.must(err)
		t.store.Crash()
		t.open()
	case n == 2:
		t.must(t.store.Compact(t.Context()))
	case n == 3:
		content, err := t.draft(t.randomVersion())
		t.must(err)
		content.Discard()
	case n < 7 && len(t.versions) > 0: // delivered again
		t.must(t.commit(t.versions[t.r.IntN(len(t.versions))], t.randomVersion()))
	case n < 12:
		t.must(t.commit(t.randomVersion(), t.randomVersion(), t.randomVersion()))
	default:
		t.must(t.commit(t.randomVersion()))
	}
}

func (t *trial) snapshot(asOf, commits int) *rdfstore.Snapshot {
	var epoch rdfstore.Epoch
	if commits < len(t.epochs) {
		epoch = t.epochs[commits-1]
	}
	snapshot, err := t.store.At(day(asOf), epoch)
	t.must(err)
	return snapshot
}

func (t *trial) check(asOf, commits int) {
	t.Helper()
	snapshot, want := t.snapshot(asOf, commits), t.quads(asOf, commits)
	if got := storetest.Lines(t, snapshot); !slices.Equal(got, slices.Sorted(maps.Keys(want))) {
		t.Fatalf("as of day %d and commit %d:\n got %q\nwant %q", asOf, commits, got, slices.Sorted(maps.Keys(want)))
	}
	for shard, sh := range snapshot.Shards() {
		source, local := sh.Local()
		if !local {
			continue
		}
		t.checkScan(source, slices.DeleteFunc(slices.Collect(maps.Values(want)), func(q rdf.Quad) bool {
			return index.ShardOf(q.Subject, t.store.Shards()) != shard
		}))
	}
}

// checkScan compares a random scan, and the small indexes, with what the shard should hold.
func (t *trial) checkScan(source index.Source, quads []rdf.Quad) {
	id := func(term rdf.Term) index.ID {
		id, err := source.Lookup(term)
		t.must(err)
		return id
	}
	scan, probe := index.Scan{Order: index.Order(t.r.IntN(3)), Quads: t.r.IntN(2) == 0}, t.randomQuad("http://a.test/d0")
	key := func(q rdf.Quad) []index.ID {
		s, p, o := id(q.Subject), id(q.Predicate), id(q.Object)
		return [][]index.ID{{s, p, o}, {p, s, o}, {p, o, s}}[scan.Order]
	}
	if t.r.IntN(3) == 0 {
		scan.Graphs = slices.Compact(slices.Sorted(slices.Values([]index.ID{id(probe.Graph), id(iri("g", 1))})))
	}
	cursor := source.Cursor(scan)
	for range 3 {
		prefix := key(t.randomQuad(""))[:t.r.IntN(3)]
		var got, want [][]index.ID
		triples := map[index.Key]bool{}
		for _, q := range quads {
			if row := key(q); slices.Equal(row[:len(prefix)], prefix) {
				triples[index.Key(row)] = true
				if scan.Quads {
					row = append(row, id(q.Graph))
				}
				if scan.Graphs == nil || slices.Contains(scan.Graphs, id(q.Graph)) {
					want = append(want, row)
				}
			}
		}
		slices.SortFunc(want, slices.Compare)
		var b index.Batch
		cursor.Seek(index.Prefix(prefix...))
		for more, err := true, error(nil); more; t.must(err) {
			limit := b.Len() + 1 + t.r.IntN(9)
			more, err = cursor.Next(&b, limit)
			if b.Len() > limit {
				t.Fatalf("%d rows, over the limit of %d", b.Len(), limit)
			}
		}
		for i := range b.Len() {
			got = append(got, []index.ID{b.Keys[0][i], b.Keys[1][i], b.Keys[2][i]})
			if scan.Quads {
				got[i] = append(got[i], b.Graphs[i])
			}
		}
		want = slices.CompactFunc(want, slices.Equal)
		if !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("scan %+v of %x:\n got %x\nwant %x", scan, prefix, got, want)
		}
		n, exact, err := source.Count(scan.Order, index.Prefix(prefix...))
		t.must(err)
		if n < int64(len(triples)) || exact && n != int64(len(triples)) {
			t.Fatalf("counted %d (exact: %v) of %d", n, exact, len(triples))
		}
	}

	graphs, err := source.Graphs()
	t.must(err)
	subjects, _, err := source.Subjects(id(probe.Graph), 100)
	t.must(err)
	predicates, err := source.AppendPredicatesOf(nil, id(probe.Object))
	t.must(err)
	var wantGraphs, wantSubjects []index.ID
	for _, q := range quads {
		wantGraphs = append(wantGraphs, id(q.Graph))
		if q.Graph.Equal(probe.Graph) {
			wantSubjects = append(wantSubjects, id(q.Subject))
		}
		if q.Object.Equal(probe.Object) && !slices.Contains(predicates, id(q.Predicate)) {
			t.Fatalf("the predicates of %s lack %s", q.Object, q.Predicate)
		}
	}
	slices.Sort(wantGraphs)
	slices.Sort(wantSubjects)
	if !slices.Equal(graphs, slices.Compact(wantGraphs)) || !slices.Equal(subjects, slices.Compact(wantSubjects)) {
		t.Fatalf("graphs %x, want %x; subjects %x, want %x", graphs, wantGraphs, subjects, wantSubjects)
	}
}

// checkUnchanged holds the store to its word when it says that a reading is as it was.
func (t *trial) checkUnchanged(asOf, commits int) {
	predicate := iri("p", t.r.IntN(4))
	read := func(commits int) []string {
		quads := t.quads(asOf, commits)
		maps.DeleteFunc(quads, func(_ string, q rdf.Quad) bool { return !q.Predicate.Equal(predicate) })
		return slices.Sorted(maps.Keys(quads))
	}
	reading := rdfstore.ReadSet{AsOf: day(asOf), Predicates: []rdf.Term{predicate}}
	if t.store.Unchanged(t.epochs[commits-1], reading) && !slices.Equal(read(commits), read(forever)) {
		t.Fatalf("%s as of day %d changed after commit %d, unnoticed", predicate, asOf, commits)
	}
}

func TestRandomHistoriesReadRightAtEveryTime(t *testing.T) {
	t.Parallel()
	for seed := range uint64(10) {
		shards := 1 + 2*int(seed%2)
		t.Run(fmt.Sprintf("seed=%d/shards=%d", seed, shards), func(t *testing.T) {
			t.Parallel()
			trial := newTrial(t, seed, shards, nil)
			trial.open()
			defer func() { trial.must(trial.store.Close()) }()
			trial.must(trial.commit(trial.randomVersion()))
			for range 70 {
				trial.step()
				trial.check(forever, forever)
				trial.check(trial.r.IntN(days), 1+trial.r.IntN(len(trial.epochs)))
				trial.checkHistory(1 + trial.r.IntN(len(trial.epochs)))
				trial.checkUnchanged(forever, max(len(trial.epochs)-1, 1))
				trial.checkUnchanged(trial.r.IntN(days), max(len(trial.epochs)-2, 1))
			}
			for asOf := -1; asOf <= days; asOf++ {
				trial.check(asOf, forever)
			}
		})
	}
}
