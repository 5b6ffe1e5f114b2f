package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive/destination"
	"github.com/lodestone/lodestone/internal/archive/httpcall"
	"github.com/lodestone/lodestone/internal/archive/recipe"
)

// recipeFlags make up a recipe: a file, rules that need no script, or both.
type recipeFlags struct {
	file  string
	rules recipe.Rules
}

func (f *recipeFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.file, "recipe", "", "a Starlark `file` that defines any of visit(link), filter(doc), batch(doc) and route(doc)")
	f.registerRules(flags)
}

func (f *recipeFlags) registerRules(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.rules.Keywords, "keyword", nil, "keep only documents that have this `word` or phrase; may be repeated, and then any will do")
	flags.StringVar(&f.rules.KeepIf, "keep-if", "", "keep only documents of which this ASK `query` holds")
	flags.StringVar(&f.rules.Reshape, "reshape", "", "store what this CONSTRUCT `query` makes of each document, in its place")
}

// readRecipe returns the checked text of the recipe, or "" if the flags give none.
func (a *app) readRecipe(ctx context.Context, f *recipeFlags) (string, error) {
	var text bytes.Buffer
	if f.file != "" {
		file, err := a.openInput(f.file)
		if err != nil {
			return "", err
		}
		defer file.Close()
		// A byte order mark, which some editors write, decides the encoding.
		if _, err := text.ReadFrom(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), recipe.MaxSource+1)); err != nil {
			return "", fmt.Errorf("reading the recipe: %w", err)
		}
	}
	source := f.rules.AppendTo(text.String())
	if source == "" && f.file == "" {
		return "", nil
	}
	err := recipe.Check(ctx, source)
	var fault *recipe.Error
	switch {
	case !errors.As(err, &fault):
		return source, err
	case f.file == "":
		return "", usagef("%s", fault.Reason)
	case fault.Line == 0:
		return "", fmt.Errorf("%s: %w", f.file, err)
	}
	return "", fmt.Errorf("%s:%d:%d: %s (line %[2]d, column %[3]d)", f.file, fault.Line, fault.Column, fault.Reason)
}

// A namedFlag collects values that are given as NAME=VALUE.
type namedFlag struct {
	values *map[string]string
	// unnamed is the name of a value that is given without one, if that is allowed.
	unnamed string
	resolve func(string) (string, error)
}

var leadingName = regexp.MustCompile(`^([\w.-]+)=(.*)$`)

func (f namedFlag) Type() string { return "string" }

func (f namedFlag) String() string { return strings.Join(slices.Sorted(maps.Keys(*f.values)), ",") }

func (f namedFlag) Set(text string) (err error) {
	name, value := f.unnamed, text
	if parts := leadingName.FindStringSubmatch(text); parts != nil {
		name, value = parts[1], parts[2]
	}
	if _, taken := (*f.values)[name]; taken || name == "" || value == "" {
		return errors.New("give each a name of its own, as in NAME=VALUE")
	}
	if *f.values == nil {
		*f.values = map[string]string{}
	}
	(*f.values)[name], err = f.resolve(value)
	return err
}

func destinationsFlag(flags *pflag.FlagSet, destinations *map[string]string) {
	resolve := func(target string) (string, error) {
		if destination.IsFile(target) {
			return filepath.Abs(target)
		}
		return target, nil
	}
	flags.Var(namedFlag{destinations, "default", resolve}, "to",
		"also send documents to `[NAME=]TARGET`: the URL of a Graph Store, a .nq file, or a folder; may be repeated")
}

// registerModels is for the commands that run recipes.
func (n *networkFlags) registerModels(flags *pflag.FlagSet) {
	resolve := func(url string) (string, error) { return url, httpcall.CheckURL(url) }
	flags.Var(namedFlag{values: &n.models, resolve: resolve}, "model", "let recipes call the HTTP service at `NAME=URL`; may be repeated")
	withEnvironment(flags, "model")
}

// access returns these flags as what the archive's owner grants to one request.
func (n *networkFlags) access() crawl.Access {
	return crawl.Access{AllowPrivate: n.allowPrivate, Proxy: n.proxy, Contact: n.contact, CAFile: n.caFile, Models: n.models}
}
