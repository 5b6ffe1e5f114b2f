package repair

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/archive/recipe"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/crawler"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/jsonld"
	"github.com/lodestone/lodestone/rdfstore"
)

// A restorer stores again the versions that the catalog says were acknowledged.
type restorer struct {
	mender
	contexts jsonld.Loader
	recipes  map[int64]*recipe.Recipe

	batch    []rdfstore.Version
	inBatch  map[contentKey]bool
	restored int64
	lost     int64
}

type contentKey struct {
	document string
	digest   rdfstore.Digest
}

// recoverVersions stores each committed result's version that is not among the stored ones.
// It does not go through Archive.Commit, whose mark would say that the work is finished.
func (m mender) recoverVersions(ctx context.Context, stored capturedb.ResultSet) error {
	r := &restorer{mender: m, contexts: ingest.Contexts(m.archive, nil), recipes: map[int64]*recipe.Recipe{}, inBatch: map[contentKey]bool{}}
	defer func() {
		for _, compiled := range r.recipes {
			compiled.CloseIdle()
		}
	}()
	for last := (capturedb.CommittedResult{}); ; {
		page, err := m.archive.Catalog.Captures.CommittedAfter(ctx, last, batchSize)
		if err != nil {
			return err
		}
		if len(page) == 0 {
			break
		}
		for _, last = range page {
			if err == nil && !stored.Has(last.Capture, last.Run) && last.Document != "" {
				err = r.restore(ctx, last)
			}
		}
		if err := cmp.Or(r.commit(ctx), err); err != nil {
			return err
		}
	}
	if r.restored > 0 {
		m.notef("The store had lost %s. That is mended from the catalog and the WARC files.", units.Count(r.restored, "acknowledged version"))
	}
	if r.lost > 0 {
		m.notef("In all, %s could not be recovered. 'lodestone why' says so of each document.", units.Count(r.lost, "version"))
	}
	return nil
}

func (r *restorer) commit(ctx context.Context) error {
	batch := r.batch
	r.batch, r.restored = nil, r.restored+int64(len(batch))
	clear(r.inBatch)
	_, err := r.archive.Store.Commit(ctx, batch)
	return err
}

func (r *restorer) restore(ctx context.Context, lost capturedb.CommittedResult) error {
	if present, err := r.hasVersion(ctx, lost.Document, lost.Capture, lost.Run); present || err != nil {
		return err
	}
	c, err := r.archive.Catalog.Captures.Capture(ctx, lost.Capture)
	if err != nil {
		return err
	}
	result, err := r.archive.Catalog.Captures.ParseResult(ctx, lost.Capture, lost.Run)
	if err != nil {
		return err
	}
	if forgetting, err := r.isBeingForgotten(ctx, c.Document); forgetting || err != nil {
		return err
	}
	v := rdfstore.Version{Document: c.Document, Time: c.Time, Capture: c.ID, Run: lost.Run}
	copy(v.Content.Digest[:], result.Content)
	key := contentKey{c.Document, v.Content.Digest}
	history, err := r.archive.Store.Now().History(ctx, c.Document)
	if err != nil {
		return err
	}
	known := result.Content == nil || r.inBatch[key] || slices.ContainsFunc(history, func(h rdfstore.StoredVersion) bool { return h.Digest == key.digest })
	if !known {
		v.Content, err = r.parseAgain(ctx, c, result)
		if cause, ok := errors.AsType[unrecoverable](err); ok {
			return r.giveUp(ctx, c, result, cause)
		} else if err != nil {
			return err
		}
	}
	r.batch, r.inBatch[key] = append(r.batch, v), true
	if !known && v.Content.Quads > 10_000 { // small ones share a commit
		return r.commit(ctx)
	}
	return nil
}

// isBeingForgotten reports whether a forget has taken a document out of the store, and not yet out of the catalog.
func (r *restorer) isBeingForgotten(ctx context.Context, document string) (bool, error) {
	all, err := r.archive.Catalog.Captures.Forgettings(ctx)
	return slices.ContainsFunc(all, func(f capturedb.Forgetting) bool { return f.Finished.IsZero() && f.Selection.Has(document) }), err
}

// An unrecoverable says why a capture cannot give its version again.
type unrecoverable struct{ error }

// parseAgain returns the very content that a result had.
func (r *restorer) parseAgain(ctx context.Context, c capturedb.Capture, result capturedb.ParseResult) (rdfstore.Content, error) {
	ways, err := r.waysToParse(ctx, c, result)
	if err != nil {
		return rdfstore.Content{}, err
	}
	for _, opts := range ways {
		record, err := r.archive.Original(ctx, c)
		if errors.Is(err, warc.ErrUnavailable) || errors.Is(err, catalog.ErrDatabase) {
			return rdfstore.Content{}, err
		} else if err != nil {
			return rdfstore.Content{}, unrecoverable{err}
		}
		it := ingest.NewItem(c)
		it.Result.Run = result.Run
		source := ingest.Source{Input: ingest.Reply(c.Document, record.Header, record.Body), Reopen: ingest.OpenerOf(ctx, r.archive, c)}
		if err := errors.Join(ingest.Read(ctx, r.archive, it, source, opts), record.Close()); err != nil {
			return rdfstore.Content{}, err
		}
		content := it.Version().Content
		if bytes.Equal(content.Digest[:], result.Content) {
			return content, nil
		}
		content.Discard()
		if it.Fault != nil && len(ways) == 1 {
			return rdfstore.Content{}, unrecoverable{it.Fault}
		}
	}
	return rdfstore.Content{}, unrecoverable{errors.New("its kept bytes do not give the statements that it had")}
}

// waysToParse returns the options that a capture may have been parsed with. A job
// keeps its own. A load or a push does not, so the likely ones are tried.
func (r *restorer) waysToParse(ctx context.Context, c capturedb.Capture, result capturedb.ParseResult) (ways []ingest.ParseOptions, err error) {
	if c.Job != 0 {
		job, err := r.archive.Catalog.Frontier.Job(ctx, c.Job)
		var spec crawler.Spec
		if err := cmp.Or(err, json.Unmarshal([]byte(job.Spec), &spec)); err != nil {
			return nil, err
		}
		ways = append(ways, crawler.ParseOptions(spec))
	} else {
		keepGraphs := c.Kind != capturedb.Pushed && c.Status == 0
		for _, syntax := range []rdf.Syntax{"", result.Syntax} {
			for _, fold := range []bool{false, true} {
				ways = append(ways, ingest.ParseOptions{Syntax: syntax, FoldSchema: fold, KeepGraphs: keepGraphs})
			}
		}
	}
	if r.recipes[result.Recipe] == nil {
		r.recipes[result.Recipe], err = ingest.CompileRecipe(ctx, r.archive, result.Recipe)
	}
	for i := range ways {
		ways[i].Contexts, ways[i].Recipe, ways[i].Models = r.contexts, r.recipes[result.Recipe], &recipe.Models{Catalog: r.archive.Catalog}
	}
	return ways, err
}

// giveUp records that a version is lost for good.
func (r *restorer) giveUp(ctx context.Context, c capturedb.Capture, result capturedb.ParseResult, cause error) error {
	if err := r.commit(ctx); err != nil { // so that the store shows what the document is left with
		return err
	}
	if c.Kind != capturedb.Derived { // its watch derives the graph afresh in a new generation
		r.lost++
		if r.lost <= listedDocuments {
			r.notef("The version of %s at %s is lost: %v. Load or fetch it again.", c.Document, c.Time.Format(time.RFC3339), cause)
		}
	}
	result.Outcome, result.Reason = outcome.Failed, "its version was lost from the store, and could not be recovered: "+cause.Error()
	result.Content, result.Quads, result.Committed = nil, 0, time.Time{}
	return r.archive.Catalog.Update(ctx, func(tx *catalog.Tx) error {
		return errors.Join(tx.Captures.SaveParseResult(&result), r.resetDocument(ctx, tx, c.Document))
	})
}
