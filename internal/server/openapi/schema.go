package openapi

import (
	"encoding"
	"encoding/json"
	"path"
	"reflect"
	"strings"
	"time"
)

// A Schema is a JSON Schema. The zero Schema allows any value.
type Schema struct {
	Ref        string             `json:"$ref,omitempty"`
	Type       string             `json:"type,omitempty"`
	Format     string             `json:"format,omitempty"`
	Items      *Schema            `json:"items,omitempty"`
	Properties map[string]*Schema `json:"properties,omitempty"`
	Values     *Schema            `json:"additionalProperties,omitempty"`
}

func (d *Description) schemaOf(t reflect.Type) *Schema {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return d.schemaOf(t.Elem())
	case t == reflect.TypeFor[time.Time]():
		return &Schema{Type: "string", Format: "date-time"}
	case t.Implements(reflect.TypeFor[json.Marshaler]()):
		return new(Schema)
	case kind == reflect.String || t.Implements(reflect.TypeFor[encoding.TextMarshaler]()) || kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return &Schema{Type: "string"}
	case kind == reflect.Bool:
		return &Schema{Type: "boolean"}
	case kind == reflect.Float32 || kind == reflect.Float64:
		return &Schema{Type: "number"}
	case reflect.Int <= kind && kind <= reflect.Uint64:
		return &Schema{Type: "integer"}
	case kind == reflect.Slice || kind == reflect.Array:
		return &Schema{Type: "array", Items: d.schemaOf(t.Elem())}
	case kind == reflect.Map:
		return &Schema{Type: "object", Values: d.schemaOf(t.Elem())}
	case kind == reflect.Struct:
		return d.object(t)
	default:
		return new(Schema)
	}
}

// object puts a named struct among the components, and refers to it there.
func (d *Description) object(t reflect.Type) *Schema {
	object, name := &Schema{Type: "object", Properties: make(map[string]*Schema)}, path.Base(t.PkgPath())+"."+t.Name()
	reference := &Schema{Ref: "#/components/schemas/" + name}
	switch {
	case t.Name() == "":
		reference = object
	case d.Components.Schemas[name] != nil:
		return reference
	default:
		d.Components.Schemas[name] = object
	}
	d.addFields(object, t)
	return reference
}

func (d *Description) addFields(object *Schema, t reflect.Type) {
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case name == "" && field.Anonymous && field.Type.Kind() == reflect.Struct:
			d.addFields(object, field.Type)
		case name == "" && field.IsExported():
			object.Properties[field.Name] = d.schemaOf(field.Type)
		case name != "-" && field.IsExported():
			object.Properties[name] = d.schemaOf(field.Type)
		}
	}
}
