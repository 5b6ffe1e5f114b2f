// Package openapi builds an OpenAPI 3.1 description, with schemas taken from Go types.
package openapi

import (
	"reflect"
	"strings"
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

// New returns a description with no paths.
func New(title, version string) *Description {
	d := &Description{OpenAPI: "3.1.0", Paths: make(map[string]map[string]Operation)}
	d.Info.Title, d.Info.Version = title, version
	d.Components.Schemas = make(map[string]*Schema)
	d.Components.SecuritySchemes = map[string]map[string]string{"token": {"type": "http", "scheme": "bearer"}}
	return d
}

// Add adds an operation.
func (d *Description) Add(method, path string, o Operation) {
	if d.Paths[path] == nil {
		d.Paths[path] = make(map[string]Operation)
	}
	d.Paths[path][strings.ToLower(method)] = o
}

// Media returns the shape that encoding/json gives a type.
func (d *Description) Media(t reflect.Type) Media { return Media{d.schemaOf(t)} }

// JSON returns the content of a body that is one value of a type.
func (d *Description) JSON(t reflect.Type) Content { return Content{"application/json": d.Media(t)} }

// TextParameter returns a parameter whose value is a string.
func TextParameter(in, name, description string) Parameter {
	return Parameter{Name: name, In: in, Description: description, Required: in == "path", Schema: &Schema{Type: "string"}}
}

// TokenOrNothing is the security of an operation that needs a token if the server has one.
func TokenOrNothing() []map[string][]string { return []map[string][]string{{"token": {}}, {}} }
