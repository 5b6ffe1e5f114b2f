package lineage

import (
	"cmp"
	"context"
	"fmt"

	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/rdfstore"
)

func (w *provWriter) jobs(ctx context.Context) error {
	jobs, err := w.Catalog.Frontier.Jobs(ctx)
	for _, job := range jobs {
		if !w.shows(job.Created, job.Created) {
			continue
		}
		w.about(node("job", job.ID), prov+"Activity", ours+"Job")
		w.time(prov+"startedAtTime", job.Created)
		if w.shows(job.Finished, job.Finished) {
			w.time(prov+"endedAtTime", job.Finished)
		}
		for visit, err := range w.Catalog.Frontier.Log(ctx, job.ID, frontierdb.Filter{}) {
			if err != nil {
				return err
			}
			w.visit(visit)
			if w.err != nil {
				return w.err
			}
		}
	}
	return err
}

func (w *provWriter) visit(v frontierdb.Visit) {
	w.about(node("visit", v.ID), prov+"Activity", ours+"Visit")
	w.url(ours+"url", v.URL)
	w.link(ours+"job", node("job", v.Job))
	if v.ViaID != 0 {
		w.link(prov+"wasInformedBy", node("visit", v.ViaID))
	} else {
		w.link(prov+"wasInformedBy", node("job", v.Job))
	}
	w.text(ours+"link", v.Link)
	w.link(ours+"predicate", v.Predicate)
	w.number(ours+"depth", int64(v.Depth))
	if !w.shows(v.Time, v.Time) {
		return
	}
	w.time(prov+"endedAtTime", v.Time)
	w.text(ours+"outcome", string(v.Outcome))
	w.text(ours+"reason", v.Reason)
	w.url(ours+"redirectsTo", v.Target)
	if v.Status != 0 {
		w.number(httpNS+"statusCodeValue", int64(v.Status))
	}
}

func (w *provWriter) captures(ctx context.Context) error {
	const page = 500
	for after := int64(0); ; {
		captures, err := w.Catalog.Captures.CapturesAfter(ctx, after, page)
		for _, c := range captures {
			after = c.ID
			if w.shows(c.Time, c.Ingested) {
				w.capture(c)
				if err := w.reading(ctx, c.ID, 0); err != nil {
					return err
				}
			}
		}
		if err != nil || len(captures) < page {
			return err
		}
	}
}

func (w *provWriter) capture(c capturedb.Capture) {
	w.about(node("capture", c.ID), prov+"Entity", ours+"Capture")
	w.link(prov+"specializationOf", c.Document)
	w.time(prov+"generatedAtTime", c.Time)
	w.time(ours+"ingestedAt", c.Ingested)
	w.text(ours+"kind", string(c.Kind))
	w.text(ours+"mediaType", c.MediaType)
	w.text(ours+"digest", c.Digest.String())
	w.number(ours+"bytes", c.Size)
	if c.URL != 0 {
		w.link(prov+"wasGeneratedBy", node("visit", c.URL))
	}
	if c.Status != 0 {
		w.number(httpNS+"statusCodeValue", int64(c.Status))
	}
	if c.File != "" {
		w.text(ours+"warcFile", c.File)
		w.number(ours+"warcOffset", c.Offset)
	}
	if c.Original != 0 {
		w.link(ours+"repeats", node("capture", c.Original))
	}
}

func (w *provWriter) reading(ctx context.Context, capture int64, run int) error {
	r, err := optional(w.Catalog.Captures.ParseResult(ctx, capture, run))
	if err != nil || r.Outcome == "" || !w.shows(w.AsOf, r.Processed) {
		return cmp.Or(err, w.err)
	}
	name := runNode("reading", capture, run)
	w.about(name, prov+"Activity", ours+"Reading")
	w.link(prov+"used", node("capture", capture))
	w.time(prov+"endedAtTime", r.Processed)
	w.text(ours+"outcome", string(r.Outcome))
	w.text(ours+"reason", r.Reason)
	w.text(ours+"syntax", string(r.Syntax))
	w.text(ours+"recipe", recipeOf(r))
	w.number(ours+"rejected", r.Rejected)
	w.number(ours+"repaired", r.Repaired)
	for i, d := range r.Decisions {
		w.about(fmt.Sprint(name, ":", i+1), ours+"Decision")
		w.link(ours+"decisionOf", name)
		w.number(ours+"step", int64(i+1))
		w.text(ours+"operator", d.Operator)
		w.text(ours+"input", d.Input)
		w.text(ours+"output", d.Output)
		w.text(ours+"reason", d.Reason)
	}
	return w.err
}

func (w *provWriter) versions(ctx context.Context) error {
	return w.Snapshot.Histories(ctx, func(history []rdfstore.StoredVersion) error {
		for i, v := range history {
			w.version(history, i)
			if v.Run == 0 {
				continue // its parse result went with its capture
			}
			if err := w.reading(ctx, v.Capture, v.Run); err != nil {
				return err
			}
		}
		w.about(history[0].Document, prov+"Entity", ours+"Document")
		w.link(ours+"version", versionNode(history[len(history)-1]))
		return w.err
	})
}

func (w *provWriter) version(history []rdfstore.StoredVersion, i int) {
	v := history[i]
	w.about(versionNode(v), prov+"Entity", ours+"Version")
	w.link(prov+"specializationOf", v.Document)
	w.time(prov+"generatedAtTime", v.Time)
	w.time(ours+"committedAt", v.Committed)
	w.number(ours+"quads", v.Quads)
	if v.Capture != 0 {
		w.link(prov+"wasDerivedFrom", node("capture", v.Capture))
		w.link(prov+"wasGeneratedBy", runNode("reading", v.Capture, v.Run))
	}
	if i > 0 {
		w.link(prov+"wasRevisionOf", versionNode(history[i-1]))
	}
	if i+1 < len(history) {
		w.time(prov+"invalidatedAtTime", history[i+1].Time)
	}
}
