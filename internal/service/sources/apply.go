package sources

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/sourcedb"
	"github.com/lodestone/lodestone/internal/archive/httpcall"
	"github.com/lodestone/lodestone/internal/crawler"
)

// An Application is the sources of a file.
type Application struct {
	Sources []Definition `json:"sources"`
	// DryRun only says what would change.
	DryRun bool `json:"dry_run,omitempty"`
}

// An Edit is what was done to one source.
type Edit struct {
	Name string `json:"name"`
	// Change is created, edited, resumed, paused or unchanged.
	Change string `json:"change"`
	// Keys are those whose values were edited.
	Keys []string `json:"keys,omitempty"`
}

// Unchanged is the Change of a source that was as it should be.
const Unchanged = "unchanged"

const created = "created"

var errDryRun = errors.New("a dry run")

// Apply makes the sources match a file, wholly or not at all. Those that came from a file
// earlier, and are not in this one, are paused. access is what their runs are granted.
func (s *Service) Apply(ctx context.Context, a Application, access crawl.Access) (edits []Edit, err error) {
	if a.Sources == nil {
		return nil, invalidf(`give a list of "sources"; an empty one pauses all that came from a file`)
	}
	named := map[string]bool{}
	for i := range a.Sources {
		d := &a.Sources[i]
		if err := d.normalize(ctx, access); err != nil {
			return nil, invalidf("the source %q: %w", d.Name, err)
		}
		if named[d.Name] {
			return nil, invalidf("the name %q is repeated", d.Name)
		}
		named[d.Name] = true
	}
	err = s.catalog.Update(ctx, func(tx *catalog.Tx) error {
		edits = []Edit{}
		for i := range a.Sources {
			edit, err := put(ctx, tx, &a.Sources[i], access, true)
			if err != nil {
				return err
			}
			edits = append(edits, edit)
		}
		paused, err := pauseOthers(ctx, tx, named)
		edits = append(edits, paused...)
		if err == nil && a.DryRun {
			return errDryRun
		}
		return err
	})
	if errors.Is(err, errDryRun) {
		err = nil
	}
	return edits, err
}

func pauseOthers(ctx context.Context, tx *catalog.Tx, named map[string]bool) (edits []Edit, err error) {
	all, err := tx.Sources.All(ctx)
	for i := 0; err == nil && i < len(all); i++ {
		row := &all[i]
		if !row.FromFile || named[row.Name] {
			continue
		}
		row.FromFile = false
		if row.State != sourcedb.Active {
			err = tx.Sources.Save(row)
			continue
		}
		edits, err = append(edits, Edit{Name: row.Name, Change: "paused"}), pause(ctx, tx, row, "it has left the file")
	}
	return edits, err
}

// Put adds or edits one source. A header whose value is the one that reports show keeps the value that it has.
func (s *Service) Put(ctx context.Context, d Definition, access crawl.Access) (Edit, error) {
	return s.save(ctx, d, access, true)
}

// Add is Put, but refuses a name that is taken.
func (s *Service) Add(ctx context.Context, d Definition, access crawl.Access) (Edit, error) {
	return s.save(ctx, d, access, false)
}

func (s *Service) save(ctx context.Context, d Definition, access crawl.Access, mayEdit bool) (edit Edit, err error) {
	if err := d.normalize(ctx, access); err != nil {
		return edit, invalidf("the source %q: %w", d.Name, err)
	}
	err = s.catalog.Update(ctx, func(tx *catalog.Tx) error {
		edit, err = put(ctx, tx, &d, access, false)
		if err == nil && !mayEdit && edit.Change != created {
			return invalidf("there is a source named %s already: edit that one, or choose another name", d.Name)
		}
		return err
	})
	return edit, err
}

// A Saved is a source's definition without its secrets, and what Put would change beside it.
type Saved struct {
	Definition
	Health Health
	// FromFile is set while a file has it. HasGrants is set if it is allowed more than a source that comes through the API.
	FromFile, HasGrants bool
}

// Saved returns a source as it may be edited and given to Put.
func (s *Service) Saved(ctx context.Context, name string) (Saved, error) {
	row, err := s.catalog.Sources.ByName(ctx, name)
	if err != nil {
		return Saved{}, err
	}
	d, err := definitionOf(&row)
	crawler.HideSecrets(&d.Spec)
	return Saved{d, healthOf(&row), row.FromFile, row.Access != string(encode(crawl.Access{}))}, err
}

// put saves a definition. A source that was paused or retired stays so, unless it is edited or comes back into the file.
func put(ctx context.Context, tx *catalog.Tx, d *Definition, access crawl.Access, fromFile bool) (Edit, error) {
	row, err := tx.Sources.ByName(ctx, d.Name)
	if errors.Is(err, catalog.ErrNotFound) {
		row = sourcedb.Source{Name: d.Name, Definition: string(encode(d)), Access: string(encode(access)), FromFile: fromFile, Health: string(NeverRun), Edited: time.Now()}
		activate(&row, d)
		return Edit{Name: d.Name, Change: created}, tx.Sources.Save(&row)
	}
	if err != nil {
		return Edit{}, err
	}
	old, err := definitionOf(&row)
	if err != nil {
		return Edit{}, err
	}
	d.keepHiddenSecrets(&old)
	edit := Edit{Name: d.Name, Change: Unchanged, Keys: changedKeys(&old, d)}
	isEdited, returns := len(edit.Keys) > 0, fromFile && !row.FromFile
	if row.Access != string(encode(access)) {
		edit.Keys = append(edit.Keys, "access")
	}
	wakes := row.State != sourcedb.Active && (isEdited || returns)
	if wakes {
		edit.Change = "resumed"
	} else if len(edit.Keys) > 0 {
		edit.Change = "edited"
	}
	return edit, change(ctx, tx, &row, "it was applied again", func() {
		row.Definition, row.Access, row.FromFile = string(encode(d)), string(encode(access)), row.FromFile || fromFile
		if isEdited {
			row.Edited = time.Now()
		}
		if wakes || old.Every != d.Every || old.Schedule != d.Schedule {
			activate(&row, d)
		}
	})
}

func (d *Definition) keepHiddenSecrets(old *Definition) {
	for host, fields := range d.Headers {
		for name, value := range fields {
			if value == crawler.Hidden {
				fields[name] = cmp.Or(old.Headers[host][name], value)
			}
		}
	}
	for name, target := range d.Destinations {
		if target == httpcall.Redacted(old.Destinations[name]) {
			d.Destinations[name] = old.Destinations[name]
		}
	}
}

func changedKeys(old, next *Definition) (keys []string) {
	var was, is map[string]json.RawMessage
	_, _ = json.Unmarshal(encode(old), &was), json.Unmarshal(encode(next), &is) // both are objects
	for _, key := range slices.Sorted(maps.Keys(definitionFields)) {
		if !bytes.Equal(was[key], is[key]) {
			keys = append(keys, key)
		}
	}
	return keys
}
