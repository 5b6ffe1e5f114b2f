package script

import (
	"errors"
	"fmt"
	"time"

	"go.starlark.net/starlark"
)

var (
	linkAttributes = []string{"url", "via", "predicate", "relation", "depth"}
	docAttributes  = []string{
		"url", "media_type", "size", "status", "syntax", "digest", "time", "timestamp", "outcome",
		"text", "ask", "select", "construct", "triples", "previous", "earlier",
	}
)

// A link is the argument of visit.
type link Link

func (l link) String() string      { return "<link " + l.URL + ">" }
func (link) Type() string          { return "link" }
func (link) Freeze()               {}
func (link) Truth() starlark.Bool  { return true }
func (link) Hash() (uint32, error) { return 0, errors.New("unhashable type: link") }
func (link) AttrNames() []string   { return linkAttributes }

func (l link) Attr(name string) (starlark.Value, error) {
	switch name {
	case "url":
		return starlark.String(l.URL), nil
	case "via":
		return starlark.String(l.Via), nil
	case "predicate":
		return starlark.String(l.Predicate), nil
	case "relation":
		return starlark.String(l.Relation), nil
	case "depth":
		return starlark.MakeInt(l.Depth), nil
	}
	return nil, nil
}

// A document is the argument of filter, batch and route, or one of its earlier captures.
type document struct {
	Facts
	run      *run
	back     int
	text     string
	previous starlark.Value // nil until it is asked for
}

func (d *document) String() string      { return "<doc " + d.URL + ">" }
func (*document) Type() string          { return "doc" }
func (*document) Freeze()               {}
func (*document) Truth() starlark.Bool  { return true }
func (*document) Hash() (uint32, error) { return 0, errors.New("unhashable type: doc") }
func (*document) AttrNames() []string   { return docAttributes }

func (d *document) Attr(name string) (starlark.Value, error) {
	switch name {
	case "url":
		return starlark.String(d.URL), nil
	case "media_type":
		return starlark.String(d.MediaType), nil
	case "size":
		return starlark.MakeInt64(d.Size), nil
	case "status":
		return starlark.MakeInt(d.Status), nil
	case "syntax":
		return starlark.String(d.Syntax), nil
	case "digest":
		return starlark.String(d.Digest), nil
	case "time":
		return starlark.String(d.Time.UTC().Format(time.RFC3339Nano)), nil
	case "timestamp":
		return starlark.Float(float64(d.Time.UnixMicro()) / 1e6), nil
	case "outcome":
		return starlark.String(d.Outcome), nil
	case "previous":
		return d.before()
	case "text", "ask", "select", "construct", "triples", "earlier":
		return starlark.NewBuiltin(name, d.method), nil
	}
	return nil, nil
}

func (d *document) method(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	name := b.Name()
	if name == "earlier" {
		var n int
		if err := starlark.UnpackArgs(name, args, kwargs, "n", &n); err != nil {
			return nil, err
		}
		return d.earlier(n)
	}
	query, wanted := "CONSTRUCT WHERE { ?s ?p ?o }", []any{}
	if _, ok := queryForms[name]; ok {
		wanted = []any{"query", &query}
	}
	if err := starlark.UnpackArgs(name, args, kwargs, wanted...); err != nil {
		return nil, err
	}
	switch name {
	case "text":
		return d.wholeText()
	case "ask":
		a, err := d.run.question(Question{Topic: AboutAsk, Back: d.back, Text: query})
		return starlark.Bool(a.Yes), err
	case "select":
		return d.solutions(query)
	}
	return d.triples(query)
}

func (d *document) wholeText() (starlark.Value, error) {
	if d.text == "" {
		a, err := d.run.question(Question{Topic: AboutText, Back: d.back})
		if err != nil {
			return nil, err
		}
		d.text = a.Text
	}
	return starlark.String(d.text), nil
}

func (d *document) solutions(query string) (starlark.Value, error) {
	a, err := d.run.question(Question{Topic: AboutSelect, Back: d.back, Text: query})
	rows := make([]starlark.Value, len(a.Rows))
	for i, row := range a.Rows {
		solution := starlark.NewDict(len(row))
		for j, t := range row {
			var value starlark.Value = starlark.None
			if len(t) > 0 {
				value = term(t)
			}
			err = errors.Join(err, solution.SetKey(starlark.String(a.Variables[j]), value))
		}
		rows[i] = solution
	}
	return starlark.NewList(rows), err
}

func (d *document) triples(query string) (starlark.Value, error) {
	a, err := d.run.question(Question{Topic: AboutConstruct, Back: d.back, Text: query})
	triples := make([]starlark.Value, len(a.Rows))
	for i, row := range a.Rows {
		triples[i] = starlark.Tuple{term(row[0]), term(row[1]), term(row[2])}
	}
	return starlark.NewList(triples), err
}

// before returns the preceding capture, or None.
func (d *document) before() (starlark.Value, error) {
	if d.previous == nil {
		a, err := d.run.question(Question{Topic: AboutFacts, Back: d.back + 1})
		if err != nil {
			return nil, fmt.Errorf("the previous capture: %w", err)
		}
		d.previous = starlark.None
		if a.Yes {
			d.previous = &document{Facts: a.Facts, run: d.run, back: d.back + 1}
		}
	}
	return d.previous, nil
}

// earlier returns up to n earlier captures, the latest first.
func (d *document) earlier(n int) (starlark.Value, error) {
	var window []starlark.Value
	for len(window) < n {
		previous, err := d.before()
		if err != nil {
			return nil, err
		}
		if previous == starlark.None {
			break
		}
		d, window = previous.(*document), append(window, previous)
	}
	return starlark.NewList(window), nil
}
