// Package recipe applies a user's rules and scripts to links and documents.
// docs/recipes.md describes the language.
package recipe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/lodestone/lodestone/internal/archive/recipe/script"
	"github.com/lodestone/lodestone/shacl"
	"github.com/lodestone/lodestone/sparql"
)

// MaxSource is the size of the largest recipe.
const MaxSource = 1 << 20

var limits = script.Limits{Steps: 20_000_000, Time: 10 * time.Second, Memory: 256 << 20}

type (
	// An Error is a fault of a recipe, with its line and column if it has a place.
	Error = script.Error
	// A Link is a URL that a job might fetch.
	Link = script.Link
	// Facts describe a capture.
	Facts = script.Facts
)

// A Recipe is ready to be applied. It is safe for concurrent use. A nil Recipe has version 0.
type Recipe struct {
	version int64
	script  *script.Pool
	shapes  *shacl.Shapes // nil if it requires none

	mu      sync.Mutex
	queries map[string]*sparql.Query
}

// Compile checks a recipe and makes it ready. A fault in it is an *Error.
// Its version is the catalog's number for it, or 0 if it has none.
func Compile(ctx context.Context, source string, version int64) (*Recipe, error) {
	switch {
	case len(source) > MaxSource:
		return nil, &Error{Reason: fmt.Sprintf("it is larger than %d bytes", MaxSource)}
	case !utf8.ValidString(source) || strings.Contains(source, "\x00"):
		return nil, &Error{Reason: "it is not UTF-8 text"}
	}
	s, err := script.Start(ctx, strings.TrimPrefix(source, "\uFEFF"), limits)
	if err != nil {
		return nil, err
	}
	r := &Recipe{version: version, script: s, queries: map[string]*sparql.Query{}}
	if s.RequireShapes != "" {
		if r.shapes, err = compileShapes(ctx, s.RequireShapes); err != nil {
			s.CloseIdle()
			return nil, &Error{Reason: "require_shapes: " + err.Error()}
		}
	}
	if !s.Visit && !r.scripted() {
		s.CloseIdle()
		if !r.FiltersDocuments() {
			return nil, &Error{Reason: "it defines none of visit, filter, batch, route, keep_if, keywords, reshape and require_shapes"}
		}
	}
	return r, nil
}

// Check returns the first fault in a recipe, or nil.
func Check(ctx context.Context, source string) error {
	r, err := Compile(ctx, source, 0)
	r.CloseIdle()
	return err
}

// CloseIdle frees what the recipe holds while it is not in use. It may be used again.
func (r *Recipe) CloseIdle() {
	if r != nil {
		r.script.CloseIdle()
	}
}

// Version returns the catalog's number for the recipe.
func (r *Recipe) Version() int64 {
	if r == nil {
		return 0
	}
	return r.version
}

func (r *Recipe) scripted() bool { return r.script.Filter || r.script.Batch || r.script.Route }

func (r *Recipe) uses(attributes ...string) bool {
	return r != nil && (r.script.Reflects || slices.ContainsFunc(attributes, func(name string) bool { return r.script.Attributes[name] }))
}

// FiltersDocuments reports whether the recipe has anything to say about documents.
func (r *Recipe) FiltersDocuments() bool {
	return r != nil && (r.scripted() || r.hasGraphRules() || r.script.Keywords != nil)
}

// NeedsGraph reports whether the recipe needs a document's statements in memory.
func (r *Recipe) NeedsGraph() bool {
	return r.uses("ask", "select", "construct", "triples") || r != nil && r.hasGraphRules()
}

func (r *Recipe) hasGraphRules() bool {
	return r.script.KeepIf != "" || r.script.Reshape != "" || r.shapes != nil
}

// Reshapes reports whether the recipe replaces a document's own statements.
func (r *Recipe) Reshapes() bool { return r != nil && r.script.Reshape != "" }

// AddsStatements reports whether the recipe may give statements to a document that has none.
func (r *Recipe) AddsStatements() bool { return r != nil && r.script.Batch }

// Volatile reports whether two captures of the same bytes may fare differently.
func (r *Recipe) Volatile() bool { return r.uses("previous", "earlier", "time", "timestamp", "status") }

// ReadsOutcomes reports whether the recipe looks at what became of earlier captures.
func (r *Recipe) ReadsOutcomes() bool { return r.uses("previous", "earlier") && r.uses("outcome") }

// Visits reports whether the recipe judges links.
func (r *Recipe) Visits() bool { return r != nil && r.script.Visit }

// Visit returns, for each link, why it is not to be followed, or "". A link on
// which the script fails is refused, and the first such fault is returned too.
func (r *Recipe) Visit(ctx context.Context, links []Link) (refusals []string, fault error) {
	const atOnce = 200 // they share one time limit
	for part := range slices.Chunk(links, atOnce) {
		result, err := r.script.Run(ctx, script.Task{Links: part}, nil)
		for i, l := range part {
			refusal, failure := "", err
			if err == nil && result.Calls[i].Fault != "" {
				failure = errors.New(result.Calls[i].Fault)
			}
			if failure != nil {
				refusal = fmt.Sprintf("%s failed: %v", r.name(), failure)
				fault = cmp.Or(fault, fmt.Errorf("%s failed on the link to %s: %w", r.name(), l.URL, failure))
			} else if call := result.Calls[i]; !call.Yes {
				refusal = r.name() + ": " + joinReasons(call)
			}
			refusals = append(refusals, refusal)
		}
	}
	return refusals, fault
}

func (r *Recipe) name() string {
	if r.version == 0 {
		return "the recipe"
	}
	return "recipe " + strconv.FormatInt(r.version, 10)
}

// joinReasons returns a call's reasons as one.
func joinReasons(c script.Call) string {
	switch {
	case len(c.Reasons) > 0:
		return strings.Join(c.Reasons, "; ")
	case c.Function == "batch" || c.Function == "route":
		return "as " + c.Function + " returned"
	case c.Yes:
		return c.Function + " returned True"
	}
	return c.Function + " returned False"
}

// Rules are the common cases that need no script.
type Rules struct {
	KeepIf, Reshape string
	Keywords        []string
	// RequireShapes is the text of SHACL shapes.
	RequireShapes string
}

// AppendTo returns a recipe that has the rules after the given source.
func (r Rules) AppendTo(source string) string {
	define := func(name, value string) {
		if source != "" && !strings.HasSuffix(source, "\n") {
			source += "\n"
		}
		source += name + " = " + value + "\n"
	}
	if len(r.Keywords) > 0 {
		quoted := make([]string, len(r.Keywords))
		for i, word := range r.Keywords {
			quoted[i] = strconv.Quote(word)
		}
		define("keywords", "["+strings.Join(quoted, ", ")+"]")
	}
	if r.KeepIf != "" {
		define("keep_if", strconv.Quote(r.KeepIf))
	}
	if r.Reshape != "" {
		define("reshape", strconv.Quote(r.Reshape))
	}
	if r.RequireShapes != "" {
		define("require_shapes", strconv.Quote(r.RequireShapes))
	}
	return source
}
