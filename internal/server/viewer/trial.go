package viewer

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net/http"
	"time"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/httpcall"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/archive/recipe"
	"github.com/lodestone/lodestone/internal/base/rdfio"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/service/api"
)

const maxTrialBytes = 64 << 20

// testRecipe tries a recipe, and stores nothing.
func (v *Viewer) testRecipe(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	models, err := v.trialModels(r)
	if err != nil {
		return err
	}
	trial, err := readJSON[api.Trial](w, r, maxTrialBytes)
	if err != nil {
		return err
	}
	if err := v.writes.Enter(ctx); err != nil {
		return err
	}
	defer v.writes.Leave()
	compiled, err := recipe.Compile(ctx, trial.Recipe, 0)
	if err != nil {
		return fmt.Errorf("the recipe: %w", err)
	}
	defer compiled.CloseIdle()

	var result api.TrialResult
	for _, url := range trial.Links {
		tried := api.TriedLink{URL: url, Follow: true}
		if compiled.Visits() {
			refusals, _ := compiled.Visit(ctx, []recipe.Link{{URL: url, Via: trial.Document, Relation: frontierdb.ByAnchor.String(), Depth: 1}})
			tried.Follow, tried.Reason = refusals[0] == "", refusals[0]
		}
		result.Links = append(result.Links, tried)
	}
	if trial.Capture != 0 || trial.Document != "" || trial.Body != nil {
		opts := ingest.ParseOptions{Recipe: compiled, Models: models, Contexts: ingest.Contexts(v.Archive, nil)}
		if err := v.tryDocument(ctx, trial, opts, &result); err != nil {
			return err
		}
	}
	return writeJSON(w, http.StatusOK, result)
}

func (v *Viewer) trialModels(r *http.Request) (*recipe.Models, error) {
	access, err := accessFor(r)
	if err != nil {
		return nil, err
	}
	transport, err := v.Network.Transport(access)
	models := &recipe.Models{URLs: map[string]string{}, Client: httpcall.NewClient(transport), Catalog: v.Archive.Catalog, Trial: true}
	maps.Copy(models.URLs, v.Network.ModelURLs)
	maps.Copy(models.URLs, access.Models)
	return models, err
}

func (v *Viewer) tryDocument(ctx context.Context, trial api.Trial, opts ingest.ParseOptions, result *api.TrialResult) error {
	capture, open, err := v.trialCapture(ctx, trial)
	if err != nil {
		return err
	}
	summary, produced, fault := ingest.Try(ctx, v.Archive, capture, open, opts)
	if produced == nil {
		produced = &recipe.Result{}
	}
	result.Document, result.Decisions, result.Printed = capture.Document, produced.Decisions, produced.Printed
	for _, triple := range produced.Triples {
		result.Triples = append(result.Triples, triple.String())
	}
	switch {
	case fault != nil:
		result.Outcome, result.Reason = outcome.Failed, fault.Error()
	case produced.Rejection != "":
		result.Outcome, result.Reason = outcome.Filtered, produced.Rejection
	case summary.Quads > 0 || len(produced.Triples) > 0:
		result.Outcome, result.Reason = outcome.Stored, "read as "+cmp.Or(string(summary.Syntax), "text")
	case summary.Outcome == filters.Unreadable:
		result.Outcome, result.Reason = outcome.Failed, summary.Reason
	default:
		result.Outcome, result.Reason = outcome.NotRDF, cmp.Or(summary.Reason, "it holds no statements")
	}
	return ctx.Err()
}

// trialCapture returns the capture that a trial names, or one that stands for its body.
func (v *Viewer) trialCapture(ctx context.Context, trial api.Trial) (c capturedb.Capture, open ingest.Opener, err error) {
	c = capturedb.Capture{Document: trial.Document, Time: time.Now(), Status: http.StatusOK, Size: int64(len(trial.Body))}
	if url, err := weburl.Normalize(c.Document); err == nil {
		c.Document = url
	}
	switch {
	case trial.Capture != 0:
		c, err = v.Archive.Catalog.Captures.Capture(ctx, trial.Capture)
	case !isIRI(c.Document):
		err = api.Errorf(http.StatusBadRequest, "name the document with an absolute IRI, not %q", c.Document)
	case trial.Body == nil:
		if c, err = v.Archive.Catalog.Captures.ReplyBefore(ctx, c); err != nil {
			err = fmt.Errorf("a capture of %s: %w", trial.Document, err)
		}
	default:
		digest := sha256.Sum256(trial.Body)
		if syntax, known := rdfio.ByExtension(trial.Name); known {
			c.MediaType = syntax.MediaType()
		}
		c.Digest = digest[:]
		return c, func() (filters.Input, io.Closer, error) {
			body := io.NopCloser(bytes.NewReader(trial.Body))
			return filters.Input{Body: body, Name: cmp.Or(trial.Name, c.Document)}, body, nil
		}, nil
	}
	return c, ingest.OpenerOf(ctx, v.Archive, c), err
}
