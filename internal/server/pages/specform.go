package pages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lodestone/lodestone/crawl"
)

// A specForm holds what the forms for a crawl and for a source have in common, as it was typed.
type specForm struct {
	Seeds, Depth, Scope, Delay, MaxPages string
	OAIPMH, OAISets, CSW, Endpoints      string
	Render, Tidy                         bool
}

func specFormOf(spec crawl.Spec) specForm {
	f := specForm{
		Seeds: strings.Join(spec.Seeds, "\n"), Depth: strconv.Itoa(spec.Depth), Scope: string(spec.Scope),
		OAIPMH: spec.OAIPMH, OAISets: strings.Join(spec.OAISets, " "), CSW: spec.CSW, Endpoints: strings.Join(spec.Endpoints, " "),
		Render: spec.Render, Tidy: spec.Tidy,
	}
	if spec.Delay != crawl.DefaultSpec().Delay {
		f.Delay = interval(spec.Delay)
	}
	if spec.MaxPages > 0 {
		f.MaxPages = strconv.FormatInt(spec.MaxPages, 10)
	}
	return f
}

func readSpecForm(r *http.Request) specForm {
	return specForm{
		Seeds: formField(r, "seeds"), Depth: formField(r, "depth"), Scope: formField(r, "scope"), Delay: formField(r, "delay"), MaxPages: formField(r, "max-pages"),
		OAIPMH: formField(r, "oai-pmh"), OAISets: formField(r, "oai-sets"), CSW: formField(r, "csw"), Endpoints: formField(r, "endpoints"),
		Render: formField(r, "render") != "", Tidy: formField(r, "tidy") != "",
	}
}

// HasService reports whether the form names a service to harvest.
func (f specForm) HasService() bool { return f.OAIPMH+f.CSW+f.Endpoints != "" }

// applyTo sets the fields of a spec that the form has, and leaves the others as they are.
func (f specForm) applyTo(ctx context.Context, spec *crawl.Spec) (err error) {
	usual := crawl.DefaultSpec()
	if spec.Seeds, err = readSeeds(ctx, f.Seeds); err != nil {
		return err
	}
	if len(spec.Seeds) == 0 && !f.HasService() {
		return errors.New("give at least one URL to start from, or a service to harvest")
	}
	spec.OAIPMH, spec.OAISets, spec.CSW, spec.Endpoints = f.OAIPMH, strings.Fields(f.OAISets), f.CSW, strings.Fields(f.Endpoints)
	spec.Scope, spec.Delay, spec.Render, spec.Tidy = cmp.Or(crawl.Scope(f.Scope), usual.Scope), usual.Delay, f.Render, f.Tidy
	if spec.Depth, err = strconv.Atoi(cmp.Or(f.Depth, strconv.Itoa(usual.Depth))); err != nil {
		return fmt.Errorf("the depth is a whole number, not %q", f.Depth)
	}
	if spec.MaxPages, err = strconv.ParseInt(cmp.Or(f.MaxPages, "0"), 10, 64); err != nil {
		return fmt.Errorf("the most pages is a whole number, not %q", f.MaxPages)
	}
	if f.Delay != "" && spec.Delay.UnmarshalText([]byte(f.Delay)) != nil {
		return fmt.Errorf("the delay reads like 250ms or 2s, not %q", f.Delay)
	}
	return nil
}

// urlWord matches a word that can only be a URL, and not the rest of one that has a space in it.
var urlWord = regexp.MustCompile(`^(?i:https?://|[\w.-]+\.\w+(:\d+)?/)`)

// readSeeds reads seeds as a file of them is read, comments and all. It also takes several URLs on one line.
func readSeeds(ctx context.Context, text string) (seeds []string, err error) {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		uncommented, _, _ := strings.Cut(line, " #")
		if words := strings.Fields(uncommented); !slices.ContainsFunc(words, func(word string) bool { return !urlWord.MatchString(word) }) {
			lines[i] = strings.Join(words, "\n")
		}
	}
	var bad []crawl.BadSeed
	err = crawl.ReadSeeds(ctx, strings.NewReader(strings.Join(lines, "\n")), func(url string) error {
		seeds = append(seeds, url)
		return nil
	}, func(line crawl.BadSeed) { bad = append(bad, line) })
	if len(bad) > 0 {
		return nil, fmt.Errorf("%q cannot be crawled: %s", bad[0].Text, bad[0].Reason)
	}
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	return seeds, err
}
