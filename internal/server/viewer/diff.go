package viewer

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/rdf"
)

// diffTimes reads the two event times of a comparison. A zero to means the latest versions.
func diffTimes(params url.Values) (from, to time.Time, err error) {
	now := time.Now()
	if params.Get("from") == "" {
		return from, to, api.Errorf(http.StatusBadRequest, "give the time to compare with, as in from=2026-03-01")
	}
	if from, err = units.ParseTime(params.Get("from"), now); err != nil {
		return from, to, api.Errorf(http.StatusBadRequest, "from: %v", err)
	}
	if from.IsZero() { // which would mean no bound
		from = from.Add(time.Microsecond)
	}
	if text := params.Get("to"); text != "" {
		if to, err = units.ParseUpperBound(text, now); err != nil {
			return from, to, api.Errorf(http.StatusBadRequest, "to: %v", err)
		}
	}
	return from, to, nil
}

// diff serves the change of one document, or of the archive, as RDF Patch or as lines of JSON.
func (v *Viewer) diff(w http.ResponseWriter, r *http.Request) error {
	params := r.URL.Query()
	format, document := params.Get("format"), params.Get("document")
	if format != "" && format != "patch" && format != "json" {
		return api.Errorf(http.StatusBadRequest, "format is patch or json, not %q", format)
	}
	from, to, err := diffTimes(params)
	if err != nil {
		return err
	}
	at, err := api.ParseMoment("", params.Get("epoch"))
	if err != nil {
		return err
	}
	latest, err := v.queries.Snapshot(at)
	if err != nil {
		return err
	}
	setRevalidation(w)
	w.Header().Set(api.EpochHeader, latest.Epoch().String())
	changes := func(emit func(rdf.Quad, bool) error) error {
		return v.queries.Changes(r.Context(), from, api.Moment{AsOf: to, Epoch: latest.Epoch(), Source: params.Get("source")}, document, emit)
	}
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
	if err := v.queries.Reads.Enter(r.Context()); err != nil {
		return err
	}
	defer v.queries.Reads.Leave()
	out := newStream(w, r, "application/rdf-patch")
	return out.end(writePatch(v.queries.Reads.Yielding(r.Context(), out), changes))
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
		text = append(append(append(text, row...), q.String()...), '\n')
		if len(text) >= batchBytes {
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
	request.At.AsOf, request.Why = time.Time{}, nil
	e, err := v.queries.Prepare(request)
	if err != nil {
		return err
	}
	from, to, err := diffTimes(params)
	if err != nil {
		return err
	}
	setRevalidation(w)
	w.Header().Set(api.EpochHeader, e.Snapshot.Epoch().String())
	diff, err := e.DiffRows(r.Context(), from, to)
	if err != nil {
		return err
	}
	out := newStream(w, r, "application/json")
	return out.end(api.NewEncoder(out).Encode(diff))
}
