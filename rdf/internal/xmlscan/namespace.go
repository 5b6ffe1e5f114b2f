package xmlscan

import (
	"bytes"
	"slices"

	"github.com/lodestone/lodestone/rdf/internal/scan"
)

// The namespaces that XML reserves.
const (
	XMLNamespace   = "http://www.w3.org/XML/1998/namespace"
	XMLNSNamespace = "http://www.w3.org/2000/xmlns/"
)

const (
	// entryOverhead is about what an entry costs in a table of names.
	entryOverhead = 64
	// keptPrefixes is how many prefixes stay in the table when out of scope, so
	// that declaring one on every element, as DBpedia does, allocates nothing.
	keptPrefixes = 1024
	// fewAttributes is how many are quicker to compare in pairs than by hashing.
	fewAttributes = 16
)

type namespaces struct {
	bindings map[string]*binding
	shadowed []savedBinding
}

// A binding is the namespace that a prefix stands for; it is empty if there is none.
type binding struct {
	prefix string
	space  []byte
}

// A savedBinding is what a binding held before an open element changed it.
type savedBinding struct {
	binding *binding
	space   []byte
	added   bool
}

func (n *namespaces) bind(prefix, space []byte) {
	b, known := n.bindings[string(prefix)]
	if !known {
		b = &binding{prefix: string(prefix)}
		n.bindings[b.prefix] = b
	}
	n.shadowed, b.space = append(n.shadowed, savedBinding{b, b.space, !known}), space
}

func (n *namespaces) unbind(height int) {
	for _, s := range slices.Backward(n.shadowed[height:]) {
		s.binding.space = s.space
		if s.added && len(n.bindings) > keptPrefixes {
			delete(n.bindings, s.binding.prefix)
		}
	}
	n.shadowed = n.shadowed[:height]
}

// bindAndResolve takes the declarations out of Attrs, and gives each name its namespace.
func (t *Tokenizer) bindAndResolve() {
	declares := false
	for i := range t.Attrs {
		a := &t.Attrs[i]
		var prefix []byte
		if string(a.Prefix) == "xmlns" {
			prefix = a.Local
		} else if string(a.Qualified) != "xmlns" {
			continue
		}
		if string(prefix) == "xmlns" || string(a.Value) == XMLNSNamespace || (string(prefix) == "xml") != (string(a.Value) == XMLNamespace) ||
			len(a.Prefix) > 0 && (!scan.StartsName(prefix) || len(a.Value) == 0 && !t.xml11) {
			t.repair(a.at, scan.Quote(a.Qualified)+" may not be declared as "+scan.Quote(a.Value))
		}
		if string(prefix) != "xml" {
			t.bind(prefix, t.pushName(a.Value))
		}
		a.Space, declares = xmlnsNamespace, true
	}
	t.resolve(&t.Name)
	for i := range t.Attrs {
		if a := &t.Attrs[i]; len(a.Prefix) > 0 && a.Space == nil {
			t.resolve(&a.Name)
		}
	}
	if len(t.Attrs) > 1 {
		t.checkRepeats()
	}
	if declares {
		t.Attrs = slices.DeleteFunc(t.Attrs, func(a Attr) bool { return string(a.Space) == XMLNSNamespace })
	}
}

var xmlnsNamespace = []byte(XMLNSNamespace)

func (t *Tokenizer) resolve(name *Name) {
	if b := t.bindings[string(name.Prefix)]; b != nil {
		name.Space = b.space
	}
	switch {
	case len(name.Prefix) == 0:
	case len(name.Space) == 0:
		t.setFault(0, "the prefix %s is not declared", scan.Quote(name.Prefix))
	case !scan.StartsName(name.Local):
		t.repair(0, scan.Quote(name.Qualified)+" is not a valid name")
	}
}

// checkRepeats looks for an attribute that is given twice.
func (t *Tokenizer) checkRepeats() {
	var seen map[[2]string]int
	if len(t.Attrs) > fewAttributes {
		seen = make(map[[2]string]int, len(t.Attrs))
	}
	for i := range t.Attrs {
		a, first := &t.Attrs[i], 0
		if seen == nil {
			for !bytes.Equal(t.Attrs[first].Local, a.Local) || !bytes.Equal(t.Attrs[first].Space, a.Space) {
				first++
			}
		} else if key := [2]string{string(a.Prefix), string(a.Local)}; seen[key] > 0 {
			first = seen[key] - 1
		} else {
			first, seen[key] = i, i+1
		}
		switch {
		case first == i:
		case bytes.Equal(a.Value, t.Attrs[first].Value):
			t.repair(a.at, "the attribute "+scan.Quote(a.Qualified)+" is repeated")
		default:
			t.setFault(a.at, "the attribute %s has two values", scan.Quote(a.Qualified))
		}
	}
}
