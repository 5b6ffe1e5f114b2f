package contexts

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/internal/scan"
	"github.com/lodestone/lodestone/rdf/jsonld/internal/tree"
)

const (
	// maxLoads is how many remote contexts one document may use.
	maxLoads = 32
	// MaxBytes is the size of the largest remote context.
	MaxBytes = 8 << 20
)

// RepairContextURL names the repair of "@context": "schema.org".
const RepairContextURL = "context-url"

var errInvalid = errors.New("invalid remote context")

// A Document is a remote context, parsed. It never changes.
type Document struct {
	Source string // where it came from; "" if it is built in
	Digest string

	body    []byte
	context *tree.Value
}

type loaded struct {
	document *Document
	err      error
}

// A dependency is a remote context that a processed one was made from.
type dependency struct {
	url      string
	document *Document
}

func parseDocument(source string, body []byte) (*Document, error) {
	if len(body) > MaxBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d bytes", MaxBytes)
	}
	sum := sha256.Sum256(body)
	d := &Document{Source: source, Digest: "sha256:" + hex.EncodeToString(sum[:]), body: body}
	err := tree.NewParser(bytes.NewReader(body), rdf.ReadOptions{Strict: true}).Each(func(v *tree.Value, _ int, element bool) error {
		if !element {
			d.context = v.Get("@context")
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errInvalid, err)
	}
	if d.context == nil {
		return nil, fmt.Errorf("%w: it has no @context", errInvalid)
	}
	return d, nil
}

// Given applies a context that the user gave. It is processed as if the document held it, so it may set @base.
func (p *Processor) Given(body []byte) (*Context, error) {
	const name = "the given context"
	d, err := shared.document(name, body)
	if err != nil {
		return nil, &rdf.SyntaxError{Reason: name + ": " + err.Error()}
	}
	if p.Used != nil {
		p.Used("", d)
	}
	p.steps, p.dependencies = 0, p.dependencies[:0]
	return p.process(Initial, d.context, options{})
}

// load returns a remote context, which it asks for once in each document.
func (p *Processor) load(url string) (*Document, error) {
	l, known := p.loaded[url]
	if !known {
		if len(p.loaded) >= maxLoads {
			return nil, fmt.Errorf("context overflow: the document uses more than %d remote contexts", maxLoads)
		}
		l.document, l.err = p.fetch(url)
		if l.err == nil && p.Used != nil {
			p.Used(url, l.document)
		}
		if p.loaded == nil {
			p.loaded = map[string]loaded{}
		}
		p.loaded[url] = l
	}
	if l.err == nil && !slices.Contains(p.dependencies, dependency{url, l.document}) {
		p.dependencies = append(p.dependencies, dependency{url, l.document})
	}
	return l.document, l.err
}

func (p *Processor) fetch(url string) (*Document, error) {
	if p.Local != nil {
		if body, ok := p.Local(url); ok {
			return shared.document(url, body)
		}
	}
	switch {
	case isSchemaOrg(url):
		return schemaOrg()
	case dcatUSAddress.MatchString(url):
		p.UsesDCATUS = true
		return dcatUS()
	case !IsWebURL(url):
		return nil, errors.New("only http and https URLs are fetched; --context-for gives a file for any other")
	case p.Fetch == nil:
		return nil, errors.New("fetching remote contexts is turned off; --fetch-contexts turns it on")
	}
	source, body, err := p.Fetch(url)
	if err != nil {
		return nil, err
	}
	return shared.document(source, body)
}

func (p *Processor) isLocal(url string) (found bool) {
	if p.Local != nil {
		_, found = p.Local(url)
	}
	return found
}

// IsWebURL reports whether url is one that a loader may be asked for.
func IsWebURL(url string) bool {
	scheme, _, _ := strings.Cut(url, "://")
	return strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https")
}

// address resolves a reference to a remote context.
func (p *Processor) address(ref *tree.Value, opts options) string {
	if opts.url == "" {
		p.referencedAt = ref.At
	}
	switch {
	case !p.Strict && !isSchemaOrg(ref.Text) && schemaOrgAlias.MatchString(ref.Text) && !p.isLocal(ref.Text):
		p.documentSpecific++
		p.Report(rdf.Problem{Position: p.referencedAt, Repair: RepairContextURL, Reason: scan.Quote(ref.Text) + " is not the URL of the schema.org context"})
		return SchemaOrgURL
	case rdf.IsAbsolute(ref.Text):
		return ref.Text
	case opts.url != "":
		return rdf.Resolve(opts.url, ref.Text)
	default:
		return rdf.Resolve(p.Base, ref.Text)
	}
}

func (p *Processor) loadFault(ref *tree.Value, url string, err error) error {
	if stopped := p.Stopped(); stopped != nil {
		return stopped
	}
	if errors.Is(err, errInvalid) {
		return ref.Faultf("%v (%s)", err, url)
	}
	return ref.Faultf("loading remote context failed: %s: %v", url, err)
}

// remote applies a context that is a URL.
func (p *Processor) remote(active *Context, ref *tree.Value, opts options) (*Context, error) {
	url := p.address(ref, opts)
	if slices.Contains(opts.remotes, url) {
		if opts.checking {
			return active, nil
		}
		return nil, ref.Faultf("recursive context inclusion: %s names itself", url)
	}
	d, err := p.load(url)
	if err != nil {
		return nil, p.loadFault(ref, url, err)
	}
	key := processedKey{active, d, p.Strict, opts.override}
	cacheable := active.shared && !opts.checking && !opts.transient
	if cacheable {
		if hit, ok := shared.processed(key); ok && p.unchanged(hit.dependencies) {
			return hit.context, nil
		}
	}
	before, outer := p.documentSpecific, p.dependencies
	p.dependencies = nil
	result, err := p.process(active, d.context, options{
		url: d.Source, remotes: append(slices.Clip(opts.remotes), url), override: opts.override, checking: opts.checking, depth: opts.depth,
	})
	inner := p.dependencies
	for _, used := range inner {
		if !slices.Contains(outer, used) {
			outer = append(outer, used)
		}
	}
	p.dependencies = outer
	if fault, ok := errors.AsType[*rdf.SyntaxError](err); ok {
		return nil, ref.Faultf("%s (in the context %s, %s)", fault.Reason, url, fault.Position)
	}
	if err == nil && cacheable && p.documentSpecific == before {
		if !result.shared { // other goroutines may be reading one that is
			result.shared = true
		}
		shared.store(key, processed{result, inner})
	}
	return result, err
}

// unchanged reports whether the loader still gives the contexts that a cached one was made from.
func (p *Processor) unchanged(dependencies []dependency) bool {
	for _, used := range dependencies {
		if d, _ := p.load(used.url); d != used.document { // processing it again reports the failure
			return false
		}
	}
	return true
}

// imported returns the entries of the context that @import names.
func (p *Processor) imported(ref *tree.Value, opts options) ([]tree.Value, error) {
	if ref.Kind != tree.String {
		return nil, ref.Faultf("invalid @import value: it must be a URL")
	}
	url := p.address(ref, opts)
	d, err := p.load(url)
	switch {
	case err != nil:
		return nil, p.loadFault(ref, url, err)
	case d.context.Kind != tree.Object:
		return nil, ref.Faultf("invalid remote context: %s must hold one context to be imported", url)
	case d.context.Get("@import") != nil:
		return nil, ref.Faultf("invalid context entry: %s is imported, and has an @import itself", url)
	default:
		return d.context.Items, nil
	}
}
