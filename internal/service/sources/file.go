package sources

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/lodestone/lodestone/crawl"
)

// A File is a YAML file of sources, and the surroundings that it may refer to.
type File struct {
	Name, Text string
	// Read returns the text of a file that this one names.
	Read func(path string) (string, error)
	// Lookup returns a variable of the environment.
	Lookup func(name string) (string, bool)
}

// pathKeys are the keys under which a file has paths, where a Definition has the texts of those files.
var pathKeys = []string{"context", "context_for", "shapes"}

// Definitions reads and checks the file. The error has a line for each fault, with its place.
func (f File) Definitions(ctx context.Context) ([]Definition, error) {
	r := &fileReader{File: f, names: map[string]int{}}
	root, err := r.parse()
	if err != nil {
		return nil, err
	}
	top := r.pairs(root, []string{"defaults", "sources"})
	list := top["sources"].value
	if list == nil && len(r.faults) == 0 {
		r.failf(root, `the file has no key "sources"; to pause them all, write "sources: []"`)
	}
	defaults := r.settings(top["defaults"].value)
	if name, given := defaults["name"]; given {
		r.failf(name.at, "a name cannot be a default")
	}
	definitions := []Definition{}
	if list != nil && r.expect(list, yaml.SequenceNode, "sources", "a list") {
		for _, node := range list.Content {
			definitions = append(definitions, r.definition(ctx, resolved(node), defaults))
		}
	}
	return definitions, r.err()
}

type fileReader struct {
	File
	names  map[string]int // the line of each
	faults []fault
}

type fault struct {
	line int
	text string
}

func (r *fileReader) failf(at *yaml.Node, format string, args ...any) {
	r.faults = append(r.faults, fault{at.Line, fmt.Sprintf(format, args...)})
}

func (r *fileReader) err() error {
	const most = 20
	slices.SortFunc(r.faults, func(a, b fault) int { return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.text, b.text)) })
	faults := slices.Compact(r.faults) // one in the defaults is met once for each source
	var errs []error
	for _, f := range faults[:min(len(faults), most)] {
		errs = append(errs, invalidf("%s:%d: %s", r.Name, f.line, f.text))
	}
	if len(faults) > most {
		errs = append(errs, invalidf("and %d more", len(faults)-most))
	}
	return errors.Join(errs...)
}

var yamlPosition = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

func (r *fileReader) parse() (*yaml.Node, error) {
	var first, second yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(r.Text))
	err := decoder.Decode(&first)
	if errors.Is(err, io.EOF) {
		return nil, invalidf("%s:1: the file is empty", r.Name)
	}
	if err == nil {
		err = decoder.Decode(&second)
	}
	switch {
	case err == nil && !isNull(second.Content[0]):
		return nil, invalidf("%s:%d: a second YAML document begins; put all sources in one", r.Name, second.Line)
	case err != nil && !errors.Is(err, io.EOF):
		line := "1"
		if match := yamlPosition.FindStringSubmatch(err.Error()); match != nil {
			line = cmp.Or(match[1], line)
		}
		return nil, invalidf("%s:%s: this is not YAML: %s%s", r.Name, line, yamlPosition.ReplaceAllString(err.Error(), ""), spaceHint(r.Text))
	}
	return first.Content[0], nil
}

var wrongSpace = regexp.MustCompile(`(?m)^ *\t|(^ *-?|:)\x{A0}`)

// spaceHint points to the first character that looks like a space where YAML needs one, or returns "".
func spaceHint(text string) string {
	at := wrongSpace.FindStringIndex(text)
	if at == nil {
		return ""
	}
	return fmt.Sprintf("; line %d has a tab or a no-break space where YAML needs plain spaces", 1+strings.Count(text[:at[0]], "\n"))
}

// A setting is a key's value as JSON, and where the file has the key.
type setting struct {
	at    *yaml.Node
	value json.RawMessage
}

func (r *fileReader) settings(node *yaml.Node) map[string]setting {
	settings := map[string]setting{}
	for key, p := range r.pairs(node, slices.Collect(maps.Keys(definitionFields))) {
		settings[key] = setting{p.key, r.value(p.value, definitionFields[key].Type, key)}
	}
	return settings
}

func (r *fileReader) definition(ctx context.Context, node *yaml.Node, defaults map[string]setting) (d Definition) {
	faults := len(r.faults)
	settings := r.settings(node)
	hasOwnTimes := settings["every"].at != nil || settings["schedule"].at != nil
	for key, s := range defaults {
		if _, isOwn := settings[key]; !isOwn && (!hasOwnTimes || key != "every" && key != "schedule") {
			settings[key] = s
		}
	}
	d, err := define(ctx, settings)
	if line, repeated := r.names[d.Name]; repeated && d.Name != "" {
		r.failf(settings["name"].at, "the name %q is repeated: line %d has it too", d.Name, line)
	} else if d.Name != "" {
		r.names[d.Name] = settings["name"].at.Line
	}
	if err != nil && len(r.faults) == faults {
		r.failf(cmp.Or(blame(ctx, settings, err), node), "%v", err)
	}
	return d
}

// define returns the definition that some settings make, with any fault that it has.
func define(ctx context.Context, settings map[string]setting) (d Definition, err error) {
	values := map[string]json.RawMessage{}
	for key, s := range settings {
		if s.value != nil {
			values[key] = s.value
		}
	}
	if err := json.Unmarshal(encode(values), &d); err != nil {
		return d, err
	}
	checked := d
	return d, checked.normalize(ctx, crawl.Access{WriteFiles: true}) // the server will say if it grants less
}

// blame returns the key that is the cause of a fault: the one without which that fault goes away.
func blame(ctx context.Context, settings map[string]setting, fault error) *yaml.Node {
	if known, ok := errors.AsType[keyError](fault); ok {
		return settings[known.key].at
	}
	var suspect *yaml.Node
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		others := maps.Clone(settings)
		delete(others, key)
		_, err := define(ctx, others)
		if err == nil {
			return settings[key].at
		}
		if key != "name" && err.Error() != fault.Error() { // such as the seeds, without which there is another fault
			suspect = settings[key].at
		}
	}
	return suspect
}
