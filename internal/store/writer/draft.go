package writer

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/blanks"
	"github.com/lodestone/lodestone/internal/store/commitlog"
	"github.com/lodestone/lodestone/internal/store/snapshot"
	"github.com/lodestone/lodestone/internal/store/wire"
	"github.com/lodestone/lodestone/rdf"
)

// A Content is a set of quads, ready for one Commit. The zero Content has none.
// One that has only a Digest stands for a content that the document had before.
type Content struct {
	Digest snapshot.Digest
	// Quads is the number of distinct quads, if the content came from a Draft.
	Quads int64

	draft *Draft
}

// Discard frees a content that will not be committed.
func (c Content) Discard() {
	if c.draft != nil {
		c.draft.Discard()
	}
}

// maxTracked is how many distinct quads a draft remembers so as to leave repeats
// out of the digest. Past it, a document that gains only a repeated statement
// counts as changed. It is part of the stored format.
const maxTracked = 1 << 18

// A Draft collects what a document says. It holds a small document in memory,
// and streams a large one to the shards, where it stays out of sight until it is
// committed. It belongs to one goroutine, and ends with Finish or Discard.
type Draft struct {
	store    Reader
	writer   *Writer // nil if the store is read-only
	ctx      context.Context
	document string
	graph    wire.HashedTerm

	member     string
	members    map[string]int // how many of each name have ended
	blanks     *blanks.Labeller
	overflowed bool // the Labeller of some member did

	sum        xxh3.Uint128
	*workspace // nil once it has finished or ended

	held      [][][]byte // by shard, as is the next
	parts     []int
	heldBytes int
	attempt   wire.Attempt // set once parts are streamed
	restarts  int64        // the writer's, at that time
	finished  bool
	ended     bool // it was committed or discarded
}

// A workspace is the memory that a draft needs only until it finishes.
type workspace struct {
	tracked  map[xxh3.Uint128]struct{}
	encoders []wire.QuadEncoder // by shard
}

// spareWorkspaces holds those of small documents, which would otherwise spend as long on growing theirs as on using it.
var spareWorkspaces sync.Pool

func newWorkspace(shards int) *workspace {
	if w, ok := spareWorkspaces.Get().(*workspace); ok && len(w.encoders) == shards {
		return w
	}
	return &workspace{make(map[xxh3.Uint128]struct{}), make([]wire.QuadEncoder, shards)}
}

// release must follow a Take from each encoder.
func (w *workspace) release() {
	const small = 512 // quads; emptying a larger one would cost every later draft
	if len(w.tracked) <= small {
		clear(w.tracked)
		spareWorkspaces.Put(w)
	}
}

// NewDraft starts a content for a document, which is named by an absolute IRI.
// Without a writer, it can only find the digest of a document that fits in memory.
func NewDraft(ctx context.Context, s Reader, w *Writer, document string) *Draft {
	graph, shards := rdf.IRI(document), len(snapshot.Readers(s.Now()))
	return &Draft{
		store: s, writer: w, ctx: ctx, document: document, graph: wire.HashedTerm{Term: graph, Hash: xxh3.Hash(graph)},
		workspace: newWorkspace(shards), held: make([][][]byte, shards),
	}
}

// Member says that the next quads come from another member of an archive file.
// Members do not share blank nodes.
func (d *Draft) Member(name string) error {
	err := d.endMember()
	d.member = name
	return err
}

func (d *Draft) endMember() error {
	if d.blanks == nil {
		return nil
	}
	labeller := d.blanks
	d.blanks = nil
	if d.members == nil {
		d.members = make(map[string]int)
	}
	d.members[d.member]++
	d.overflowed = d.overflowed || labeller.Overflowed()
	return labeller.Close()
}

// KeptSourceLabels reports whether a finished draft had too many blank nodes to label them by what is said of them.
func KeptSourceLabels(d *Draft) bool { return d.overflowed }

// Add adds a quad; an empty Graph stands for the graph that is named after the
// document. Blank nodes get new labels, which depend on what is said about them.
func (d *Draft) Add(q rdf.Quad) error {
	if d.finished || d.ended {
		return errors.New("the draft has ended")
	}
	if !isResource(q.Subject) || q.Predicate.Kind() != rdf.KindIRI || len(q.Object) == 0 || len(q.Graph) > 0 && !isResource(q.Graph) {
		return fmt.Errorf("RDF does not allow the statement %s", q)
	}
	if !blanks.In(&q) {
		return d.encode(q)
	}
	if d.blanks == nil {
		d.blanks = blanks.NewLabeller(d.document, d.member, d.members[d.member], d.encode)
	}
	return d.blanks.Add(q)
}

func isResource(t rdf.Term) bool { return t.Kind() == rdf.KindIRI || t.Kind() == rdf.KindBlank }

func (d *Draft) encode(q rdf.Quad) error {
	quad := [4]wire.HashedTerm{
		{Term: q.Subject, Hash: xxh3.Hash(q.Subject)},
		{Term: q.Predicate, Hash: xxh3.Hash(q.Predicate)},
		{Term: q.Object, Hash: xxh3.Hash(q.Object)},
		d.graph,
	}
	if len(q.Graph) > 0 {
		quad[3] = wire.HashedTerm{Term: q.Graph, Hash: xxh3.Hash(q.Graph)}
	}
	d.addToDigest(&quad)
	to := 0
	if len(d.encoders) > 1 {
		to = index.ShardOf(q.Subject, len(d.encoders))
	}
	d.encoders[to].Add(&quad)
	if d.encoders[to].Len() < wire.PartSize/(1+len(d.encoders)/8) {
		return nil
	}
	d.hold(to)
	if d.attempt == "" && d.heldBytes <= d.maxHeld() {
		return nil
	}
	return d.stream()
}

// addToDigest adds up the quads' hashes. A digest only tells one document's
// contents apart, so its publisher gains nothing by forging a collision.
func (d *Draft) addToDigest(quad *[4]wire.HashedTerm) {
	var hashes [32]byte
	for i := range quad {
		binary.LittleEndian.PutUint64(hashes[8*i:], quad[i].Hash)
	}
	hash := xxh3.Hash128(hashes[:])
	if known := len(d.tracked); known < maxTracked {
		d.tracked[hash] = struct{}{}
		if len(d.tracked) == known {
			return
		}
	}
	d.sum.Hi, d.sum.Lo = d.sum.Hi+hash.Hi, d.sum.Lo+hash.Lo
}

func (d *Draft) hold(shard int) {
	if quads := d.encoders[shard].Take(); len(quads) > 0 {
		d.held[shard] = append(d.held[shard], quads)
		d.heldBytes += len(quads)
	}
}

// Stream sends the shards all that a draft has collected, as happens unasked once it is large.
func Stream(d *Draft) error {
	for i := range d.encoders {
		d.hold(i)
	}
	return d.stream()
}

func (d *Draft) maxHeld() int {
	if d.writer == nil {
		return DefaultHeldBytes
	}
	return d.writer.heldBytes
}

// stream sends the held parts to the shards.
func (d *Draft) stream() error {
	if d.writer == nil {
		return ErrReadOnly
	}
	if d.attempt == "" {
		d.attempt, d.parts = wire.NewAttempt(), make([]int, len(d.held))
		d.restarts = d.writer.restarts.Load()
	}
	for i, held := range d.held {
		for _, quads := range held {
			part := &wire.Part{Attempt: d.attempt, Number: d.parts[i], Sections: []wire.Section{{Quads: quads}}}
			if err := d.writer.store.StreamPart(d.ctx, commitlog.Address{Shard: i, Of: len(d.held)}, part); err != nil {
				return err
			}
			d.parts[i]++
		}
		d.held[i] = nil
	}
	return nil
}

// Finish returns the content. After an error the draft is discarded.
func (d *Draft) Finish() (Content, error) {
	content, err := d.finish()
	if err != nil {
		d.Discard()
		return Content{}, err
	}
	return content, nil
}

func (d *Draft) finish() (content Content, err error) {
	if d.finished || d.ended {
		return Content{}, errors.New("the draft has ended")
	}
	if err := d.endMember(); err != nil {
		return Content{}, err
	}
	for i := range d.encoders {
		d.hold(i)
	}
	content = Content{Digest: d.sum.Bytes(), Quads: int64(len(d.tracked)), draft: d}
	d.release()
	d.finished, d.workspace = true, nil
	if d.attempt == "" && content.Quads < maxTracked {
		return content, nil
	}
	histories, err := snapshot.AnyReader(d.store.Now()).Related(d.ctx, []wire.Version{{Document: d.document, Digest: wire.Digest(content.Digest)}})
	if err != nil {
		return Content{}, err
	}
	if earlier, ok := withDigest(histories[d.document], content.Digest); ok {
		d.Discard()
		return Content{Digest: content.Digest, Quads: earlier.Quads}, nil
	}
	if err = d.stream(); err == nil {
		content.Quads, err = d.writer.store.SaveAttempt(d.ctx, d.attempt)
	}
	return content, err
}

// Discard drops what was added. After a Commit of the content it does nothing.
func (d *Draft) Discard() {
	if d.ended {
		return
	}
	d.ended, d.held, d.workspace, d.blanks = true, nil, nil, nil
	if d.attempt == "" {
		return
	}
	// If this fails, the next Open aborts the attempt, or in a cluster MaintainLog does.
	if end, err := d.writer.begin(); err == nil {
		defer end()
		ctx := context.WithoutCancel(d.ctx)
		if d.writer.store.Drain(ctx) == nil { // the abort must not overtake parts
			_, _ = d.writer.store.Record(ctx, wire.Abort(d.attempt))
		}
	}
}
