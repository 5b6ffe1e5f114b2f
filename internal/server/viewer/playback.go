package viewer

import (
	"cmp"
	"errors"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
)

// sandbox makes a browser treat a reply as being of no origin, and lets it run, load and send nothing.
func sandbox(h http.Header) {
	h.Set("Content-Security-Policy",
		"sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("X-DNS-Prefetch-Control", "off")
}

// safeContentType returns an archived Content-Type, unless one of our own pages could
// then take the body for a script or a style, which no sandbox governs.
func safeContentType(contentType string) string {
	mediaType, params, err := mime.ParseMediaType(contentType)
	if err != nil || !strings.Contains(mediaType, "/") {
		return "application/octet-stream"
	}
	if slices.ContainsFunc([]string{"script", "css", "wasm", "xsl", "multipart/"}, func(part string) bool { return strings.Contains(mediaType, part) }) {
		mediaType = "text/plain"
	}
	return mime.FormatMediaType(mediaType, params)
}

// memento replays a capture with its status, type and bytes.
func (v *Viewer) memento(w http.ResponseWriter, r *http.Request) error {
	c, err := v.captureOf(r)
	if err != nil {
		return err
	}
	h := w.Header()
	sandbox(h)
	identify := func() {
		h.Set("Memento-Datetime", httpDate(c.Time))
		h.Set("Link", originalLink(c.Document)+", "+timeGateLink(r, c.Document)+", "+timeMapLink(r, c.Document, "timemap"))
	}
	if c.File == "" {
		return v.sendVersion(w, r, c, identify)
	}
	record, err := v.Archive.Original(r.Context(), c)
	if err != nil {
		return err
	}
	defer record.Close()
	if err := v.copyHeaders(h, r, c, record); err != nil {
		return err
	}
	identify()
	status := record.Status
	if c.Status != http.StatusNotModified {
		status = c.Status
	}
	if status < http.StatusOK || status > 599 || status == http.StatusNotModified {
		status = http.StatusOK
	}
	w.WriteHeader(status)
	if r.Method == http.MethodHead || status == http.StatusNoContent {
		return nil
	}
	// The body may be compressed already, so it bypasses what a stream would do to it.
	if _, err := io.Copy(&stream{w: w, r: r, out: w}, record.Body); err != nil {
		panic(http.ErrAbortHandler) // cuts the connection, which every HTTP client takes for a failure
	}
	return nil
}

// copyHeaders passes on what is needed to read an archived body. The other
// headers go under a prefix, where they have no effect.
func (v *Viewer) copyHeaders(h http.Header, r *http.Request, c capturedb.Capture, record *warc.Record) error {
	if target := lineage.Location(c.Document, record); target != "" {
		// A redirect stays within the archive.
		location := timeGatePath + embeddable(target)
		mementos, err := lineage.New(v.Archive, v.Archive.Store.Now()).Mementos(r.Context(), target)
		if err == nil {
			location = lineage.MementoPath(slices.MinFunc(mementos, func(a, b capturedb.Capture) int {
				return cmp.Compare(a.Time.Sub(c.Time).Abs(), b.Time.Sub(c.Time).Abs())
			}).ID)
		} else if !errors.Is(err, catalog.ErrNotFound) {
			return err
		}
		h.Set("Location", api.Origin(r)+location)
	}
	for name, values := range record.Header {
		if !strings.HasPrefix(name, "Set-Cookie") {
			h["X-Archive-Orig-"+name] = values
		}
	}
	h.Set("Content-Type", safeContentType(record.Header.Get("Content-Type")))
	if encodings := record.Header["Content-Encoding"]; encodings != nil {
		h["Content-Encoding"] = encodings
	}
	setTruncated(h, record)
	return nil
}

// sendVersion stands in for a capture whose bytes were not kept, with the statements that were read from them.
func (v *Viewer) sendVersion(w http.ResponseWriter, r *http.Request, c capturedb.Capture, identify func()) error {
	history, err := v.Archive.Store.Now().History(r.Context(), c.Document)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(history, func(s rdfstore.StoredVersion) bool { return s.Capture == c.ID })
	if i < 0 {
		return api.Errorf(http.StatusNotFound, "the bytes of capture %d were not kept, and it gave no version", c.ID)
	}
	syntax, err := syntaxFor(r, rdf.NQuads)
	if err != nil {
		return err
	}
	identify()
	if history[i].Quads == 0 {
		return api.Errorf(http.StatusNotFound, "at that time <%s> was retracted", c.Document)
	}
	beforeFirst := history[0].Time.Add(-time.Microsecond)
	w.Header().Set("Vary", "Accept, Accept-Encoding")
	w.Header().Set("Lodestone-Reconstructed", "true")
	return v.writeQuads(w, r, syntax, true, func(emit rdf.Handler) error {
		return v.queries.Diff(r.Context(), history[i].Epoch, beforeFirst, history[i].Time, c.Document, func(q rdf.Quad, _ bool) error { return emit(q) })
	})
}
