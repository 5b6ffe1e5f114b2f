package programs_test

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

type schema struct {
	Ref                  string `json:"$ref"`
	Type, Format         string
	Items                *schema
	Properties           map[string]*schema
	AdditionalProperties *schema
}

type body struct {
	Content map[string]struct{ Schema *schema }
}

var placeholder = regexp.MustCompile(`\{\w+\}`)

// describeAPI lists the operations of an OpenAPI description, with their parameters and
// every field of their bodies. It leaves out the names of schemas, which are those of Go types.
func describeAPI(t *testing.T, text string, checking bool) (lines []string) {
	var api struct {
		Paths map[string]map[string]struct {
			Parameters  []struct{ Name, In string }
			RequestBody body
			Responses   map[string]body
		}
		Components struct{ Schemas map[string]*schema }
	}
	check(t, json.Unmarshal([]byte(text), &api))

	var walk func(name string, s *schema, within []string)
	walk = func(name string, s *schema, within []string) {
		switch {
		case s == nil || slices.Contains(within, s.Ref):
		case s.Ref != "":
			walk(name, api.Components.Schemas[path.Base(s.Ref)], append(slices.Clip(within), s.Ref))
		default:
			lines = append(lines, name+"\t"+strings.TrimSpace(cmp.Or(s.Type, "any")+" "+s.Format))
			if checking {
				lines = append(lines, name+"\tany") // a value that had no stated type may be given one
			}
			walk(name+"[]", s.Items, within)
			walk(name+".*", s.AdditionalProperties, within)
			for key, property := range s.Properties {
				walk(name+"."+key, property, within)
			}
		}
	}
	for route, operations := range api.Paths {
		for method, operation := range operations {
			name := strings.ToUpper(method) + " " + placeholder.ReplaceAllString(route, "{}")
			lines = append(lines, name+"\toperation")
			for _, p := range operation.Parameters {
				if p.In != "path" {
					lines = append(lines, name+" ?"+p.Name+"\tin "+p.In)
				}
			}
			for mediaType, content := range operation.RequestBody.Content {
				walk(name+" takes "+mediaType+" $", content.Schema, nil)
			}
			for status, reply := range operation.Responses {
				for mediaType, content := range reply.Content {
					walk(name+" "+status+" "+mediaType+" $", content.Schema, nil)
				}
			}
		}
	}
	return lines
}
