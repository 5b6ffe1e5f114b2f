package filters

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/filters/internal/peek"
	"github.com/lodestone/lodestone/internal/base/rdfio"
	"github.com/lodestone/lodestone/internal/base/spool"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/jsonld"
)

const (
	// maxHeldBytes is the size of the largest first member that waits to learn whether it is the only one.
	maxHeldBytes = 16 << 20
	// maxContextMemory bounds the members that are remembered as contexts.
	maxContextMemory = 32 << 20
)

// members is what must be known across the members of an archive, which come one by one.
type members struct {
	count    int  // of those that are in a syntax that is read
	ownBases bool // there are several
	// first waits for a second, since its base depends on whether one comes.
	first *heldMember
	// waiting are those that name a context which may come later in the archive.
	waiting      []*heldMember
	held         *spool.Buffer
	contexts     map[string][]byte // by URL
	contextBytes int
}

// A heldMember is a member whose text has been put aside.
type heldMember struct {
	sniffed
	name string
	body io.Reader
}

// memberBase returns the base IRI of a member: the archive's, with the member's path below it.
func memberBase(base, member string) string {
	if base == "" {
		return ""
	}
	base, _, _ = strings.Cut(base, "#")
	path := url.URL{Path: "/" + strings.TrimLeft(member, "/")}
	return strings.TrimSuffix(strings.ReplaceAll(base, "?", "%3F"), "/") + path.EscapedPath()
}

// base returns the base IRI of the file that is being read.
func (r *readState) base() string {
	if r.members.ownBases {
		return memberBase(r.opts.Base, r.member)
	}
	return r.opts.Base
}

// offer reads a member now, or puts it aside.
func (r *readState) offer(name string, s sniffed) error {
	m := &r.members
	m.count++
	if m.count == 1 {
		start, err := io.ReadAll(io.LimitReader(s.text, maxHeldBytes))
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if len(start) < maxHeldBytes {
			m.first = &heldMember{s, name, bytes.NewReader(start)}
			return nil
		}
		return r.resume(&heldMember{s, name, io.MultiReader(bytes.NewReader(start), s.text)}, r.readMember)
	}
	m.ownBases = true
	if first := m.first; first != nil {
		m.first = nil
		if err := r.resume(first, r.readOrPostpone); err != nil {
			return err
		}
	}
	return r.readOrPostpone(name, s)
}

func (r *readState) readOrPostpone(name string, s sniffed) error {
	isMissing := func(reference string) bool {
		_, known := r.localContext(rdf.Resolve(memberBase(r.opts.Base, name), reference))
		return !known
	}
	if s.found.Syntax != rdf.JSONLD || !slices.ContainsFunc(rdfio.RelativeContexts(s.text.Head()), isMissing) {
		return r.readMember(name, s)
	}
	m := &r.members
	if m.held == nil {
		m.held = spool.New(r.opts.TempDir)
	}
	r.rememberContext(name, s.text)
	offset := m.held.Size()
	size, err := io.Copy(m.held, s.text)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	m.waiting = append(m.waiting, &heldMember{s, name, io.NewSectionReader(m.held.ReaderAt(), offset, size)})
	return nil
}

// finishMembers reads what was put aside.
func (r *readState) finishMembers() error {
	m := &r.members
	if m.first != nil {
		return r.resume(m.first, r.readMember)
	}
	for _, held := range m.waiting {
		if err := r.resume(held, r.readMember); err != nil {
			return err
		}
	}
	return nil
}

func (r *readState) resume(held *heldMember, read func(string, sniffed) error) error {
	s := held.sniffed
	s.text = peek.New(held.body)
	defer s.text.Release()
	return read(held.name, s)
}

// readMember reads a member that is in a known syntax.
func (r *readState) readMember(name string, s sniffed) error {
	r.enter(name)
	r.rewriter.enter(name)
	if r.sink.Member != nil {
		r.sink.Member(name)
	}
	if s.found.Syntax == rdf.JSONLD && r.members.ownBases {
		r.rememberContext(name, s.text)
	}
	before := r.sum.Quads
	v, err := r.readText(s)
	if fault, ok := errors.AsType[*rdf.SyntaxError](err); ok && !r.opts.Strict && s.text.Err() == nil {
		// The archive is whole, so one broken file does not cost the others.
		r.brokenMember = fmt.Errorf("%s: %w", name, err)
		r.problem(rdf.Problem{Position: fault.Position, Reason: fault.Reason + "; the rest of this member was not read"})
		v, err = r.classify(v.syntax, r.sum.Quads-before), nil
	}
	return r.endMember(v, err)
}

func (r *readState) endMember(v fileResult, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", r.member, err)
	}
	if v.outcome == NotRDF {
		r.sum.Skipped++
		r.recordDecision("skip", "", string(NotRDF), v.reason)
	}
	r.recordResult(v)
	return nil
}

// rememberContext keeps a copy of a member that is a context, for the others to name.
func (r *readState) rememberContext(member string, text *peek.Reader) {
	if !rdfio.IsContextDocument(text.Head()) {
		return
	}
	for !text.Whole() && text.Size() <= jsonld.MaxContextBytes {
		text.Grow()
	}
	m := &r.members
	if !text.Whole() || m.contextBytes+len(text.Head()) > maxContextMemory {
		return
	}
	if m.contexts == nil {
		m.contexts = map[string][]byte{}
	}
	m.contexts[memberBase(r.opts.Base, member)] = bytes.Clone(text.Head())
	m.contextBytes += len(text.Head())
}

// localContext returns a context that the user pinned, or that the archive holds.
func (r *readState) localContext(url string) ([]byte, bool) {
	if text, ok := r.opts.ContextFor[url]; ok {
		return text, true
	}
	text, ok := r.members.contexts[url]
	return text, ok
}
