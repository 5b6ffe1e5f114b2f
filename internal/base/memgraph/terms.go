package memgraph

import (
	"fmt"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
)

// A dictionary numbers terms in memory, from 1.
type dictionary struct {
	ids   map[string]index.ID
	terms []string
	bytes int // about how much memory they take
}

func newDictionary() dictionary {
	const usual = 32
	return dictionary{ids: make(map[string]index.ID, usual), terms: make([]string, 1, usual)}
}

func (d *dictionary) find(term rdf.Term) index.ID {
	if id, ok := index.Inline(term); ok {
		return id
	}
	return d.ids[string(term)]
}

func (d *dictionary) intern(term rdf.Term) index.ID {
	const termBytes = 64
	id := d.find(term)
	if id == index.None {
		text := string(term)
		id = index.NewID(index.DictionaryTag(term), uint64(len(d.terms)))
		d.ids[text], d.terms, d.bytes = id, append(d.terms, text), d.bytes+len(text)+termBytes
	}
	return id
}

// AppendTerm implements index.Source.
func (d *dictionary) AppendTerm(dst []byte, id index.ID) ([]byte, error) {
	if id.IsInline() {
		return index.AppendInline(dst, id), nil
	}
	if id.Payload() >= uint64(len(d.terms)) {
		return nil, fmt.Errorf("no term has the id %#x", uint64(id))
	}
	return append(dst, d.terms[id.Payload()]...), nil
}
