package script

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/lodestone/lodestone/sparql"
)

const fileName = "recipe"

// A program is a script whose top level has run.
type program struct {
	shape   Features
	globals starlark.StringDict
	limits  Limits
}

func faultAt(at syntax.Position, format string, args ...any) *Error {
	return &Error{Line: int(at.Line), Column: int(at.Col), Reason: fmt.Sprintf(format, args...)}
}

// locate finds the place in the script that an error of Starlark's is about.
func locate(err error) *Error {
	var (
		parsing   syntax.Error
		resolving resolve.ErrorList
		running   *starlark.EvalError
	)
	switch {
	case errors.As(err, &parsing):
		return faultAt(parsing.Pos, "%s", parsing.Msg)
	case errors.As(err, &resolving):
		return faultAt(resolving[0].Pos, "%s", resolving[0].Msg)
	case errors.As(err, &running):
		for _, frame := range slices.Backward(running.CallStack) {
			if frame.Pos.Filename() == fileName {
				return faultAt(frame.Pos, "%s", clip(strings.TrimPrefix(running.Msg, "Starlark computation cancelled: ")))
			}
		}
	}
	return &Error{Reason: clip(err.Error())}
}

func compile(source string, limits Limits) (*program, *Error) {
	predeclared := helpers()
	options := &syntax.FileOptions{Set: true, While: true, TopLevelControl: true}
	file, code, err := starlark.SourceProgramOptions(options, fileName, source, predeclared.Has)
	if err != nil {
		return nil, locate(err)
	}
	p := &program{limits: limits, shape: Features{Attributes: map[string]bool{}, Bounded: len(source) <= boundedBytes && isBounded(file)}}
	if bad := p.inspect(file); bad != nil {
		return nil, bad
	}
	if p.globals, err = code.Init(p.newThread(&run{}), predeclared); err != nil {
		return nil, locate(err)
	}
	p.globals.Freeze()
	for _, global := range file.Module.(*resolve.Module).Globals {
		if err := p.adopt(global.First.Name); err != nil {
			return nil, faultAt(global.First.NamePos, "%s: %v", global.First.Name, err)
		}
	}
	return p, nil
}

// adopt takes a global into the shape, if its name has a meaning.
func (p *program) adopt(name string) (err error) {
	s, value := &p.shape, p.globals[name]
	if value == nil {
		return nil
	}
	switch name {
	case "visit", "filter", "batch", "route":
		if f, ok := value.(*starlark.Function); !ok || f.NumParams() != 1 {
			return errors.New("it must be a function of one parameter")
		}
		*map[string]*bool{"visit": &s.Visit, "filter": &s.Filter, "batch": &s.Batch, "route": &s.Route}[name] = true
	case "keep_if":
		s.KeepIf, err = queryIn(value, sparql.Ask)
	case "reshape":
		s.Reshape, err = queryIn(value, sparql.Construct)
	case "require_shapes":
		text, ok := value.(starlark.String)
		if !ok || text == "" {
			return errors.New("it must be a string of SHACL shapes")
		}
		s.RequireShapes = string(text)
	case "keywords":
		s.Keywords, err = stringsIn(value)
		if err == nil && (len(s.Keywords) == 0 || slices.ContainsFunc(s.Keywords, func(w string) bool { return strings.TrimSpace(w) == "" })) {
			err = errors.New("it must list at least one word, and no empty one")
		}
	}
	return err
}

func queryIn(value starlark.Value, form sparql.Form) (string, error) {
	text, ok := value.(starlark.String)
	if !ok {
		return "", fmt.Errorf("it must be a string, not %s", value.Type())
	}
	_, err := ParseQuery(string(text), "http://example.org/", form)
	return string(text), err
}

// ParseQuery parses a query that must have the given form.
func ParseQuery(text, base string, form sparql.Form) (*sparql.Query, error) {
	q, err := sparql.Parse(text, base)
	if err != nil {
		return nil, fmt.Errorf("in the query: %w", err)
	}
	if q.Form() != form {
		return nil, fmt.Errorf("the query must be %s, not %s", form, q.Form())
	}
	return q, nil
}

// stringsIn takes a string, or a collection of them.
func stringsIn(value starlark.Value) (all []string, err error) {
	if text, ok := value.(starlark.String); ok {
		return []string{string(text)}, nil
	}
	items, ok := value.(starlark.Iterable)
	if !ok {
		return nil, fmt.Errorf("want a string or a list of strings, not %s", value.Type())
	}
	for item := range starlark.Elements(items) {
		text, ok := item.(starlark.String)
		if !ok {
			return nil, fmt.Errorf("want a list of strings, not one with %s in it", item.Type())
		}
		all = append(all, string(text))
	}
	return all, nil
}

// inspect notes what a script uses, and finds the faults that would otherwise wait for the first document.
func (p *program) inspect(file *syntax.File) (bad *Error) {
	parameters := map[*resolve.Binding][]string{}
	for _, statement := range file.Stmts {
		if def, ok := statement.(*syntax.DefStmt); ok && len(def.Params) == 1 {
			if param, ok := def.Params[0].(*syntax.Ident); ok {
				parameters[param.Binding.(*resolve.Binding)] = attributesOfArgument[def.Name.Name]
			}
		}
	}
	syntax.Walk(file, func(n syntax.Node) bool {
		if bad != nil {
			return false
		}
		switch n := n.(type) {
		case *syntax.LoadStmt:
			bad = faultAt(n.Load, "a recipe cannot load other files")
		case *syntax.Ident:
			p.shape.Reflects = p.shape.Reflects || n.Name == "getattr"
		case *syntax.DotExpr:
			p.shape.Attributes[n.Name.Name] = true
			if owner, ok := n.X.(*syntax.Ident); ok {
				binding, _ := owner.Binding.(*resolve.Binding)
				if known := parameters[binding]; known != nil && !slices.Contains(known, n.Name.Name) {
					bad = faultAt(n.Name.NamePos, "%s has no .%s; it has %s", owner.Name, n.Name.Name, strings.Join(known, ", "))
				}
			}
		case *syntax.CallExpr:
			bad = checkConstantArgument(n)
		}
		return true
	})
	return bad
}

var attributesOfArgument = map[string][]string{"visit": linkAttributes, "filter": docAttributes, "batch": docAttributes, "route": docAttributes}

var queryForms = map[string]sparql.Form{"ask": sparql.Ask, "select": sparql.Select, "construct": sparql.Construct}

// checkConstantArgument checks a query or a regular expression that is spelled out in a call.
func checkConstantArgument(call *syntax.CallExpr) *Error {
	method, ok := call.Fn.(*syntax.DotExpr)
	if !ok || len(call.Args) == 0 {
		return nil
	}
	literal, ok := call.Args[0].(*syntax.Literal)
	if !ok || literal.Token != syntax.STRING {
		return nil
	}
	var err error
	if form, ok := queryForms[method.Name.Name]; ok {
		_, err = queryIn(starlark.String(literal.Value.(string)), form)
	} else if owner, ok := method.X.(*syntax.Ident); ok && owner.Name == "re" && owner.Binding.(*resolve.Binding).Scope == resolve.Predeclared {
		_, err = regexp.Compile(literal.Value.(string))
	}
	if err != nil {
		return faultAt(literal.TokenPos, "%v", err)
	}
	return nil
}
