// Package openapi describes the route table in OpenAPI 3.1, with schemas taken from Go types.
package openapi

import (
	"cmp"
	"reflect"
	"strings"

	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/route"
)

// A Description is an OpenAPI document.
type Description struct {
	OpenAPI string `json:"openapi"`
	Info    struct {
		Title   string `json:"title"`
		Version string `json:"version"`
	} `json:"info"`
	Paths      map[string]map[string]Operation `json:"paths"`
	Components struct {
		Schemas         map[string]*Schema           `json:"schemas"`
		SecuritySchemes map[string]map[string]string `json:"securitySchemes"`
	} `json:"components"`
}

// An Operation is one method of one path.
type Operation struct {
	Summary     string                `json:"summary,omitempty"`
	Parameters  []Parameter           `json:"parameters,omitempty"`
	RequestBody *Body                 `json:"requestBody,omitempty"`
	Responses   map[string]Response   `json:"responses"`
	Security    []map[string][]string `json:"security,omitempty"`
}

// A Parameter is in a path or a query.
type Parameter struct {
	Name        string  `json:"name"`
	In          string  `json:"in"`
	Description string  `json:"description,omitempty"`
	Required    bool    `json:"required,omitempty"`
	Schema      *Schema `json:"schema"`
}

// A Body is what a request carries.
type Body struct {
	Required bool    `json:"required"`
	Content  Content `json:"content"`
}

// A Response is what one status carries.
type Response struct {
	Description string  `json:"description"`
	Content     Content `json:"content,omitempty"`
}

// Content gives a body's shape for each media type.
type Content map[string]Media

// Media is the shape of a body.
type Media struct {
	Schema *Schema `json:"schema"`
}

// Describe returns the description of the routes under /api/.
func Describe() *Description {
	d := &Description{OpenAPI: "3.1.0", Paths: make(map[string]map[string]Operation)}
	d.Info.Title, d.Info.Version = "Lodestone", "1"
	d.Components.Schemas = make(map[string]*Schema)
	d.Components.SecuritySchemes = map[string]map[string]string{"token": {"type": "http", "scheme": "bearer"}}
	for _, r := range route.All {
		if !strings.HasPrefix(r.Path, "/api/") {
			continue
		}
		if d.Paths[r.Path] == nil {
			d.Paths[r.Path] = make(map[string]Operation)
		}
		d.Paths[r.Path][strings.ToLower(r.Method)] = d.operation(r)
	}
	return d
}

func (d *Description) operation(r *route.Route) Operation {
	success := Response{Description: "Success"}
	if r.Lines {
		success = Response{Description: "One such value on each line", Content: Content{"application/x-ndjson": {d.schemaOf(r.Reply)}}}
	} else if r.Reply != nil {
		success.Content = d.jsonContent(r.Reply)
	}
	failure := Response{Description: "What went wrong", Content: d.jsonContent(reflect.TypeFor[api.Error]())}
	o := Operation{Summary: r.Summary, Responses: map[string]Response{cmp.Or(r.Status, "200"): success, "default": failure}}
	for _, name := range route.Placeholder.FindAllStringSubmatch(r.Path, -1) {
		o.Parameters = append(o.Parameters, parameter("path", name[1]))
	}
	for name := range strings.FieldsSeq(r.Params) {
		o.Parameters = append(o.Parameters, parameter("query", name))
	}
	if r.Request != nil {
		o.RequestBody = &Body{Required: true, Content: d.jsonContent(r.Request)}
	}
	if r.Needs == route.Writer { // the token, or nothing if the server has none
		o.Security = []map[string][]string{{"token": {}}, {}}
	}
	return o
}

func (d *Description) jsonContent(t reflect.Type) Content {
	return Content{"application/json": {d.schemaOf(t)}}
}

func parameter(in, name string) Parameter {
	return Parameter{Name: name, In: in, Description: route.Parameters[name], Required: in == "path", Schema: &Schema{Type: "string"}}
}
