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
	"github.com/lodestone/lodestone/rdf/jsonld/internal/tree"
)

const (
	// mostLoads is how many remote contexts one document may use.
	mostLoads = 32
	// mostBytes is the size of the largest remote context.
	mostBytes = 8 << 20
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
	if len(body) > mostBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d bytes", mostBytes)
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

// load returns a remote context, which it asks for once in each document.
func (p *Processor) load(url string) (*Document, error) {
	l, known := p.loaded[url]
	if !known {
		if len(p.loaded) >= mostLoads {
			return nil, fmt.Errorf("context overflow: the document uses more than %d remote contexts", mostLoads)
		}
		if l.document, l.err = p.fetch(url); l.err == nil && p.Used != nil {
			p.Used(url, l.document)
		}
		if p.loaded == nil {
			p.loaded = map[string]loaded{}
		}
		p.loaded[url] = l
	}
	if l.err == nil && !slices.Contains(p.trail, dependency{url, l.document}) {
		p.trail = append(p.trail, dependency{url, l.document})
	}
	return l.document, l.err
}

func (p *Processor) fetch(url string) (*Document, error) {
	switch {
	case isSchemaOrg(url):
		return schemaOrg()
	case !IsWebURL(url):
		return nil, errors.New("only http and https URLs are fetched")
	case p.Fetch == nil:
		return nil, errors.New("fetching remote contexts is turned off; --fetch-contexts turns it on")
	}
	source, body, err := p.Fetch(url)
	if err != nil {
		return nil, err
	}
	return shared.document(source, body)
}

// IsWebURL reports whether url is one that a loader may be asked for.
func IsWebURL(url string) bool {
	scheme, _, _ := strings.Cut(url, "://")
	return strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https")
}

// address resolves a reference to a remote context.
func (p *Processor) address(ref *tree.Value, h how) string {
	if h.url == "" {
		p.entered = ref.At
	}
	switch {
	case rdf.IsAbsolute(ref.Text):
		return ref.Text
	case !p.Strict && isSchemaOrg("https://"+strings.TrimPrefix(ref.Text, "//")):
		p.particular++
		p.Report(rdf.Problem{Position: p.entered, Repair: RepairContextURL, Reason: "the URL of the schema.org context has no scheme"})
		return "https://schema.org/"
	case h.url != "":
		return rdf.Resolve(h.url, ref.Text)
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
func (p *Processor) remote(active *Context, ref *tree.Value, h how) (*Context, error) {
	url := p.address(ref, h)
	if slices.Contains(h.remotes, url) {
		if h.checking {
			return active, nil
		}
		return nil, ref.Faultf("recursive context inclusion: %s names itself", url)
	}
	d, err := p.load(url)
	if err != nil {
		return nil, p.loadFault(ref, url, err)
	}
	key := processedKey{active, d, p.Strict, h.override}
	cacheable := active.shared && !h.checking && !h.transient
	if cacheable {
		if hit, ok := shared.processed(key); ok && p.current(hit.dependencies) {
			return hit.context, nil
		}
	}
	before, outer := p.particular, p.trail
	p.trail = nil
	result, err := p.process(active, d.context, how{
		url: d.Source, remotes: append(slices.Clip(h.remotes), url), override: h.override, checking: h.checking, depth: h.depth,
	})
	inner := p.trail
	for _, used := range inner {
		if !slices.Contains(outer, used) {
			outer = append(outer, used)
		}
	}
	p.trail = outer
	if fault := (*rdf.SyntaxError)(nil); errors.As(err, &fault) {
		return nil, ref.Faultf("%s (in the context %s, %s)", fault.Reason, url, fault.Position)
	}
	if err == nil && cacheable && p.particular == before {
		if !result.shared {
			result.shared = true
		}
		shared.keep(key, processed{result, inner})
	}
	return result, err
}

// current reports whether the loader still gives the contexts that a cached one was made from.
func (p *Processor) current(dependencies []dependency) bool {
	for _, used := range dependencies {
		if d, _ := p.load(used.url); d != used.document { // processing it again reports the failure
			return false
		}
	}
	return true
}

// imported returns the entries of the context that @import names.
func (p *Processor) imported(ref *tree.Value, h how) ([]tree.Value, error) {
	if ref.Kind != tree.String {
		return nil, ref.Faultf("invalid @import value: it must be a URL")
	}
	url := p.address(ref, h)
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
