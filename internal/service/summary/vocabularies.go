package summary

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
)

// A Vocabulary is a document that declares an ontology, or several classes, properties or concepts of a scheme.
type Vocabulary struct {
	Document string
	// IRI is that of the ontology or scheme, if it names one.
	IRI string
	// Terms counts the classes, properties and concepts that it declares.
	Terms int64

	isOntology bool
	changed    time.Time // when it last gained one of those declarations
}

const (
	owl  = "http://www.w3.org/2002/07/owl#"
	skos = "http://www.w3.org/2004/02/skos/core#"
	// fewestTerms is how many terms make a vocabulary of a document that does not say that it is one.
	fewestTerms = 3
)

var (
	vocabularyClasses = []string{owl + "Ontology", skos + "ConceptScheme"}
	termClasses       = []string{
		owl + "Class", owl + "ObjectProperty", owl + "DatatypeProperty", owl + "AnnotationProperty",
		"http://www.w3.org/2000/01/rdf-schema#Class", rdf.NS + "Property", skos + "Concept",
	}
)

// findVocabularies lists a snapshot's vocabularies, those with the newest terms first.
func findVocabularies(ctx context.Context, snapshot *rdfstore.Snapshot) (*[]Vocabulary, error) {
	found := make(map[string]*Vocabulary)
	type definition struct {
		document *Vocabulary
		term     uint64
	}
	defined := make(map[definition]bool)
	for _, class := range slices.Concat(vocabularyClasses, termClasses) {
		isHeader := slices.Contains(vocabularyClasses, class)
		err := snapshot.Facts(ctx, rdf.Quad{Predicate: rdf.IRI(rdf.NS + "type"), Object: rdf.IRI(class)}, func(f rdfstore.Fact) error {
			if !f.Holds() || f.Quad.Subject.Kind() != rdf.KindIRI {
				return nil
			}
			v := found[f.Document]
			if v == nil && class == skos+"Concept" { // data often gives the class of the concepts that it uses
				return nil
			} else if v == nil {
				v = &Vocabulary{Document: f.Document}
				found[f.Document] = v
			}
			if since := f.Intervals[len(f.Intervals)-1].From; since.After(v.changed) {
				v.changed = since
			}
			if isHeader {
				v.isOntology = v.isOntology || class == owl+"Ontology"
				v.chooseIRI(string(f.Quad.Subject.Value()))
			} else if d := (definition{v, xxh3.Hash(f.Quad.Subject)}); !defined[d] {
				defined[d] = true
				v.Terms++
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	var all []Vocabulary
	for _, v := range found {
		if v.isOntology || v.Terms >= fewestTerms {
			all = append(all, *v)
		}
	}
	slices.SortFunc(all, func(a, b Vocabulary) int {
		return cmp.Or(b.changed.Compare(a.changed), cmp.Compare(a.Document, b.Document))
	})
	return &all, nil
}

// chooseIRI keeps, of the ontologies that a document mentions, the one whose IRI is most like the document's own.
func (v *Vocabulary) chooseIRI(iri string) {
	if v.IRI == "" || cmp.Or(sharedStart(iri, v.Document)-sharedStart(v.IRI, v.Document), cmp.Compare(v.IRI, iri)) > 0 {
		v.IRI = iri
	}
}

func sharedStart(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
