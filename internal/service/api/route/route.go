// Package route is the one table of the HTTP interface's routes. The viewer serves it,
// the OpenAPI description is made from it, and package client calls it.
package route

import (
	"net/url"
	"reflect"
	"regexp"
	"strings"
)

// A Role is what a route asks of its caller.
type Role int

// The roles, from the least to the most trusted.
const (
	Anyone       Role = iota
	SharedReader      // may read; by default, pages of any origin can see the reply. No new route takes this role.
	Reader            // may read; only pages of the origins in --cors can see the reply
	Writer
)

// A Route is one operation of the HTTP interface.
type Route struct {
	Method string
	Path   string // with {placeholders}, as http.ServeMux takes it
	Needs  Role
	Doc
}

// A Doc is what the OpenAPI description says of a route under /api/. Its schemas
// come from the types that the handlers use.
type Doc struct {
	Summary        string
	Params         string       // the names of its query parameters, which Parameters explains
	Request, Reply reflect.Type // nil if it is not JSON
	Lines          bool         // the reply is one such value on each line
	Status         string       // of success; 200 by default
}

// All lists every route.
var All []*Route

func add(needs Role, pattern string, doc Doc) *Route {
	method, path, _ := strings.Cut(pattern, " ")
	r := &Route{method, path, needs, doc}
	All = append(All, r)
	return r
}

func of[T any]() reflect.Type { return reflect.TypeFor[T]() }

// Placeholder matches a {name} in a path.
var Placeholder = regexp.MustCompile(`\{(\w+)\}`)

// Fill returns the route's path with values, escaped, in place of its placeholders.
func (r *Route) Fill(values ...string) string {
	path := r.Path
	for _, value := range values {
		path = strings.Replace(path, Placeholder.FindString(path), url.PathEscape(value), 1)
	}
	return path
}
