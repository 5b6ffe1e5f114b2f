package worker

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/archive/recipe"
)

// recipes holds the versions that a session has compiled.
type recipes struct {
	mu       sync.Mutex
	compiled map[int64]func() (*recipe.Recipe, error)
}

// compiledRecipe returns a version of the catalog's, or nil for 0. A failure is not remembered.
func (s *session) compiledRecipe(version int64) (*recipe.Recipe, error) {
	if version == 0 {
		return nil, nil
	}
	all := &s.recipes
	all.mu.Lock()
	if all.compiled == nil {
		all.compiled = map[int64]func() (*recipe.Recipe, error){}
	}
	compile := all.compiled[version]
	if compile == nil {
		compile = sync.OnceValues(func() (*recipe.Recipe, error) { return ingest.CompileRecipe(s.ctx, s.Archive, version) })
		all.compiled[version] = compile
	}
	all.mu.Unlock()
	r, err := compile()
	if err != nil {
		all.mu.Lock()
		defer all.mu.Unlock()
		delete(all.compiled, version)
		return nil, fmt.Errorf("recipe %d cannot be loaded: %w", version, err)
	}
	return r, nil
}

// rest ends the scripts' processes, once no item is at work.
func (all *recipes) rest() {
	for _, compile := range all.compiled {
		r, _ := compile()
		r.Rest()
	}
}

// takeRecipe gives the item the job's way of reading, with one version of its recipe for good.
func (it *item) takeRecipe(version int64) (err error) {
	it.reading, it.Result.Recipe = it.job.Reading, version
	it.reading.Recipe, err = it.compiledRecipe(version)
	return err
}

// repeats reports whether the job's present recipe is sure to make of a document's last body what stands.
func (s *session) repeats(j *job, d capturedb.Document) bool {
	opts, err := j.Reading, error(nil)
	opts.Recipe, err = s.compiledRecipe(j.recipe.Load())
	return err == nil && opts.Repeats(d, nil)
}

// vet has the recipe turn away the links that it does not want. A redirect's target is one too.
func (it *item) vet(links []frontierdb.Link) {
	if !it.reading.Recipe.Visits() {
		return
	}
	asked := make([]recipe.Link, 0, len(links))
	for _, l := range links {
		if l.Refusal == "" {
			asked = append(asked, recipe.Link{URL: l.URL, Via: it.task.URL, Relation: l.Relation.String(), Predicate: l.Predicate, Depth: l.Depth})
		}
	}
	refusals, fault := it.reading.Recipe.Visit(it.writeCtx, asked)
	it.visitFault = cmp.Or(it.visitFault, fault)
	for i := range links {
		if links[i].Refusal == "" {
			links[i].Refusal, refusals = refusals[0], refusals[1:]
		}
	}
}

// finish does what is left between an item's reading and its commit: the
// recipe judges its links, and its destinations get its version.
func (it *item) finish() error {
	it.vet(it.finder.Links)
	undelivered := it.Deliver(it.ctx, it.reading.Destinations, !it.task.Before.Checked.IsZero())
	if undelivered != nil && it.ctx.Err() != nil {
		return undelivered // it stays pending
	}
	if cause := cmp.Or(it.visitFault, undelivered); cause != nil {
		it.FailForRetry(cause)
	}
	return nil
}

// withdraw removes documents that a round's end retracts from the job's destinations.
// A failure is kept in their lineage and the job's reason, for they have no visit that could be retried.
func (s *session) withdraw(j *job, items []*ingest.Item) error {
	var failure error
	for _, it := range items {
		if failure == nil {
			failure = it.Deliver(s.ctx, j.Reading.Destinations, true)
		}
		if failure != nil {
			j.unwithdrawn = fmt.Errorf("retracted documents may remain at %w", failure)
			it.Decide(capturedb.Decision{Operator: "send", Input: "the retraction", Output: "failed", Reason: failure.Error()})
		}
	}
	return s.ctx.Err()
}
