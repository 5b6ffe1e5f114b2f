package jsonld

import (
	"errors"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdf/jsonld/internal/contexts"
	"github.com/lodestone/lodestone/rdf/jsonld/internal/tree"
)

// repairMissingContext names the repair of a script that is schema.org's, and does not say so.
const repairMissingContext = "context-missing"

// lacksContext reports whether v is an object whose @context is absent, or the empty string.
func lacksContext(v *tree.Value) bool {
	local := v.Get("@context")
	return v.Kind == tree.Object && (local == nil || local.Kind == tree.String && local.Text == "")
}

// supplyContext returns the context for a top-level object that has none, or nil if
// the object means nothing without one.
func (d *document) supplyContext(v *tree.Value) (*contexts.Context, error) {
	var url string
	switch {
	case len(d.Default) > 0 && !d.InPage:
	case d.processor.Strict:
		return contexts.Initial, nil
	case d.InPage && hasSchemaOrgType(v):
		d.processor.Report(rdf.Problem{Position: v.At, Repair: repairMissingContext, Reason: "the script has no @context, and a type of schema.org"})
		url = contexts.SchemaOrgURL
	case isDCATUS(v):
		url = contexts.DCATUSURL
	case isPlainJSON(v):
		return nil, nil
	default:
		return contexts.Initial, nil
	}
	v.Items = slices.DeleteFunc(v.Items, func(m tree.Value) bool { return m.Key == "@context" })
	if url == "" {
		return d.defaultContext()
	}
	return d.processor.Embedded(contexts.Initial, &tree.Value{Kind: tree.String, Text: url, At: v.At})
}

// hasSchemaOrgType looks at an object's types, and those of the nodes in its @graph.
func hasSchemaOrgType(v *tree.Value) bool {
	for i := range v.Items {
		m := &v.Items[i]
		if m.Key != "@type" && m.Key != "@graph" {
			continue
		}
		for _, item := range m.List() {
			_, name, qualified := strings.Cut(item.Text, "schema.org/")
			if !qualified {
				name = item.Text
			}
			if m.Key == "@type" && contexts.IsSchemaOrgClass(name) || m.Key == "@graph" && hasSchemaOrgType(&item) {
				return true
			}
		}
	}
	return false
}

// isDCATUS recognises the catalogue of a data.json, and a dataset of one, which version 1.0 lists bare.
func isDCATUS(v *tree.Value) bool {
	isDataset := func(v *tree.Value) bool { return v.Get("accessLevel") != nil && v.Get("identifier") != nil }
	datasets, schema := v.Get("dataset"), v.Get("conformsTo")
	if datasets == nil {
		return isDataset(v)
	}
	return schema != nil && (strings.Contains(schema.Text, "project-open-data") || strings.Contains(schema.Text, "dcat-us/v1")) || anyItem(datasets, isDataset)
}

// isPlainJSON reports whether an object has keys that only a context could give a meaning, and none that has one.
func isPlainJSON(v *tree.Value) bool {
	hasPlainKey := false
	var isMeaningful func(*tree.Value) bool
	isMeaningful = func(m *tree.Value) bool {
		isIRI := func(name tree.Value) bool {
			return strings.Contains(name.Text, "://") || strings.HasPrefix(name.Text, "urn:")
		}
		switch {
		case m.Key == "@context" || strings.Contains(m.Key, ":") || m.Key == "@type" && slices.ContainsFunc(m.List(), isIRI):
			return true
		case m.Key != "" && m.Key[0] != '@':
			hasPlainKey = true
			return false // nothing below it is read
		default:
			return anyItem(m, isMeaningful)
		}
	}
	return !anyItem(v, isMeaningful) && hasPlainKey
}

var errFound = errors.New("found")

// anyItem reports whether a member or an element passes a test. An array that cannot be read back
// from disk does, so that expansion meets the same error and reports it.
func anyItem(v *tree.Value, test func(*tree.Value) bool) bool {
	if v.OnDisk() {
		return v.Stream(func(item *tree.Value) error {
			if test(item) {
				return errFound
			}
			return nil
		}) != nil
	}
	for i := range v.Items {
		if test(&v.Items[i]) {
			return true
		}
	}
	return false
}
