package discover

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/crawler/listing/endpoint"
	"github.com/lodestone/lodestone/rdf"
)

// A meaning is what a predicate says about its object, as a link.
type meaning int

const (
	plain meaning = iota
	class
	seeAlso
	dump
	next
	member
	download
	format
	sparqlEndpoint
)

const (
	hydra    = "http://www.w3.org/ns/hydra/core#"
	dcat     = "http://www.w3.org/ns/dcat#"
	void     = "http://rdfs.org/ns/void#"
	rdfs     = "http://www.w3.org/2000/01/rdf-schema#"
	owl      = "http://www.w3.org/2002/07/owl#"
	ldp      = "http://www.w3.org/ns/ldp#"
	tree     = "https://w3id.org/tree#"
	xhv      = "http://www.w3.org/1999/xhtml/vocab#"
	iana     = "http://www.iana.org/assignments/relation/"
	activity = "www.w3.org/ns/activitystreams#" // it is found under both schemes
)

var meanings = map[string]meaning{
	rdf.NS + "type": class,

	rdfs + "seeAlso": seeAlso, rdfs + "isDefinedBy": seeAlso, owl + "imports": seeAlso, owl + "sameAs": seeAlso,
	"http://www.w3.org/2007/05/powder-s#describedby": seeAlso,

	void + "dataDump": dump, void + "sparqlEndpoint": sparqlEndpoint,

	hydra + "next": next, hydra + "nextPage": next, hydra + "first": next, hydra + "firstPage": next,
	ldp + "nextPage": next, ldp + "firstPage": next, tree + "node": next, tree + "view": next,
	"https://" + activity + "next": next, "https://" + activity + "first": next, "http://" + activity + "next": next, "http://" + activity + "first": next,
	xhv + "next": next, xhv + "first": next, iana + "next": next, iana + "first": next,
	"http://open-services.net/ns/core#nextPage": next,

	dcat + "dataset": member, dcat + "record": member, hydra + "member": member, ldp + "contains": member,
	"http://schema.org/dataset": member, "https://schema.org/dataset": member,

	dcat + "downloadURL": download, dcat + "accessURL": download,
	"http://schema.org/contentUrl": download, "https://schema.org/contentUrl": download,

	dcat + "mediaType": format, "http://purl.org/dc/terms/format": format,
	"http://schema.org/encodingFormat": format, "https://schema.org/encodingFormat": format,
}

// statements is what a Finder keeps from one statement to the next.
type statements struct {
	subject    []byte
	predicates map[string]string // those seen, so that each is a link once and a string once
	// distributions are by subject. Their formats may come before or after their URLs.
	distributions map[string]*distribution
	count         int
	sum           uint64
}

type distribution struct {
	links        []frontierdb.Link
	isRDF, other bool
}

// maxDistributions is how many wait for their format at a time.
const maxDistributions = 50_000

// Quad takes a statement.
func (f *Finder) Quad(q rdf.Quad) error {
	f.count++
	if f.from.Flags&frontierdb.IsListing != 0 {
		f.addToFingerprint(q)
	}
	m := meanings[string(q.Predicate.Value())]
	if p := q.Predicate.Value(); bytes.HasPrefix(p, []byte(tree)) {
		f.IsTree = true
	} else if string(p) == "https://w3id.org/ldes#immutable" && q.Subject.Is(f.from.URL) {
		f.Immutable = string(q.Object.Value()) == "true" || string(q.Object.Value()) == "1"
	}
	if m == member {
		f.Lists = true
	}
	if m != next && !f.CanGoDeeper() {
		return nil
	}
	predicate, first := f.intern(q.Predicate.Value())
	chosen := len(f.scout.Follow) > 0
	if m == format {
		f.noteFormat(q)
	}
	if f.scout.NoFollow[predicate] || chosen && !f.scout.Follow[predicate] && m != next {
		return nil
	}
	if !chosen && f.CanGoDeeper() {
		if first {
			f.add(f.deeper(frontierdb.ByVocabulary), predicate, "")
		}
		if q.Subject.Kind() == rdf.KindIRI && !bytes.Equal(q.Subject, f.subject) {
			f.subject = append(f.subject[:0], q.Subject...)
			f.add(f.deeper(frontierdb.ByTerm), string(q.Subject.Value()), "")
		}
	}
	f.object(q, predicate, m)
	return f.err
}

func (f *Finder) intern(iri []byte) (predicate string, first bool) {
	if predicate, ok := f.predicates[string(iri)]; ok {
		return predicate, false
	}
	if f.predicates == nil || len(f.predicates) >= linksInMemory {
		f.predicates = map[string]string{}
	}
	predicate = string(iri)
	f.predicates[predicate] = predicate
	return predicate, true
}

func (f *Finder) object(q rdf.Quad, predicate string, m meaning) {
	// Catalogues often give these as strings.
	mayBeText := m == next || m == dump || m == download || m == sparqlEndpoint || f.scout.Follow[predicate]
	if kind := q.Object.Kind(); kind != rdf.KindIRI && (kind != rdf.KindLiteral || !mayBeText) {
		return
	}
	iri := string(q.Object.Value())
	l := f.deeper(frontierdb.ByTerm)
	l.Predicate = predicate
	switch m {
	case next:
		f.nextPage(rdf.Resolve(f.from.URL, strings.TrimSpace(iri)), predicate)
		return
	case download:
		l.URL = iri
		d := f.distribution(q.Subject)
		d.links = append(d.links, l)
		return
	case format:
		return
	case sparqlEndpoint:
		if url, err := weburl.Normalize(iri); err == nil && f.scout.FollowEndpoints {
			iri = endpoint.New(url, "", f.scout.PageSize).First()
			l.Relation, l.Flags, l.Hint = frontierdb.ByEndpoint, frontierdb.IsEndpoint|serviceFlags, rowid.Hash(iri)
		}
	case member:
		l.Listed = f.scout.Round
	case class:
		l.Relation = frontierdb.ByVocabulary
	case seeAlso:
		l.Relation = frontierdb.BySeeAlso
	case dump:
		l.Relation = frontierdb.ByDump
	}
	f.add(l, iri, "")
}

func (f *Finder) distribution(subject rdf.Term) *distribution {
	d := f.distributions[string(subject)]
	if d == nil {
		if f.distributions == nil || len(f.distributions) >= maxDistributions {
			f.finishDistributions()
			f.distributions = map[string]*distribution{}
		}
		d = &distribution{}
		f.distributions[string(subject)] = d
	}
	return d
}

func (f *Finder) noteFormat(q rdf.Quad) {
	if q.Object.Kind() == rdf.KindBlank {
		return
	}
	d, name := f.distribution(q.Subject), q.Object.Value()
	if q.Object.Kind() == rdf.KindIRI {
		name = name[bytes.LastIndexAny(name, "/#")+1:]
	}
	d.isRDF = d.isRDF || rdfFormat.Match(name)
	d.other = d.other || len(name) > 0 && !vagueFormat.Match(name)
}

func (f *Finder) finishDistributions() {
	for _, subject := range slices.Sorted(maps.Keys(f.distributions)) {
		d := f.distributions[subject]
		for _, l := range d.links {
			if d.isRDF || HasRDFExtension(l.URL) {
				l.Relation = frontierdb.ByDump
			} else if d.other && !f.scout.Follow[l.Predicate] {
				l.Refusal = "not downloaded: a distribution in a format that is not RDF"
			}
			f.add(l, l.URL, "")
		}
	}
	f.distributions = nil
}

// addToFingerprint counts a statement that is not about the paging itself.
func (f *Finder) addToFingerprint(q rdf.Quad) {
	if bytes.HasPrefix(q.Object.Value(), []byte(hydra)) ||
		bytes.HasPrefix(q.Predicate.Value(), []byte(hydra)) && !q.Predicate.Is(hydra+"member") {
		return
	}
	f.sum += xxh3.HashSeed(q.Subject, xxh3.HashSeed(q.Predicate, xxh3.Hash(q.Object)))
}

// fingerprint is equal for pages that say the same. It is 0 for a first page, and only for that.
func (f *Finder) fingerprint() int64 {
	if f.from.Flags&frontierdb.IsListing == 0 {
		return 0
	}
	return int64(f.sum | 1)
}
