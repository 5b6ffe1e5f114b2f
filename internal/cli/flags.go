package cli

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/client"
	"github.com/lodestone/lodestone/rdfstore"
)

const (
	defaultData = "./lodestone-data"
	environment = "environment" // the annotation that names a flag's environment variable
)

// withEnvironment lets flags be set by environment variables such as LODESTONE_DATA.
func withEnvironment(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		variable := "LODESTONE_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		flag := flags.Lookup(name)
		flag.Annotations, flag.Usage = map[string][]string{environment: {variable}}, flag.Usage+" [$"+variable+"]"
	}
}

func readEnvironment(flags *pflag.FlagSet) (err error) {
	if flags.Changed("data") && flags.Changed("server") {
		return usagef("give --data or --server, not both")
	}
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed || flag.Name == "server" && flags.Changed("data") {
			return
		}
		for _, variable := range flag.Annotations[environment] {
			if value := os.Getenv(variable); value != "" && err == nil {
				if err = flag.Value.Set(value); err != nil {
					err = fmt.Errorf("%s: %w", variable, err)
				}
			}
		}
	})
	return err
}

// A parsedFlag is a flag value with functions that parse and print it.
type parsedFlag[T comparable] struct {
	target *T
	kind   string
	parse  func(string) (T, error)
	show   func(T) string
}

func (p parsedFlag[T]) Type() string { return p.kind }

func (p parsedFlag[T]) String() string {
	if *p.target == *new(T) {
		return ""
	}
	return p.show(*p.target)
}

func (p parsedFlag[T]) Set(text string) (err error) {
	*p.target, err = p.parse(text)
	return err
}

func durationFlag(target *time.Duration) pflag.Value {
	return parsedFlag[time.Duration]{target, "duration", units.ParseDuration, time.Duration.String}
}

func sizeFlag(target *int64) pflag.Value {
	return parsedFlag[int64]{target, "size", units.ParseBytes, units.Bytes}
}

// timeFlag reads a time with units.ParseTime or units.ParseUpperBound.
func timeFlag(target *time.Time, parse func(string, time.Time) (time.Time, error)) pflag.Value {
	return parsedFlag[time.Time]{target, "time", func(text string) (time.Time, error) { return parse(text, time.Now()) }, stamp}
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

func epochFlag(target *rdfstore.Epoch) pflag.Value {
	parse := func(text string) (epoch rdfstore.Epoch, err error) {
		err = epoch.UnmarshalText([]byte(text))
		return epoch, err
	}
	return parsedFlag[rdfstore.Epoch]{target, "epoch", parse, rdfstore.Epoch.String}
}

// momentFlags choose the moment that a command reads.
func momentFlags(flags *pflag.FlagSet, at *api.Moment) {
	flags.Var(timeFlag(&at.AsOf, units.ParseUpperBound), "as-of", `read the archive as of this time: 2026-03-01, RFC 3339, or "7d ago"`)
	flags.Var(epochFlag(&at.Epoch), "epoch", "read only what had been committed by this epoch, as an earlier answer reported it")
}

// parseFlags say how load and convert read files.
type parseFlags struct {
	client.ReadOptions
	choices      choiceFlags
	saveRejected string
	network      networkFlags
}

// readChoices reads the files that the flags name, and the contexts that lie beside the inputs.
func (r *parseFlags) readChoices(ctx context.Context, inputs []input) (ingest.Choices, error) {
	choices, err := r.choices.read(ctx)
	if err != nil {
		return choices, err
	}
	r.Tidy, r.FoldSchemaTo = choices.Tidy, choices.FoldSchemaTo
	if _, err := r.Parse(); err != nil {
		return choices, usage(err)
	}
	contextsBeside(ctx, inputs, r.Base, &choices)
	return choices, nil
}

func (r *parseFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&r.Base, "base", "", "the `IRI` that relative references are resolved against (default: the document's name)")
	flags.StringVar(&r.Syntax, "input-format", "", "the `syntax`, if the bytes are not to decide: ntriples, nquads, turtle, trig, rdfxml, jsonld or html")
	flags.BoolVar(&r.Strict, "strict", false, "follow the specifications to the letter, and take nothing from a file that has a fault")
	flags.BoolVar(&r.FoldSchema, "fold-schema", false, "rewrite https://schema.org/ as http://schema.org/")
	flags.BoolVar(&r.FetchContexts, "fetch-contexts", false, "fetch remote JSON-LD contexts; that of schema.org is built in")
	flags.StringArrayVar(&r.Limits, "limit", nil, "change a limit, as `NAME=VALUE`: "+api.LimitNames)
	flags.StringVar(&r.saveRejected, "save-rejected", "", "write the lines of rejected statements to this `file`, each after its place and reason")
	r.choices.register(flags)
	r.network.register(flags)
}
