package sources

import (
	"encoding"
	"encoding/json"
	"maps"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/lodestone/lodestone/internal/base/units"
)

// This file turns YAML into the JSON of a Definition, led by its types, so that each fault has a line.

func encode[T any](value T) json.RawMessage {
	text, _ := json.Marshal(value) // only strings, numbers and JSON come here
	return text
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node == nil || node.ShortTag() == "!!null" }

// expect reports whether a node is of a kind, and notes the fault if it is not.
func (r *fileReader) expect(node *yaml.Node, kind yaml.Kind, key, what string) bool {
	if node.Kind != kind {
		found := map[yaml.Kind]string{yaml.ScalarNode: "a single value", yaml.SequenceNode: "a list", yaml.MappingNode: "keys with values"}[node.Kind]
		r.failf(node, "%s takes %s, not %s", key, what, found)
	}
	return node.Kind == kind
}

type pair struct{ key, value *yaml.Node }

// pairs returns a mapping's entries, with those that it merges in. If known is not nil, they are the only keys allowed.
func (r *fileReader) pairs(node *yaml.Node, known []string) map[string]pair {
	all := map[string]pair{}
	if isNull(node) || !r.expect(node, yaml.MappingNode, "this place", "keys with values") {
		return all
	}
	seen := map[*yaml.Node]bool{node: true}
	for todo := []*yaml.Node{node}; len(todo) > 0; todo = todo[1:] {
		for _, merged := range r.addPairs(all, todo[0], known) {
			if merged = resolved(merged); !seen[merged] && r.expect(merged, yaml.MappingNode, "<<", "keys with values") {
				seen[merged], todo = true, append(todo, merged)
			}
		}
	}
	return all
}

// addPairs adds those of a mapping's entries that are not there yet, and returns what it merges in.
func (r *fileReader) addPairs(all map[string]pair, mapping *yaml.Node, known []string) (merged []*yaml.Node) {
	lines := map[string]int{}
	for entry := range slices.Chunk(mapping.Content, 2) {
		key, value := entry[0], resolved(entry[1])
		_, given := all[key.Value]
		switch {
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, value)
		case known != nil && !slices.Contains(known, key.Value):
			r.failf(key, "%v", unknownKey(key.Value, known))
		case lines[key.Value] != 0:
			r.failf(key, "the key %q is repeated: line %d has it too", key.Value, lines[key.Value])
		case !given:
			all[key.Value] = pair{key, value}
		}
		lines[key.Value] = key.Line
	}
	return merged
}

// value returns a node as the JSON of a type, or nil if it is empty or has a fault. key is the source's key that it lies under.
func (r *fileReader) value(node *yaml.Node, t reflect.Type, key string) json.RawMessage {
	parser, isParsed := reflect.New(t).Interface().(encoding.TextUnmarshaler)
	switch {
	case isNull(node):
	case isParsed && r.expect(node, yaml.ScalarNode, key, "a single value"):
		err := parser.UnmarshalText([]byte(node.Value))
		if err == nil {
			return encode(node.Value)
		}
		r.failf(node, "%s: %v", key, err)
	case isParsed:
	case t.Kind() == reflect.Pointer:
		return r.value(node, t.Elem(), key)
	case t.Kind() == reflect.Slice:
		return r.list(node, t.Elem(), key)
	case t.Kind() == reflect.Map || t.Kind() == reflect.Struct:
		return r.object(node, t, key)
	case r.expect(node, yaml.ScalarNode, key, "a single value"):
		return r.scalar(node, t, key)
	}
	return nil
}

func (r *fileReader) list(node *yaml.Node, of reflect.Type, key string) json.RawMessage {
	if !r.expect(node, yaml.SequenceNode, key, "a list, in [brackets] or with a dash before each item") {
		return nil
	}
	var items []json.RawMessage
	for _, item := range node.Content {
		if value := r.value(resolved(item), of, key); value != nil {
			items = append(items, value)
		}
	}
	return encode(items)
}

func (r *fileReader) object(node *yaml.Node, t reflect.Type, key string) json.RawMessage {
	if !r.expect(node, yaml.MappingNode, key, "keys with values") {
		return nil
	}
	values := map[string]json.RawMessage{}
	if t.Kind() == reflect.Map {
		for name, p := range r.pairs(node, nil) {
			values[name] = r.value(p.value, t.Elem(), key)
		}
		return encode(values)
	}
	fields := fieldsOf(t)
	for name, p := range r.pairs(node, slices.Collect(maps.Keys(fields))) {
		values[name] = r.value(p.value, fields[name].Type, name)
	}
	return encode(values)
}

func (r *fileReader) scalar(node *yaml.Node, t reflect.Type, key string) json.RawMessage {
	var on bool
	switch {
	case t.Kind() == reflect.String:
		return encode(r.text(node, key))
	case t.Kind() == reflect.Bool && node.Decode(&on) == nil:
		return encode(on)
	case t.Kind() == reflect.Bool:
		r.failf(node, "%s takes true or false, not %q", key, node.Value)
	case strings.HasSuffix(key, "_bytes") || key == "bandwidth":
		size, err := units.ParseBytes(node.Value)
		if err == nil {
			return encode(size)
		}
		r.failf(node, "%s: %v", key, err)
	default:
		number, err := strconv.ParseInt(node.Value, 10, 64)
		if err == nil {
			return encode(number)
		}
		r.failf(node, "%s takes a whole number, not %q", key, node.Value)
	}
	return nil
}

var variable = regexp.MustCompile(`\$\{(\w+)\}`)

// text returns a string: as it is, with the environment's values in a header, or read from the file that it names.
func (r *fileReader) text(node *yaml.Node, key string) string {
	if key == "headers" {
		return variable.ReplaceAllStringFunc(node.Value, func(reference string) string {
			name := variable.FindStringSubmatch(reference)[1]
			value, _ := r.Lookup(name)
			if value == "" {
				r.failf(node, "the environment variable %s is not set, or is empty", name)
			}
			return value
		})
	}
	isScriptFile := key == "recipe" && strings.HasSuffix(node.Value, ".star") && !strings.Contains(node.Value, "\n")
	if !isScriptFile && !slices.Contains(pathKeys, key) {
		return node.Value
	}
	path := node.Value
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(r.Name), path)
	}
	text, err := r.Read(path)
	if err != nil {
		r.failf(node, "%s: %v", key, err)
	}
	return text
}
