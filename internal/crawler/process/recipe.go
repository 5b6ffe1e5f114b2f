package process

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/archive/recipe"
)

// recipe returns a version of a recipe, compiled, or nil for 0. A failure is not remembered.
func (p *Processor) recipe(version int64) (*recipe.Recipe, error) {
	if version == 0 {
		return nil, nil
	}
	p.mu.Lock()
	compile := p.recipes[version]
	if compile == nil {
		compile = sync.OnceValues(func() (*recipe.Recipe, error) { return ingest.CompileRecipe(p.ctx, p.archive, version) })
		p.recipes[version] = compile
	}
	p.mu.Unlock()
	r, err := compile()
	if err != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.recipes, version)
		return nil, fmt.Errorf("recipe %d cannot be loaded: %w", version, err)
	}
	return r, nil
}

// Close ends the recipes' processes and the browsers. No item may be at work.
func (p *Processor) Close() {
	p.browsers.Close()
	for _, compile := range p.recipes {
		r, _ := compile()
		r.CloseIdle()
	}
}

// filterLinks has the recipe turn away the links that it does not want. A redirect's target is one too.
func (it *Item) filterLinks(links []frontierdb.Link) {
	if !it.options.Recipe.Visits() {
		return
	}
	asked := make([]recipe.Link, 0, len(links))
	for _, l := range links {
		if l.Refusal == "" {
			asked = append(asked, recipe.Link{URL: l.URL, Via: it.task.URL, Relation: l.Relation.String(), Predicate: l.Predicate, Depth: l.Depth})
		}
	}
	refusals, fault := it.options.Recipe.Visit(it.proc.writeCtx, asked)
	it.visitErr = cmp.Or(it.visitErr, fault)
	for i := range links {
		if links[i].Refusal == "" {
			links[i].Refusal, refusals = refusals[0], refusals[1:]
		}
	}
}

// finish does what is left between an item's reading and its commit: the
// recipe judges its links, and its destinations get its version.
func (it *Item) finish() error {
	it.filterLinks(it.finder.Links)
	deliveryErr := it.doc.Deliver(it.proc.ctx, it.options.Destinations, !it.task.Before.Checked.IsZero())
	if deliveryErr != nil && it.proc.ctx.Err() != nil {
		return deliveryErr // it stays pending
	}
	if cause := cmp.Or(it.visitErr, deliveryErr); cause != nil {
		it.doc.FailForRetry(cause)
	}
	return nil
}
