package viewer

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
	"github.com/lodestone/lodestone/sparql"
)

// ends returns the two moments of a comparison, which share an epoch, and reports that.
func (v *Viewer) ends(w http.ResponseWriter, params url.Values) (from, to moment, err error) {
	now := time.Now()
	if params.Get("from") == "" {
		return from, to, refuse(http.StatusBadRequest, "give the time to compare with, as in from=2026-03-01")
	}
	if from.asOf, err = units.ParseTime(params.Get("from"), now); err != nil {
		return from, to, refuse(http.StatusBadRequest, "from: %v", err)
	}
	if from.asOf.IsZero() { // which would mean no bound
		from.asOf = from.asOf.Add(time.Microsecond)
	}
	if text := params.Get("to"); text != "" {
		if to.asOf, err = units.ParseUpperBound(text, now); err != nil {
			return from, to, refuse(http.StatusBadRequest, "to: %v", err)
		}
	}
	if to.epoch = v.Archive.Store.Now().Epoch(); params.Get("epoch") != "" {
		err = badRequest(to.epoch.UnmarshalText([]byte(params.Get("epoch"))))
	}
	from.epoch = to.epoch
	setRevalidation(w)
	w.Header().Set(api.EpochHeader, to.epoch.String())
	return from, to, err
}

// diff serves the change of one document, or of the archive, as RDF Patch or as lines of JSON.
func (v *Viewer) diff(w http.ResponseWriter, r *http.Request) error {
	params := r.URL.Query()
	format, document := params.Get("format"), params.Get("document")
	if format != "" && format != "patch" && format != "json" {
		return refuse(http.StatusBadRequest, "format is patch or json, not %q", format)
	}
	from, to, err := v.ends(w, params)
	if err != nil {
		return err
	}
	var snapshots [3]*rdfstore.Snapshot
	for i, at := range []time.Time{from.asOf, to.asOf, {}} {
		if snapshots[i], err = v.Archive.Store.At(at, to.epoch); err != nil {
			return err
		}
	}
	before, after, latest := snapshots[0], snapshots[1], snapshots[2]
	if document != "" {
		if document, err = lineage.New(v.Archive, latest).Document(r.Context(), document); err != nil {
			return err
		}
	}
	changes := func(emit func(rdf.Quad, bool) error) error { return after.Diff(r.Context(), before, document, emit) }
	if format == "json" {
		return v.sendLines(w, r, func(lines *json.Encoder) error {
			return changes(func(q rdf.Quad, added bool) error {
				if added {
					return lines.Encode(api.Change{Change: "added", Quad: q.String()})
				}
				return lines.Encode(api.Change{Change: "removed", Quad: q.String()})
			})
		})
	}
	if err := v.reads.enter(r.Context()); err != nil {
		return err
	}
	defer v.reads.leave()
	out := newStream(w, r, "application/rdf-patch")
	return out.end(writePatch(out, changes))
}

// writePatch writes one transaction, which is committed only if it is whole.
func writePatch(w io.Writer, changes func(emit func(q rdf.Quad, added bool) error) error) error {
	const batchBytes = 32 << 10
	text := []byte("TX .\n")
	err := changes(func(q rdf.Quad, added bool) (err error) {
		row := "D "
		if added {
			row = "A "
		}
		if text = append(append(append(text, row...), q.String()...), '\n'); len(text) >= batchBytes {
			_, err = w.Write(text)
			text = text[:0]
		}
		return err
	})
	if err == nil {
		_, err = w.Write(append(text, "TC .\n"...))
	}
	return err
}

// diffRows serves the difference in a query's rows between two times.
func (v *Viewer) diffRows(w http.ResponseWriter, r *http.Request) error {
	params, err := protocolParams(w, r)
	if err != nil {
		return err
	}
	request, err := parseQueryRequest(r, params)
	if err != nil {
		return err
	}
	query, err := sparql.Parse(request.text, origin(r)+"/sparql")
	if err != nil {
		return badRequest(err)
	}
	from, to, err := v.ends(w, params)
	if err != nil {
		return err
	}
	e := &evaluation{Viewer: v, queryRequest: request, w: w, r: r}
	out := newStream(w, r, "application/json")
	return out.end(e.withinLimits(func(ctx context.Context, options sparql.Options) error {
		var datasets [2]sparql.Dataset
		for i, at := range []moment{from, to} {
			snapshot, err := v.Archive.Store.At(at.asOf, at.epoch)
			if err != nil {
				return err
			}
			at.epoch = request.epoch
			if datasets[i], err = e.dataset(ctx, query, snapshot, at, &options); err != nil {
				return err
			}
		}
		diff, err := lineage.DiffRows(ctx, query, datasets[0], datasets[1], options)
		if err != nil {
			return err
		}
		return api.NewEncoder(out).Encode(diff)
	}))
}
