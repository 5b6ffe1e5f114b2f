package script

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"go.starlark.net/lib/json"
	"go.starlark.net/lib/math"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/rdf"
)

// helpers returns the names that a script has besides Starlark's own.
func helpers() starlark.StringDict {
	known := patterns{}
	re := &starlarkstruct.Module{Name: "re", Members: starlark.StringDict{}}
	for _, name := range []string{"search", "match", "findall", "split", "sub"} {
		re.Members[name] = starlark.NewBuiltin(name, known.apply)
	}
	return starlark.StringDict{
		"reason": starlark.NewBuiltin("reason", reason), "model": starlark.NewBuiltin("model", model),
		"iri": starlark.NewBuiltin("iri", makeIRI), "blank": starlark.NewBuiltin("blank", makeBlank), "literal": starlark.NewBuiltin("literal", makeLiteral),
		"re": re, "json": json.Module, "math": math.Module,
		"url": &starlarkstruct.Module{Name: "url", Members: starlark.StringDict{
			"parse": starlark.NewBuiltin("parse", parseURL), "join": starlark.NewBuiltin("join", joinURL), "quote": starlark.NewBuiltin("quote", quoteURL),
		}},
	}
}

func reason(thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	r := runOf(thread)
	if len(args) == 0 || len(kwargs) > 0 {
		return nil, fmt.Errorf("%s: want the grounds for a decision, in words", b.Name())
	}
	if len(r.reasons) == maxNotes {
		return nil, fmt.Errorf("%s: a function may give up to %d reasons", b.Name(), maxNotes)
	}
	words := make([]string, len(args))
	for i, arg := range args {
		var isString bool
		words[i], isString = starlark.AsString(arg)
		if !isString {
			words[i] = arg.String()
		}
	}
	r.reasons = append(r.reasons, clip(strings.Join(words, " ")))
	return starlark.None, nil
}

func model(thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	var name string
	var input starlark.Value
	if err := starlark.UnpackArgs(b.Name(), args, kwargs, "name", &name, "input", &input); err != nil {
		return nil, err
	}
	encoded, err := starlark.Call(thread, json.Module.Members["encode"], starlark.Tuple{input}, nil)
	if err != nil {
		return nil, err
	}
	a, err := runOf(thread).question(Question{Topic: AboutModel, Model: name, Text: string(encoded.(starlark.String))})
	if err != nil {
		return nil, err
	}
	reply, err := starlark.Call(thread, json.Module.Members["decode"], starlark.Tuple{starlark.String(a.Text)}, nil)
	if err != nil {
		return nil, err
	}
	fields := starlark.StringDict{"explanation": starlark.String("")}
	if object, ok := reply.(*starlark.Dict); ok {
		for key, value := range object.Entries() {
			fields[string(key.(starlark.String))] = value
		}
	}
	return starlarkstruct.FromStringDict(starlark.String("reply"), fields), nil
}

// patterns holds compiled regular expressions.
type patterns map[string]*regexp.Regexp

func (known patterns) compile(pattern string) (re *regexp.Regexp, err error) {
	const capacity = 256
	re = known[pattern]
	if re != nil {
		return re, nil
	}
	if len(known) == capacity {
		clear(known)
	}
	if re, err = regexp.Compile(pattern); err == nil {
		known[pattern] = re
	}
	return re, err
}

func (known patterns) apply(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	var pattern, replacement, text string
	wanted := []any{"pattern", &pattern, "text", &text}
	if b.Name() == "sub" {
		wanted = []any{"pattern", &pattern, "replacement", &replacement, "text", &text}
	}
	if err := starlark.UnpackArgs(b.Name(), args, kwargs, wanted...); err != nil {
		return nil, err
	}
	if b.Name() == "match" {
		pattern = `\A(?:` + pattern + `)`
	}
	re, err := known.compile(pattern)
	if err != nil {
		return nil, err
	}
	switch b.Name() {
	case "sub":
		return starlark.String(re.ReplaceAllString(text, replacement)), nil
	case "split":
		return starlark.NewList(tupleOf(re.Split(text, -1))), nil
	case "findall":
		var all []starlark.Value
		for _, groups := range re.FindAllStringSubmatch(text, -1) {
			if len(groups) > 2 {
				all = append(all, tupleOf(groups[1:]))
			} else {
				all = append(all, starlark.String(groups[len(groups)-1]))
			}
		}
		return starlark.NewList(all), nil
	}
	if groups := re.FindStringSubmatch(text); groups != nil {
		return tupleOf(groups), nil
	}
	return starlark.None, nil
}

func tupleOf(texts []string) starlark.Tuple {
	tuple := make(starlark.Tuple, len(texts))
	for i, text := range texts {
		tuple[i] = starlark.String(text)
	}
	return tuple
}

func parseURL(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	var text string
	if err := starlark.UnpackPositionalArgs(b.Name(), args, kwargs, 1, &text); err != nil {
		return nil, err
	}
	u, err := url.Parse(text)
	if err != nil {
		return nil, err
	}
	params := &starlark.Dict{}
	for field := range strings.SplitSeq(u.RawQuery, "&") {
		one, _ := url.ParseQuery(field) // a field that cannot be decoded is still in .query
		for name := range one {
			_ = params.SetKey(starlark.String(name), starlark.String(one.Get(name))) // a string is hashable
		}
	}
	return starlarkstruct.FromStringDict(starlark.String("url"), starlark.StringDict{
		"scheme": starlark.String(u.Scheme), "host": starlark.String(u.Hostname()), "port": starlark.String(u.Port()),
		"domain": starlark.String(weburl.Domain(u.Hostname())), "path": starlark.String(u.Path),
		"query": starlark.String(u.RawQuery), "params": params, "fragment": starlark.String(u.Fragment),
	}), nil
}

func joinURL(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	var base, reference string
	err := starlark.UnpackPositionalArgs(b.Name(), args, kwargs, 2, &base, &reference)
	return starlark.String(rdf.Resolve(base, reference)), err
}

func quoteURL(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	var text string
	err := starlark.UnpackPositionalArgs(b.Name(), args, kwargs, 1, &text)
	return starlark.String(strings.ReplaceAll(url.QueryEscape(text), "+", "%20")), err
}
