package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/base/rdfio"
	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/rdf"
)

// choiceFlags are those about the meaning of documents, which crawl, load, convert, replay and validate share.
type choiceFlags struct {
	tidy         bool
	foldSchemaTo string
	context      string
	contextFor   []string
}

func (f *choiceFlags) register(flags *pflag.FlagSet) {
	flags.BoolVar(&f.tidy, "tidy", false, "also make the repairs that go against a specification to get what the publisher meant")
	flags.StringVar(&f.foldSchemaTo, "fold-schema-to", "", "give all schema.org IRIs one `scheme`: http or https")
	flags.StringVar(&f.context, "context", "", "a `file` with the JSON-LD context for JSON that has none")
	flags.StringArrayVar(&f.contextFor, "context-for", nil, "use a file for a remote JSON-LD context, as `URL=FILE`; may be repeated")
}

func (f *choiceFlags) isSet() bool {
	return f.tidy || f.foldSchemaTo != "" || f.context != "" || len(f.contextFor) > 0
}

// read returns the choices, with the text of the files that they name.
func (f *choiceFlags) read(ctx context.Context) (c ingest.Choices, err error) {
	c.Tidy, c.FoldSchemaTo = f.tidy, f.foldSchemaTo
	if f.context != "" {
		if c.Context, err = readContextFile(ctx, f.context); err != nil {
			return c, fmt.Errorf("--context: %w", err)
		}
	}
	for _, pin := range f.contextFor {
		i := strings.LastIndexByte(pin, '=') // a URL may have one too
		if i < 0 {
			return c, usagef("--context-for takes URL=FILE, not %q", pin)
		}
		if c.ContextFor == nil {
			c.ContextFor = map[string]string{}
		}
		if c.ContextFor[pin[:i]], err = readContextFile(ctx, pin[i+1:]); err != nil {
			return c, fmt.Errorf("--context-for: %w", err)
		}
	}
	if err := new(ingest.ParseOptions).Choose(c); err != nil {
		return c, usage(err)
	}
	return c, nil
}

func readContextFile(ctx context.Context, path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := readStart(ctx, file, ingest.MaxContextBytes+1)
	if err == nil && len(text) == 0 {
		err = fmt.Errorf("%s is empty", path)
	}
	return string(text), err
}

// readStart returns up to n bytes of a file that is no archive, unpacked and in UTF-8.
func readStart(ctx context.Context, file *os.File, n int64) (text []byte, err error) {
	err = filters.Unpack(ctx, filters.Input{Body: file}, filters.Options{}, func(f filters.File) (err error) {
		if f.Member != "" {
			return fmt.Errorf("%s is an archive", file.Name())
		}
		text, err = io.ReadAll(io.LimitReader(f.Body, n))
		return err
	})
	return text, err
}

// contextsBeside finds the contexts that JSON-LD files name by relative references, and pins them. A
// context must lie in the file's folder or below it, or anywhere in the folder that was given.
func contextsBeside(ctx context.Context, inputs []input, base string, c *ingest.Choices) {
	const headBytes = 64 << 10
	var follow func(folder *os.Root, path, address string, text []byte)
	follow = func(folder *os.Root, path, address string, text []byte) {
		for _, reference := range rdfio.RelativeContexts(text) {
			target := rdf.Resolve(address, reference)
			relative, err := url.PathUnescape(reference)
			if err != nil || c.ContextFor[target] != "" || strings.HasPrefix(reference, "/") {
				continue
			}
			relative = filepath.Join(filepath.Dir(path), filepath.FromSlash(relative))
			file, err := folder.Open(relative)
			if err != nil {
				continue // reading the document reports it
			}
			text, err := readStart(ctx, file, ingest.MaxContextBytes+1)
			file.Close()
			pin := map[string]string{target: string(text)}
			if err == nil && rdfio.IsContextDocument(text) && new(ingest.ParseOptions).Choose(ingest.Choices{ContextFor: pin}) == nil {
				if c.ContextFor == nil {
					c.ContextFor = map[string]string{}
				}
				c.ContextFor[target] = pin[target]
				follow(folder, relative, target, text)
			}
		}
	}
	for _, in := range inputs {
		if syntax, known := rdfio.ByExtension(in.path); in.size <= 0 || known && syntax != rdf.JSONLD || !strings.Contains(strings.ToLower(filepath.Base(in.path)), "json") {
			continue
		}
		folder, err := os.OpenRoot(in.folder)
		if err != nil {
			continue
		}
		if file, err := os.Open(in.path); err == nil {
			head, _ := readStart(ctx, file, headBytes) // loading the file reports any fault
			file.Close()
			path, _ := filepath.Rel(in.folder, in.path) // it lies there
			follow(folder, path, cmp.Or(base, in.document), head)
		}
		folder.Close()
	}
}

// noteUntidy names the flag that would have made further repairs.
func (a *app) noteUntidy(n int64) {
	if n > 0 {
		a.note("--tidy would make %s: entities in JSON strings, words where a link is expected, or code in a page's text.", units.Count(n, "more repair"))
	}
}

// prefixFlag adds --prefix.
func prefixFlag(flags *pflag.FlagSet, prefixes *[]rdf.Prefix, use string) {
	flags.Func("prefix", "a prefix of your own "+use+", as `NAME=IRI`; may be repeated", func(text string) error {
		name, iri, ok := strings.Cut(text, "=")
		if !ok {
			return errors.New("write NAME=IRI, such as ex=https://example.org/ns#")
		}
		prefix := rdf.Prefix{Name: strings.TrimSuffix(name, ":"), Namespace: strings.Trim(iri, "<>")}
		*prefixes = append(*prefixes, prefix)
		return prefix.Validate()
	})
}
