package viewer

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/rdf"
)

// The routes of Memento (RFC 7089) that a URL follows.
const (
	timeGatePath = "/timegate/"
	timeMapPath  = "/timemap/link/"
)

// withEmbeddedURL moves the URL that follows a Memento route, query and all, to
// the parameter "url". ServeMux would clean its slashes and dots.
func withEmbeddedURL(r *http.Request) *http.Request {
	for _, path := range [...]string{timeGatePath, timeMapPath} {
		if !strings.HasPrefix(r.URL.Path, path) {
			continue
		}
		embedded, ok := strings.CutPrefix(r.RequestURI, path)
		if !ok {
			embedded = strings.TrimPrefix(r.URL.RequestURI(), path)
		}
		r = r.WithContext(r.Context())
		r.URL = &url.URL{Path: path, RawQuery: "url=" + url.QueryEscape(embedded)}
		break
	}
	return r
}

// mementos returns the captures of a request's URL, which a client may have
// escaped whole, and whose slashes a proxy may have merged.
func (v *Viewer) mementos(r *http.Request) ([]capturedb.Capture, error) {
	embedded := r.URL.Query().Get("url")
	plain, err := url.PathUnescape(embedded)
	if err == nil && !rdf.IsAbsolute(embedded) {
		embedded = plain
	}
	if !rdf.IsAbsolute(embedded) {
		return nil, api.Errorf(http.StatusBadRequest, "add a whole URL, as in %shttp://example.org/data", r.URL.Path)
	}
	if scheme, rest, _ := strings.Cut(embedded, ":/"); !strings.HasPrefix(rest, "/") && schemeSeparators[scheme] != "" {
		embedded = scheme + schemeSeparators[scheme] + rest
	}
	tracer := lineage.New(v.Archive, v.Archive.Store.Now())
	mementos, err := tracer.Mementos(r.Context(), embedded)
	if errors.Is(err, catalog.ErrNotFound) && plain != "" && plain != embedded { // a loaded document's name may be an IRI
		if others, otherErr := tracer.Mementos(r.Context(), plain); otherErr == nil {
			return others, nil
		}
	}
	return mementos, err
}

var schemeSeparators = map[string]string{"http": "://", "https": "://", "file": ":///"}

func httpDate(t time.Time) string { return t.UTC().Format(http.TimeFormat) }

// embeddable returns a document's name as it can follow a route.
func embeddable(document string) string {
	return strings.ReplaceAll(weburl.Escape(document), "#", "%23")
}

func originalLink(document string) string { return "<" + weburl.Escape(document) + `>; rel="original"` }

func timeGateLink(r *http.Request, document string) string {
	return "<" + api.Origin(r) + timeGatePath + embeddable(document) + `>; rel="timegate"`
}

func timeMapLink(r *http.Request, document, rel string) string {
	return fmt.Sprintf(`<%s%s%s>; rel="%s"; type="application/link-format"`, api.Origin(r), timeMapPath, embeddable(document), rel)
}

func mementoLink(r *http.Request, mementos []capturedb.Capture, c capturedb.Capture) string {
	rel := "memento"
	if c.ID == mementos[len(mementos)-1].ID {
		rel = "last " + rel
	}
	if c.ID == mementos[0].ID {
		rel = "first " + rel
	}
	return fmt.Sprintf(`<%s%s>; rel="%s"; datetime="%s"`, api.Origin(r), lineage.MementoPath(c.ID), rel, httpDate(c.Time))
}

func (v *Viewer) timeGate(w http.ResponseWriter, r *http.Request) error {
	h := w.Header()
	h.Set("Vary", "accept-datetime")
	at, err := momentOf(r, nil)
	if err != nil {
		return err
	}
	mementos, err := v.mementos(r)
	if err != nil {
		return err
	}
	c := lineage.MementoAt(mementos, at.AsOf)
	links := []string{originalLink(c.Document), timeMapLink(r, c.Document, "timemap")}
	for _, known := range []capturedb.Capture{mementos[0], c, mementos[len(mementos)-1]} {
		links = append(links, mementoLink(r, mementos, known))
	}
	h.Set("Link", strings.Join(slices.Compact(links), ", "))
	h.Set("Location", api.Origin(r)+lineage.MementoPath(c.ID))
	h.Set("Cache-Control", "no-cache")
	w.WriteHeader(http.StatusFound)
	return nil
}

func (v *Viewer) timeMap(w http.ResponseWriter, r *http.Request) error {
	mementos, err := v.mementos(r)
	if err != nil {
		return err
	}
	first, last := mementos[0], mementos[len(mementos)-1]
	w.Header().Set("Cache-Control", "no-cache")
	out := newStream(w, r, "application/link-format")
	_, err = fmt.Fprintf(out, "%s,\n%s,\n%s; from=%q; until=%q", originalLink(first.Document), timeGateLink(r, first.Document),
		timeMapLink(r, first.Document, "self"), httpDate(first.Time), httpDate(last.Time))
	for i := 0; i < len(mementos) && err == nil; i++ {
		_, err = fmt.Fprint(out, ",\n", mementoLink(r, mementos, mementos[i]))
	}
	if err == nil {
		_, err = fmt.Fprintln(out)
	}
	return out.end(err)
}
