package rdfio

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"

	"github.com/lodestone/lodestone/rdf"
)

var contextKey = regexp.MustCompile(`"@(?:context|import)"\s*:`)

// RelativeContexts returns the relative references to contexts in the start of some JSON-LD.
func RelativeContexts(head []byte) (references []string) {
	const most = 32
	for _, key := range contextKey.FindAllIndex(head, most) {
		var value json.RawMessage
		if json.NewDecoder(bytes.NewReader(head[key[1]:])).Decode(&value) != nil {
			continue
		}
		var list []json.RawMessage
		if json.Unmarshal(value, &list) != nil {
			list = []json.RawMessage{value}
		}
		for _, item := range list {
			var reference string
			if json.Unmarshal(item, &reference) == nil && reference != "" && !rdf.IsAbsolute(reference) && !slices.Contains(references, reference) {
				references = append(references, reference)
			}
		}
	}
	return references
}

// IsContextDocument reports whether the start of some JSON is that of an object with a @context and no data.
func IsContextDocument(head []byte) bool {
	d := json.NewDecoder(bytes.NewReader(head))
	if start, _ := d.Token(); start != json.Delim('{') {
		return false
	}
	found := false
	for d.More() {
		key, err := d.Token()
		if key == "@id" || key == "@type" || key == "@graph" || key == "id" || key == "type" {
			return false
		}
		found = found || key == "@context"
		if err != nil || d.Decode(new(json.RawMessage)) != nil { // head ends here
			break
		}
	}
	return found
}
