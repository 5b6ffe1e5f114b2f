package fulltext

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
)

type step uint8

const (
	indexStep step = iota // gives Progress
	countStep             // gives the Counts of the query's patterns
	matchStep             // gives Hits
	linkStep              // gives the Counts of links to Resources
	labelStep             // gives the Labels of Resources
)

// A request is one step of a search, for one shard. It implements index.Request.
type request struct {
	Step      step
	Search    Search
	Weights   []float64 // of the query's patterns
	Distinct  bool      // wants only each subject's best hit, and exact labels first
	Resources []rdf.Term

	reply reply
}

type reply struct {
	Progress Progress
	Counts   []int
	Hits     []Hit
	Labels   []string
	TooLarge bool // the hits would not fit the search's memory
}

// mark starts an encoded request. A part of a query has another.
const mark = "\x00words 1"

// IsRequest reports whether an encoded index.Request is for Answer.
func IsRequest(encoded []byte) bool { return bytes.HasPrefix(encoded, []byte(mark)) }

// Answer answers a request that a search in another process sent to a shard in this one.
func Answer(ctx context.Context, source index.Source, encoded []byte, w io.Writer) error {
	var r request
	if err := gob.NewDecoder(bytes.NewReader(encoded[len(mark):])).Decode(&r); err != nil {
		return err
	}
	if err := r.Run(ctx, source); err != nil {
		return err
	}
	return gob.NewEncoder(w).Encode(r.reply)
}

func (r *request) Encode() ([]byte, error) {
	encoded := bytes.NewBufferString(mark)
	err := gob.NewEncoder(encoded).Encode(r)
	return encoded.Bytes(), err
}

func (r *request) ReadReply(reply io.Reader) error {
	if err := gob.NewDecoder(reply).Decode(&r.reply); err != nil {
		return err
	}
	_, err := io.Copy(io.Discard, reply)
	return err
}

func (r *request) Run(ctx context.Context, source index.Source) (err error) {
	in := &reader{ctx: ctx, source: source}
	switch r.Step {
	case indexStep:
		if indexed, ok := source.(Indexed); ok {
			r.reply.Progress, err = indexed.IndexWords(ctx)
		}
	case linkStep:
		r.reply.Counts = countLinks(in, r.Resources)
	case labelStep:
		r.reply.Labels = labelsOf(in, r.Resources, r.Search.Language)
	default:
		var lists [][]Posting
		if lists, err = postingsOf(ctx, source, r.Search.Query.patterns()); err != nil {
			return err
		}
		if m := newMatcher(in, r); r.Step == countStep {
			r.reply.Counts = m.countStatements(lists)
		} else {
			r.reply.Hits, r.reply.TooLarge = m.match(lists), m.tooLarge()
		}
	}
	return cmp.Or(err, in.err)
}

// ask has every shard answer a request, at once.
func ask(ctx context.Context, shards []index.Shard, r request) ([]reply, error) {
	if len(shards) == 1 {
		err := shards[0].Do(ctx, &r)
		return []reply{r.reply}, err
	}
	replies := make([]reply, len(shards))
	group, ctx := errgroup.WithContext(ctx)
	for i, shard := range shards {
		group.Go(func() error {
			own := r
			err := shard.Do(ctx, &own)
			replies[i] = own.reply
			return err
		})
	}
	return replies, group.Wait()
}

// countLinks counts the triples that have each resource as their object, up to maxLinks.
func countLinks(r *reader, resources []rdf.Term) []int {
	counts, cursor := make([]int, len(resources)), r.source.Cursor(index.Scan{Order: index.POS})
	var predicates []index.ID
	for i, resource := range resources {
		id := r.lookup(resource)
		if id == index.None {
			continue
		}
		predicates = r.predicatesOf(predicates[:0], id)
		for _, predicate := range predicates {
			if counts[i] < maxLinks {
				counts[i] += r.count(cursor, index.Prefix(predicate, id), maxLinks)
			}
		}
	}
	return counts
}

// labelsOf returns the best label of each resource that the shard has: in a language, which is English
// unless one is given, or in none. A label in any other language is taken only if no predicate has such a one.
func labelsOf(r *reader, resources []rdf.Term, language string) []string {
	labels, cursor := make([]string, len(resources)), r.source.Cursor(index.Scan{Order: index.SPO})
	predicates := r.lookupAll(LabelPredicates)
	const wantedLanguage, noLanguage, otherLanguage = 0, 1, 2
	rank := func(t rdf.Term) int {
		switch {
		case hasLanguage(t, cmp.Or(language, "en")):
			return wantedLanguage
		case t.Language() == nil || hasLanguage(t, AnyLanguage):
			return noLanguage
		}
		return otherLanguage
	}
	for i, resource := range resources {
		var best, foreign rdf.Term
		id := r.lookup(resource)
		for j := 0; id != index.None && best == nil && j < len(predicates); j++ {
			r.scan(cursor, index.Prefix(id, predicates[j]), 2, func(object index.ID) bool {
				if t := r.term(object); t.IsString() && (best == nil || cmp.Or(rank(t)-rank(best), bytes.Compare(t, best)) < 0) {
					best = t.Clone()
				}
				return true
			})
			if best != nil && rank(best) == otherLanguage {
				if foreign == nil {
					foreign = best
				}
				best = nil
			}
		}
		labels[i] = cmp.Or(string(best.Value()), string(foreign.Value()))
	}
	return labels
}
