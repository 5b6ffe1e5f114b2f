package pages

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/service/sources"
)

// A sourceForm is a source's definition, as it was typed.
type sourceForm struct {
	frame
	Spec                                specForm
	Name, When, MaxRemoved, Credentials string
	Shapes                              []string
	Prune                               bool
	Error                               string
	// Old is the source that is edited, or nil for a new one.
	Old *sources.Saved
}

func sourcePath(name string) string { return "/sources/" + url.PathEscape(name) }

// blankSourceForm returns the form for a new source or, if the request names one, for that.
func (s *Site) blankSourceForm(r *http.Request) (*sourceForm, sources.Definition, error) {
	name := r.PathValue("name")
	if name == "" {
		return &sourceForm{frame: s.frame("sources", "Add a source")}, sources.DefaultDefinition(), nil
	}
	old, err := s.Sources.Saved(r.Context(), name)
	return &sourceForm{frame: s.frame("sources", "Edit "+name), Old: &old}, old.Definition, err
}

func (s *Site) showSourceForm(w http.ResponseWriter, r *http.Request) error {
	form, d, err := s.blankSourceForm(r)
	if err != nil {
		return err
	}
	limit, _ := d.MaxRemoved.MarshalText() // it never fails
	form.Spec, form.Name, form.When, form.MaxRemoved, form.Prune = specFormOf(d.Spec), d.Name, d.Schedule, string(limit), d.Prune
	if d.Every > 0 {
		form.When = interval(d.Every)
	} else if form.Old == nil {
		form.When = "24h"
	}
	for _, host := range slices.Sorted(maps.Keys(d.Headers)) {
		for _, name := range slices.Sorted(maps.Keys(d.Headers[host])) {
			form.Credentials += host + " " + name + ": " + d.Headers[host][name] + "\n"
		}
	}
	form.Shapes = append(slices.Clip(d.Shapes), "") // with an empty field for one more
	return render(w, http.StatusOK, "sourceform", form)
}

func (s *Site) saveSource(w http.ResponseWriter, r *http.Request) error {
	form, d, err := s.blankSourceForm(r)
	if err != nil {
		return err
	}
	form.Spec, form.Name, form.When = readSpecForm(r), cmp.Or(d.Name, formField(r, "name")), formField(r, "when")
	form.MaxRemoved, form.Credentials, form.Prune = formField(r, "max-removed"), formField(r, "credentials"), formField(r, "prune") != ""
	form.Shapes = slices.Clone(r.Form["shapes"])
	refusal := form.applyTo(r, &d)
	if refusal == nil {
		save := s.Sources.Put
		if form.Old == nil {
			save = s.Sources.Add
		}
		if _, refusal = save(r.Context(), d, crawl.Access{}); refusal == nil {
			return redirect(w, r, sourcePath(d.Name))
		} else if !errors.Is(refusal, sources.ErrInvalid) {
			return refusal
		}
	}
	form.Error = refusal.Error()
	return render(w, http.StatusBadRequest, "sourceform", form)
}

// applyTo sets the keys of a definition that the form has, and leaves the others as they are.
func (f *sourceForm) applyTo(r *http.Request, d *sources.Definition) (err error) {
	if err := f.Spec.applyTo(r.Context(), &d.Spec); err != nil {
		return err
	}
	d.Name, d.Prune, d.Every, d.Schedule = f.Name, f.Prune, 0, ""
	if f.When != "" && d.Every.UnmarshalText([]byte(f.When)) != nil {
		if len(strings.Fields(f.When)) < 5 && f.When[0] != '@' {
			return fmt.Errorf(`the schedule is an interval such as 24h or 7d, or a cron line such as "0 3 * * 0", not %q`, f.When)
		}
		d.Schedule = f.When
	}
	if f.MaxRemoved == "" {
		d.MaxRemoved = sources.DefaultDefinition().MaxRemoved
	} else if err := d.MaxRemoved.UnmarshalText([]byte(f.MaxRemoved)); err != nil {
		return fmt.Errorf("the most that a run may remove: %w", err)
	}
	d.Shapes = editedShapes(d.Shapes, f.Shapes)
	d.Headers, err = readHeaders(f.Credentials)
	return err
}

// editedShapes returns the texts that are not empty. One that differs from an old one only in its line ends is that one.
func editedShapes(old, typed []string) (texts []string) {
	for _, text := range typed {
		text = unixLines(text)
		if i := slices.IndexFunc(old, func(was string) bool { return unixLines(was) == text }); i >= 0 {
			text = old[i]
		}
		if strings.TrimSpace(text) != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// readHeaders reads lines of a host, a header's name, a colon and its value.
func readHeaders(text string) (map[string]map[string]string, error) {
	headers := map[string]map[string]string{}
	for number, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		host, rest, _ := strings.Cut(line, " ")
		name, value, ok := strings.Cut(rest, ":")
		if !ok || strings.HasSuffix(host, ":") {
			return nil, fmt.Errorf(`line %d of the headers should read like "example.org Authorization: Bearer 123"`, number+1)
		}
		if headers[host] == nil {
			headers[host] = map[string]string{}
		}
		headers[host][strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	return headers, nil
}
