package api

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/base/rdfio"
	"github.com/lodestone/lodestone/internal/base/units"
)

// A LoadEvent is a line of the reply to POST /api/load. It has one field set,
// and the last line has the Result.
type LoadEvent struct {
	Problem *ingest.Problem `json:"problem,omitempty"`
	Failure *LoadFailure    `json:"failure,omitempty"`
	Result  *ingest.Result  `json:"result,omitempty"`
}

// A LoadFailure is a file of which nothing was stored.
type LoadFailure struct {
	Document string `json:"document"`
	NotRDF   bool   `json:"not_rdf,omitempty"`
	Reason   string `json:"reason"`
}

// ContextPart is the form name of a part of a load that is a JSON-LD context, and comes before the
// files. With a Content-Location it is used for that URL, and without one for JSON that has no context.
const ContextPart = "context"

// LimitNames lists what the parameter "limit" can set.
const LimitNames = "nesting, term-size, entity-size, tree-size, unpacked-size, ratio, members, layers"

// Flag reads a parameter that is true or false. Its name alone means true.
func Flag(params url.Values, name string) (bool, error) {
	if text := params.Get(name); text != "" {
		on, err := strconv.ParseBool(text)
		if err != nil {
			return false, fmt.Errorf("%s must be true or false, not %q", name, text)
		}
		return on, nil
	}
	return params.Has(name), nil
}

// ParseOptions reads the parameters that say how files are read:
// input-format, strict, tidy, fold-schema, fold-schema-to, and any number of limit=NAME=VALUE.
func ParseOptions(params url.Values) (opts ingest.ParseOptions, err error) {
	if name := params.Get("input-format"); name != "" {
		if opts.Syntax, err = rdfio.ParseSyntax(name); err != nil {
			return opts, err
		}
	}
	if opts.Strict, err = Flag(params, "strict"); err != nil {
		return opts, err
	}
	if opts.FoldSchema, err = Flag(params, "fold-schema"); err != nil {
		return opts, err
	}
	choices := ingest.Choices{FoldSchemaTo: params.Get("fold-schema-to")}
	if choices.Tidy, err = Flag(params, "tidy"); err != nil {
		return opts, err
	}
	if err := opts.Choose(choices); err != nil {
		return opts, err
	}
	for _, setting := range params["limit"] {
		if err := setLimit(&opts, setting); err != nil {
			return opts, err
		}
	}
	return opts, nil
}

func setLimit(opts *ingest.ParseOptions, setting string) error {
	name, value, _ := strings.Cut(setting, "=")
	n, err := units.ParseBytes(value)
	if err != nil || n == 0 {
		return fmt.Errorf("%q does not set a limit: write NAME=VALUE with a value above 0, such as nesting=5000 or term-size=200MiB", setting)
	}
	// Deeper nesting would overflow the stack, and longer terms the store's offsets.
	const maxNesting, maxTerm = 100_000, 512 << 20
	if name == "nesting" && n > maxNesting || name == "term-size" && n > maxTerm {
		return fmt.Errorf("%s is too high: nesting goes up to %s, and term-size to %s", setting, units.Number(maxNesting), units.Bytes(maxTerm))
	}
	switch name {
	case "nesting":
		opts.Limits.Nesting = int(n)
	case "term-size":
		opts.Limits.TermBytes = int(n)
	case "entity-size":
		opts.Limits.EntityBytes = int(n)
	case "tree-size":
		opts.Limits.TreeBytes = int(n)
	case "unpacked-size":
		opts.Unpacking.Bytes = n
	case "ratio":
		opts.Unpacking.Ratio = n
	case "members":
		opts.Unpacking.Members = int(n)
	case "layers":
		opts.Unpacking.Layers = int(n)
	default:
		return fmt.Errorf("there is no limit called %q: the limits are %s", name, LimitNames)
	}
	return nil
}
