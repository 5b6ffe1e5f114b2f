package sources

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"github.com/robfig/cron/v3"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive/catalog/sourcedb"
	"github.com/lodestone/lodestone/internal/archive/recipe"
	"github.com/lodestone/lodestone/internal/crawler"
)

// A Definition is what a user says about a source. In JSON and YAML, its own fields stand beside those of its Spec.
type Definition struct {
	Name string `json:"name"`
	// Schedule is a cron line, in UTC, in place of the Spec's Every. With neither, the source is run only on request.
	Schedule string `json:"schedule,omitempty"`
	// MaxRemoved is the most that one run may take away without being accepted.
	MaxRemoved Limit `json:"max_removed"`
	// RetractEmptyAfter, if not 0, retracts a page that has answered without data in so many runs in a row.
	RetractEmptyAfter int `json:"retract_empty_after,omitempty"`
	// Shapes are the texts of files of SHACL shapes, which its documents are checked against after each run.
	Shapes []string `json:"shapes,omitempty"`
	// RejectInvalid stores no version that violates the Shapes. Its URL fails instead.
	RejectInvalid bool `json:"reject_invalid,omitempty"`
	// Prune takes the place of the Spec's, and is on unless it is turned off.
	Prune bool `json:"prune"`
	crawl.Spec
}

// DefaultDefinition returns a Definition with every default, and no name or seeds.
func DefaultDefinition() Definition {
	return Definition{MaxRemoved: Limit{Share: defaultShare}, Prune: true, Spec: crawl.DefaultSpec()}
}

// fieldsOf returns a struct's fields by their names in JSON, with those of the structs that it embeds.
func fieldsOf(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			fields[name] = field
		}
	}
	return fields
}

var definitionFields = fieldsOf(reflect.TypeFor[Definition]())

// UnmarshalJSON fills in defaults, and refuses a field that it does not know.
func (d *Definition) UnmarshalJSON(text []byte) error {
	var values map[string]json.RawMessage
	if err := json.Unmarshal(text, &values); err != nil {
		return err
	}
	*d = DefaultDefinition()
	for _, key := range slices.Sorted(maps.Keys(values)) {
		field, known := definitionFields[key]
		if !known {
			return unknownKey(key, slices.Collect(maps.Keys(definitionFields)))
		}
		decoder := json.NewDecoder(bytes.NewReader(values[key]))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(reflect.ValueOf(d).Elem().FieldByIndex(field.Index).Addr().Interface()); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

// unknownKey returns the error for a key that is not among some, with the nearest that is.
func unknownKey(key string, known []string) error {
	slices.Sort(known)
	nearest := slices.MinFunc(known, func(a, b string) int {
		return cmp.Compare(levenshtein.ComputeDistance(strings.ToLower(key), a), levenshtein.ComputeDistance(strings.ToLower(key), b))
	})
	return fmt.Errorf("there is no key %q: the nearest is %q", key, nearest)
}

func definitionOf(row *sourcedb.Source) (d Definition, err error) {
	if err := json.Unmarshal([]byte(row.Definition), &d); err != nil {
		return d, fmt.Errorf("reading the source %s: %w", row.Name, err)
	}
	return d, nil
}

// A keyError is a fault in the value of one key.
type keyError struct {
	key string
	error
}

var sourceName = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN_.-]{0,99}$`)

// normalize checks a definition, and gives it one spelling.
func (d *Definition) normalize(ctx context.Context, access crawl.Access) (err error) {
	switch {
	case d.Name == "":
		return errors.New("a source needs a name")
	case !sourceName.MatchString(d.Name):
		return keyError{"name", fmt.Errorf("a name is a letter or digit, and then up to 99 more or dots, hyphens and underscores, not %q", d.Name)}
	case d.Schedule != "" && d.Every != 0:
		return keyError{"schedule", errors.New("give every or schedule, not both")}
	case d.RetractEmptyAfter < 0:
		return keyError{"retract_empty_after", errors.New("a number of runs cannot be negative")}
	}
	if d.Schedule != "" {
		if _, err := parseCron(d.Schedule); err != nil {
			return keyError{"schedule", err}
		}
	}
	if len(d.Shapes) > 0 {
		if _, err := CompileShapes(ctx, d.Shapes); err != nil {
			return keyError{"shapes", err}
		}
	}
	if d.RejectInvalid && len(d.Shapes) > 0 {
		text, err := d.recipeWithShapes(ctx)
		if err := cmp.Or(err, recipe.Check(ctx, text)); err != nil {
			return keyError{"reject_invalid", fmt.Errorf("the recipe that rejects invalid documents: %w", err)}
		}
	}
	d.Spec, err = crawler.CheckRun(ctx, d.Spec, access)
	return err
}

func parseCron(line string) (schedule cron.Schedule, err error) {
	if strings.Contains(line, "TZ=") {
		err = errors.New("it is always in UTC")
	} else if schedule, err = cron.ParseStandard(withSundayAsZero(line)); err == nil && schedule.Next(time.Now().UTC()).IsZero() {
		err = errors.New("no day matches it")
	}
	if err != nil {
		return nil, fmt.Errorf(`%q is not a cron line such as "0 3 * * 0" (minute, hour, day, month, weekday): %w`, line, err)
	}
	return schedule, nil
}

// withSundayAsZero rewrites the weekday 7, which crontab takes for Sunday and the library refuses.
func withSundayAsZero(line string) string {
	fields := strings.Fields(line)
	if len(fields) != 5 {
		return line
	}
	days := strings.Split(fields[4], ",")
	for i, day := range days {
		if day == "7" {
			days[i] = "0"
		} else if first, isRange := strings.CutSuffix(day, "-7"); isRange {
			days[i] = first + "-6,0"
		}
	}
	return strings.Join(fields[:4], " ") + " " + strings.Join(days, ",")
}

// nextRun returns when a source that last ran at one time is due, or the zero time if never. Runs that were missed are not made up one by one.
func (d *Definition) nextRun(last, now time.Time) time.Time {
	if d.Every > 0 && last.IsZero() {
		return now
	}
	if d.Every > 0 {
		return last.Add(time.Duration(d.Every))
	}
	if d.Schedule == "" {
		return time.Time{}
	}
	schedule, err := parseCron(d.Schedule)
	if err != nil { // it was checked when it was stored
		return time.Time{}
	}
	return schedule.Next(now.UTC())
}

// jobSpec returns the request for one run.
func (d *Definition) jobSpec(ctx context.Context) (spec crawl.Spec, err error) {
	spec = d.Spec
	spec.Prune = d.Prune
	spec.Recipe, err = d.recipeWithShapes(ctx)
	return spec, err
}

func (d *Definition) limits() sourcedb.Limits {
	limits := sourcedb.Limits{Share: d.MaxRemoved.Share / 100, EmptyRuns: d.RetractEmptyAfter}
	if d.MaxRemoved.IsNumber {
		limits.Share, limits.Documents = defaultShare/100.0, &d.MaxRemoved.Documents
	}
	return limits
}

const defaultShare = 50

// A Limit is a share, written as "20%", or a number of documents.
type Limit struct {
	Share     float64 // in percent
	Documents int64
	IsNumber  bool
}

// MarshalText implements encoding.TextMarshaler.
func (l Limit) MarshalText() ([]byte, error) {
	if l.IsNumber {
		return strconv.AppendInt(nil, l.Documents, 10), nil
	}
	return append(strconv.AppendFloat(nil, l.Share, 'f', -1, 64), '%'), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (l *Limit) UnmarshalText(text []byte) (err error) {
	number, isShare := strings.CutSuffix(string(text), "%")
	*l = Limit{IsNumber: !isShare}
	if isShare {
		l.Share, err = strconv.ParseFloat(strings.TrimSpace(number), 64)
	} else {
		l.Documents, err = strconv.ParseInt(number, 10, 64)
	}
	if err != nil || l.Documents < 0 || !(l.Share >= 0 && l.Share <= 100) {
		return fmt.Errorf("%q is neither a share such as 20%% nor a whole number of documents", text)
	}
	return nil
}

// UnmarshalJSON takes a number with or without quotes.
func (l *Limit) UnmarshalJSON(text []byte) error { return l.UnmarshalText(bytes.Trim(text, `"`)) }
