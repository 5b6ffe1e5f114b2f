package pages

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/service/api"
)

//go:embed templates static
var files embed.FS

// policy lets a page load and call only this server, and lets no string become markup or code.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; " +
	"base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

var functions = template.FuncMap{
	"number": units.Number, "count": units.Count, "bytes": units.Bytes, "elapsed": elapsed,
	"outcomes": crawl.Outcomes, "link": link, "isWeb": isWeb, "brief": brief, "stamp": stamp,
	"clock": func(t time.Time) string { return t.UTC().Format(units.Clock) },
	"ago":   ago, "interval": interval, "short": shortName, "sentence": sentence, "clip": func(text string) string { return truncate(text, maxText) },
	"sourcePath": sourcePath, "findingLink": findingLink,
	"document": func(name string) string { return link("/document", "iri", name) },
}

// templates holds each page's template, joined with the layout and the shared parts.
// They are parsed on first use, so that commands that show no page start sooner.
var templates = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("layout.html").Funcs(functions).ParseFS(files, "templates/shared/*.html"))
	names, _ := fs.Glob(files, "templates/*.html")
	pages := make(map[string]*template.Template)
	for _, name := range names {
		pages[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return pages
})

// A frame is what every page has. Each page's data embeds one.
type frame struct {
	Title   string
	Section string
	// Live is how many seconds the page waits before it fetches its live parts again; 0 for never.
	Live               int
	AskToken, ReadOnly bool
}

func (s *Site) frame(section, title string) frame {
	return frame{Title: title, Section: section, AskToken: s.AskToken, ReadOnly: s.ReadOnly}
}

// liveFrame is the frame of a page that lists what others may add to at any time.
func (s *Site) liveFrame(section, title string) frame {
	f := s.frame(section, title)
	f.Live = 3
	return f
}

func render[T any](w http.ResponseWriter, status int, name string, page T) error {
	var body bytes.Buffer
	if err := templates()[name].Execute(&body, page); err != nil {
		return err
	}
	h := w.Header()
	h.Del("Content-Disposition")
	h.Set("Content-Type", "text/html; charset=utf-8")
	h.Set("Content-Length", strconv.Itoa(body.Len()))
	h.Set("Content-Security-Policy", policy)
	h.Set("Cache-Control", "private, no-cache")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("X-DNS-Prefetch-Control", "off")
	w.WriteHeader(status)
	_, _ = body.WriteTo(w) // a client that has left needs no error
	return nil
}

// Fail answers with a page that explains an error.
func (s *Site) Fail(w http.ResponseWriter, e *api.Error) {
	page := struct {
		frame
		Message string
		Status  int
	}{s.frame("", http.StatusText(e.Status)), e.Message, e.Status}
	if render(w, e.Status, "error", page) != nil {
		http.Error(w, e.Message, e.Status)
	}
}

var staticTypes = map[string]string{".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml"}

// Static serves the style sheets, scripts and icon under /static/. They say nothing of the archive.
func Static(w http.ResponseWriter, r *http.Request) error {
	name := strings.TrimPrefix(r.URL.Path, "/")
	content, err := files.ReadFile(name)
	if err != nil || !strings.HasPrefix(name, "static/") {
		return api.Errorf(http.StatusNotFound, "there is no file %q", r.URL.Path)
	}
	w.Header().Set("Content-Type", staticTypes[path.Ext(name)])
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, xxh3.Hash(content)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	return nil
}

// stamp writes a time exactly, as the parameter as-of takes it. The zero time, which means now, is "".
func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}

var zeroUnits = regexp.MustCompile(`([hm])(?:0m)?0s$`)

// interval writes a duration as it would be typed: 24h, and not 24h0m0s.
func interval(d crawl.Duration) string { return zeroUnits.ReplaceAllString(d.String(), "$1") }

// ago says roughly how far a time is from now.
func ago(t time.Time) string {
	d := time.Since(t)
	var span string
	switch length := d.Abs(); {
	case length < time.Minute && d >= 0:
		return "just now"
	case length < 90*time.Minute:
		span = units.Count(max(1, int64(length.Round(time.Minute)/time.Minute)), "minute")
	case length < 48*time.Hour:
		span = units.Count(int64(length.Round(time.Hour)/time.Hour), "hour")
	default:
		span = units.Count(int64(length.Round(24*time.Hour)/(24*time.Hour)), "day")
	}
	if d < 0 {
		return "in " + span
	}
	return span + " ago"
}

var plainFirstWord = regexp.MustCompile(`^[a-z]+[ ,]`)

// sentence gives a message a capital, unless it begins with a URL, a name or anything else that is not a plain word.
func sentence(message string) string {
	if !plainFirstWord.MatchString(message) {
		return message
	}
	return strings.ToUpper(message[:1]) + message[1:]
}

func elapsed(d time.Duration) string {
	if d < 10*time.Millisecond {
		return fmt.Sprintf("%.1fms", d.Seconds()*1000)
	}
	return units.Elapsed(d)
}
