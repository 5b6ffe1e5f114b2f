package contexts

import (
	"errors"
	"slices"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/lenient"
	"github.com/lodestone/lodestone/rdf/internal/scan"
	"github.com/lodestone/lodestone/rdf/jsonld/internal/tree"
)

const (
	// maxSteps bounds the contexts and terms that one @context can bring in.
	maxSteps = 1 << 20
	// bytesPerStep makes long IRIs count too, since a prefix can be repeated in every term.
	bytesPerStep = 128
	// maxCachedScopes is how many processed scoped contexts a document caches.
	maxCachedScopes = 1024
)

// A Processor processes the contexts of one document.
type Processor struct {
	rdf.ReadOptions // with its Report and its Limits set
	// Fetch gets a remote context. It is nil when offline.
	Fetch func(url string) (source string, body []byte, err error)
	// Local, if set, gives the contexts that are at hand. They come before built-in and fetched ones.
	Local func(url string) ([]byte, bool)
	// UsesDCATUS is set once the document has named the built-in context of data.json.
	UsesDCATUS bool
	// Stopped returns an error once the caller has given up.
	Stopped func() error
	// Used is called once for each remote context.
	Used func(url string, d *Document)

	loaded map[string]loaded
	scoped map[scopedKey]*Context
	steps  int
	// referencedAt is where the document last named a remote context.
	referencedAt rdf.Position
	// dependencies lists the remote contexts that the present @context has used.
	dependencies []dependency
	// documentSpecific counts the steps whose result depends on this document, through its base
	// IRI or a reported problem. A remote context that raised it is not cached.
	documentSpecific int
}

// options holds the optional arguments of the algorithm.
type options struct {
	url       string   // of the remote context that is being read; "" in the document
	remotes   []string // the remote contexts that led here
	override  bool     // protected terms may be redefined
	transient bool     // the result does not propagate
	checking  bool     // a scoped context is only being checked
	depth     int
}

// Embedded applies the value of a @context member.
func (p *Processor) Embedded(active *Context, local *tree.Value) (*Context, error) {
	p.steps, p.dependencies = 0, p.dependencies[:0]
	if !p.Strict {
		p.respellSchema(local)
	}
	return p.process(active, local, options{})
}

// respellSchema mends schema.org's namespace where a document's own context gives it as @vocab or a prefix.
func (p *Processor) respellSchema(local *tree.Value) {
	for _, context := range local.List() {
		for i := range context.Items {
			m := &context.Items[i]
			if right, misspelt := lenient.RespellSchema(m.Text); misspelt && (m.Key == "@vocab" || !isReserved(m.Key)) {
				p.Report(rdf.Problem{Position: m.At, Repair: lenient.RepairSchema, Reason: scan.Quote(m.Text) + " is read as " + right})
				m.Text = right
			}
		}
	}
}

type scopedKey struct {
	active *Context
	term   *Term
	scope  Scope
}

// A Scope says why a term's own context applies.
type Scope uint8

// The scopes.
const (
	PropertyScope Scope = iota
	TypeScope
	TypeMapScope
)

// Scoped applies a term's own context, if it has one.
func (p *Processor) Scoped(active *Context, term *Term, scope Scope) (*Context, error) {
	if term == nil || term.Scoped == nil {
		return active, nil
	}
	key := scopedKey{active, term, scope}
	if result, ok := p.scoped[key]; ok {
		return result, nil
	}
	p.steps, p.dependencies = 0, p.dependencies[:0]
	result, err := p.process(active, term.Scoped, options{url: term.scopedURL, override: scope == PropertyScope, transient: scope == TypeScope})
	if err != nil {
		return nil, err
	}
	if p.scoped == nil || len(p.scoped) >= maxCachedScopes {
		p.scoped = map[scopedKey]*Context{}
	}
	p.scoped[key] = result
	return result, nil
}

func (p *Processor) step(at *tree.Value, depth int) error {
	p.steps++
	if p.steps > maxSteps || depth > p.Limits.Nesting {
		return at.Faultf("context overflow: the context is too large or too deeply nested")
	}
	return nil
}

func (p *Processor) process(active *Context, local *tree.Value, opts options) (*Context, error) {
	if propagate := local.Get("@propagate"); propagate != nil && propagate.Kind == tree.Bool {
		opts.transient = propagate.Text == "false"
	}
	if err := p.Stopped(); err != nil {
		return nil, err
	}
	result := active
	if opts.transient && active.Previous == nil {
		result = active.extend(0)
		result.Previous = active
	}
	opts.depth++
	for _, context := range local.List() {
		err := p.step(&context, opts.depth)
		switch {
		case err != nil:
		case context.Kind == tree.Null && !opts.override && result.protected > 0:
			err = context.Faultf("invalid context nullification: the context has protected terms")
		case context.Kind == tree.Null && opts.transient:
			result = &Context{Previous: result.Previous}
		case context.Kind == tree.Null:
			result = Initial
		case context.Kind == tree.String:
			result, err = p.remote(result, &context, opts)
		case context.Kind == tree.Object:
			result, err = p.definition(result, &context, opts)
		default:
			err = context.Faultf("invalid local context: a context is an object, a URL or null")
		}
		if err != nil {
			return nil, err
		}
	}
	return result, nil
}

// definition applies a context that is an object.
func (p *Processor) definition(active *Context, local *tree.Value, opts options) (*Context, error) {
	members := local.Items
	if source := local.Get("@import"); source != nil {
		imported, err := p.imported(source, opts)
		if err != nil {
			return nil, err
		}
		members = slices.Concat(imported, members)
	}
	d := definer{p: p, options: opts, result: active.extend(len(members)), entries: make(map[string]*entry, len(members))}
	entries := make([]entry, len(members))
	for i := range members {
		entries[i].value = &members[i]
		d.entries[members[i].Key] = &entries[i]
	}
	for _, key := range settings {
		if e := d.entries[key]; e != nil {
			e.state = defined
			if err := p.rejectIfLenient(d.setting(e.value), opts); err != nil {
				return nil, err
			}
		}
	}
	for i := range members {
		if err := d.define(members[i].Key); err != nil {
			return nil, err
		}
	}
	return d.result, nil
}

// rejectIfLenient reports a fault in one entry of a context as a rejection, if lenient.
func (p *Processor) rejectIfLenient(err error, opts options) error {
	fault, isFault := errors.AsType[*rdf.SyntaxError](err)
	if !isFault || p.Strict || p.steps > maxSteps {
		return err
	}
	p.documentSpecific++
	if opts.url != "" {
		fault = &rdf.SyntaxError{Position: p.referencedAt, Reason: "in the context " + opts.url + ", " + fault.Error()}
	}
	p.Report(rdf.Problem{Position: fault.Position, Reason: fault.Reason})
	return nil
}

// settings are the entries of a context that are not terms, in the order in which they apply.
var settings = [...]string{"@version", "@import", "@base", "@vocab", "@language", "@direction", "@propagate", "@protected"}

func (d *definer) setting(v *tree.Value) error {
	c := d.result
	nullOrString := v.Kind == tree.Null || v.Kind == tree.String
	switch v.Key {
	case "@version":
		if v.Text != "1.1" || v.Kind != tree.Number && d.p.Strict {
			return v.Faultf("invalid @version value: it must be the number 1.1")
		}
	case "@base":
		if len(d.remotes) > 0 {
			return nil
		}
		base := v.Text
		if v.Kind == tree.String && !rdf.IsAbsolute(base) {
			d.p.documentSpecific++
			base, _ = (&Context{base: c.base, ownBase: c.ownBase}).Resolve(base, false, d.p.Base)
		}
		if !nullOrString || v.Kind == tree.String && !rdf.IsAbsolute(base) {
			return v.Faultf("invalid base IRI: %s", scan.Quote(v.Text))
		}
		c.base, c.ownBase = base, true
	case "@vocab":
		if !nullOrString {
			return v.Faultf("invalid vocab mapping: @vocab must be a string or null")
		}
		if !rdf.IsAbsolute(v.Text) {
			d.p.documentSpecific++
		}
		c.vocab, _ = c.Resolve(v.Text, true, d.p.Base)
		c.hasVocab = v.Kind == tree.String
	case "@language":
		if !nullOrString {
			return v.Faultf("invalid default language: @language must be a string or null")
		}
		c.Language = v.Text
	case "@direction":
		var err error
		c.Direction, err = ParseDirection(v)
		return err
	case "@propagate", "@protected":
		if v.Kind != tree.Bool {
			return v.Faultf("invalid %s value: it must be true or false", v.Key)
		}
		d.protect = d.protect || v.Key == "@protected" && v.Text == "true"
	}
	return nil
}

// ParseDirection reads the value of @direction.
func ParseDirection(v *tree.Value) (rdf.Direction, error) {
	dir := scan.ParseDirection([]byte(v.Text))
	if dir == rdf.NoDirection && v.Kind != tree.Null {
		return dir, v.Faultf(`invalid base direction: @direction must be "ltr" or "rtl"`)
	}
	return dir, nil
}
