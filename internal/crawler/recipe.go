package crawler

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/destination"
	"github.com/lodestone/lodestone/internal/archive/httpcall"
	"github.com/lodestone/lodestone/internal/archive/recipe"
)

// SetRecipe has a job use another recipe for the captures that it has yet to
// fetch, without a pause, and returns its version. The empty text means none.
func (js *Jobs) SetRecipe(ctx context.Context, id JobID, source string) (version int64, err error) {
	if err := checkRecipe(ctx, source); err != nil {
		return 0, err
	}
	err = js.change(ctx, id, func(tx *catalog.Tx, job *frontierdb.Job) error {
		if job.State == frontierdb.JobCancelled {
			return stateError("change the recipe of", job)
		}
		version, err = tx.Captures.AddRecipe(source, time.Now())
		job.Recipe = version
		return err
	})
	return version, err
}

func checkRecipe(ctx context.Context, source string) error {
	if source == "" {
		return nil
	}
	err := recipe.Check(ctx, source)
	if errors.As(err, new(*recipe.Error)) {
		return invalidError{fmt.Errorf("the recipe: %w", err)}
	}
	return err
}

var plainName = regexp.MustCompile(`^[\w.-]{1,64}$`)

// checkTargets checks destinations or models, by name.
func checkTargets(kind string, targets map[string]string, check func(string) error) error {
	for name, target := range targets {
		if !plainName.MatchString(name) {
			return invalidError{fmt.Errorf("the name of a %s has letters, digits, dots and dashes, unlike %q", kind, name)}
		}
		if err := check(target); err != nil {
			return invalidError{fmt.Errorf("the %s %q: %w", kind, name, err)}
		}
	}
	return nil
}

// checkGrants checks the models and files that a job would use.
func checkGrants(spec Spec, access Access) error {
	for name, target := range spec.Destinations {
		if destination.IsFile(target) && !access.WriteFiles {
			return invalidError{fmt.Errorf("the destination %q is a file, and a job that comes over the network may write none", name)}
		}
	}
	return checkTargets("model", access.Models, httpcall.CheckURL)
}
