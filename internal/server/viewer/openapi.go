package viewer

import (
	"cmp"
	"net/http"
	"reflect"
	"regexp"
	"strings"

	"github.com/lodestone/lodestone/internal/server/openapi"
	"github.com/lodestone/lodestone/internal/service/api"
)

// An operation is what the API's description says of a route. The schemas come
// from the types that the handlers use, so they cannot drift.
type operation struct {
	summary string
	params  string // the names of its query parameters, which parameters explains
	request reflect.Type
	reply   reflect.Type // nil if it is not JSON
	lines   bool         // the reply is one such value on each line
	status  string       // of success; 200 by default
}

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

// describeAPI serves the OpenAPI description of the routes under /api/.
func (v *Viewer) describeAPI(w http.ResponseWriter, _ *http.Request) error {
	d := openapi.New("Lodestone", "1")
	failure := openapi.Response{Description: "What went wrong", Content: d.JSON(reflect.TypeFor[api.Error]())}
	for pattern, needs := range v.roles {
		method, path, _ := strings.Cut(pattern, " ")
		if !strings.HasPrefix(path, "/api/") {
			continue
		}
		known := operations[pattern]
		o := openapi.Operation{Summary: known.summary, Responses: map[string]openapi.Response{"default": failure}}
		for _, name := range pathParameter.FindAllStringSubmatch(path, -1) {
			o.Parameters = append(o.Parameters, openapi.TextParameter("path", name[1], parameters[name[1]]))
		}
		for name := range strings.FieldsSeq(known.params) {
			o.Parameters = append(o.Parameters, openapi.TextParameter("query", name, parameters[name]))
		}
		if known.request != nil {
			o.RequestBody = &openapi.Body{Required: true, Content: d.JSON(known.request)}
		}
		success := openapi.Response{Description: "Success"}
		if known.lines {
			success = openapi.Response{Description: "One such value on each line", Content: openapi.Content{jsonLines: d.Media(known.reply)}}
		} else if known.reply != nil {
			success.Content = d.JSON(known.reply)
		}
		if o.Responses[cmp.Or(known.status, "200")] = success; needs == writer {
			o.Security = openapi.TokenOrNothing()
		}
		d.Add(method, path, o)
	}
	return writeJSON(w, http.StatusOK, d)
}
