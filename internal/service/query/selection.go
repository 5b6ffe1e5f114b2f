package query

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/internal/store/snapshot"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
)

// PinSource notes in a moment which revision of its source's membership is the latest, so that its Key changes with that.
func (s *Service) PinSource(ctx context.Context, at api.Moment) (api.Moment, error) {
	if at.Source == "" {
		return at, nil
	}
	source, err := s.config.Archive.Catalog.Sources.ByName(ctx, at.Source)
	at.SourceRevision = source.Revision + 1
	return at, err
}

// Changes emits the quads that came or went from one event time until a moment: in all documents or, given an
// IRI, in the ones that it led to at either time. The caller takes the turn.
func (s *Service) Changes(ctx context.Context, from time.Time, to api.Moment, iri string, emit func(q rdf.Quad, added bool) error) error {
	after, err := s.Snapshot(to)
	if err != nil {
		return err
	}
	before, err := s.Snapshot(api.Moment{AsOf: from, Epoch: after.Epoch(), Source: to.Source})
	if err != nil {
		return err
	}
	if iri == "" {
		return after.Diff(ctx, before, "", emit)
	}
	latest, err := s.Snapshot(api.Moment{Epoch: after.Epoch()})
	if err != nil {
		return err
	}
	tracer := lineage.New(s.config.Archive, latest)
	name, err := tracer.Name(ctx, iri)
	if err != nil {
		return err
	}
	was, err := shownIn(ctx, before, name.At(from))
	is, isErr := shownIn(ctx, after, name.At(to.AsOf))
	if err := cmp.Or(err, isErr); err != nil {
		return err
	}
	return tracer.Changes(ctx, name, was, is, emit)
}

// shownIn returns a version, or the zero one if a snapshot is restricted to other documents.
func shownIn(ctx context.Context, s *rdfstore.Snapshot, v rdfstore.StoredVersion) (rdfstore.StoredVersion, error) {
	history, err := s.History(ctx, v.Document)
	if len(history) == 0 {
		return rdfstore.StoredVersion{}, err
	}
	return v, err
}

// OfJob returns the documents in which a job found data. Unless the moment has a time, they are as they stood when it ended.
func (s *Service) OfJob(ctx context.Context, at api.Moment, id crawl.JobID) (*rdfstore.Snapshot, error) {
	jobs := s.config.Archive.Catalog.Frontier
	job, err := jobs.Job(ctx, id)
	if err != nil {
		return nil, err
	}
	if job.LogHasExpired() {
		return nil, api.Errorf(http.StatusGone, "the log of job %d has expired, so its documents are not known: export as of its end, %s", job.ID, job.Finished.Format(time.RFC3339Nano))
	}
	var documents []string
	for v, err := range jobs.Log(ctx, job.ID, frontierdb.Filter{Outcomes: []outcome.Outcome{outcome.Stored, outcome.Unchanged}}) {
		if err != nil {
			return nil, err
		}
		documents = append(documents, v.URL)
	}
	at.AsOf = cmp.Or(at.AsOf, job.Finished)
	whole, err := s.Snapshot(at)
	if err != nil {
		return nil, err
	}
	return snapshot.Only(whole, documents), nil
}

// OfHost restricts a snapshot to the documents of a host, which may be given with a port or as a URL.
func OfHost(ctx context.Context, whole *rdfstore.Snapshot, host string) (*rdfstore.Snapshot, error) {
	if !strings.Contains(host, "://") {
		host = "http://" + strings.TrimSuffix(host, ":443")
	}
	url, err := weburl.Normalize(host)
	if err != nil {
		return nil, api.Errorf(http.StatusBadRequest, "host: %v", err)
	}
	selection := weburl.Selection{Hosts: []string{weburl.Host(url)}}
	var documents []string
	err = whole.Histories(ctx, func(history []rdfstore.StoredVersion) error {
		if selection.Has(history[0].Document) {
			documents = append(documents, history[0].Document)
		}
		return nil
	})
	return snapshot.Only(whole, documents), err
}
