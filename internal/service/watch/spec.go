// Package watch keeps queries standing over an archive: watches, windows in
// event time, derived graphs and subscriptions to trends.
//
// The store can be read at any past epoch, so a watch's durable state is little
// more than the epoch that it has reached. An Engine moves each watch on, and
// writes its events and its new epoch in one transaction of the catalog.
// Watches, which any process may use, adds and removes them and reads their events.
package watch

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/internal/service/watch/push"
	"github.com/lodestone/lodestone/internal/service/watch/trend"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
)

// A Spec asks for a watch.
type Spec struct {
	// Name is the watch's number if it is left out.
	Name  string `json:"name,omitempty"`
	Query string `json:"query,omitempty"`
	// From is a past event time to start at. Initial delivers the first answer whole.
	From    time.Time `json:"from,omitzero"`
	Initial bool      `json:"initial,omitempty"`

	// Window, if set, has the query answered over what was captured in each such
	// stretch of event time. One starts every Slide, which by default is as long.
	Window crawl.Duration `json:"window,omitempty"`
	Slide  crawl.Duration `json:"slide,omitempty"`
	Late   LatePolicy     `json:"late,omitempty"`

	// Into is the graph that a CONSTRUCT keeps up to date.
	Into string `json:"into,omitempty"`

	// Trends, in place of a Query, subscribes to the spikes and dips of the subjects that By and Key choose.
	Trends bool            `json:"trends,omitempty"`
	By     trend.Dimension `json:"by,omitempty"`
	Key    string          `json:"key,omitempty"`

	// Health, in place of a Query, subscribes to changes in the health of named sources: of one Source, or of all.
	Health bool   `json:"health,omitempty"`
	Source string `json:"source,omitempty"`

	// Webhook is a URL to post events to, signed with Secret. Afterwards only its origin is shown.
	Webhook string `json:"webhook,omitempty"`
	Secret  string `json:"secret,omitempty"`
	// Subject is a NATS subject to publish events on.
	Subject string `json:"nats_subject,omitempty"`
}

// A LatePolicy says what becomes of data for a window that has closed. Either way it is counted.
type LatePolicy string

// The policies.
const (
	Correct LatePolicy = "correct"
	Drop    LatePolicy = "drop"
)

// Errors that callers act on are wrapped around these.
var (
	ErrInvalid  = errors.New("the watch cannot be added")
	ErrConflict = errors.New("the watch does not fit with the others")
)

const (
	queryBase = "http://localhost/sparql"
	// maxOverlap is how many sliding windows one instant may lie in.
	maxOverlap = 1000
	minWindow  = crawl.Duration(time.Millisecond)
)

var watchName = regexp.MustCompile(`^[A-Za-z][\w.-]{0,63}$`)

// normalize checks a Spec, and fills in its defaults.
func (s *Spec) normalize(now time.Time) error {
	if s.Trends {
		s.Window = cmp.Or(s.Window, crawl.Duration(time.Hour))
	}
	switch {
	case s.Name != "" && !watchName.MatchString(s.Name):
		return fmt.Errorf("a name is a letter and then up to 63 letters, digits, dots, hyphens and underscores, not %q", s.Name)
	case s.From.After(now):
		return errors.New("it cannot start from a time in the future")
	case s.Webhook != "" && s.Subject != "":
		return errors.New("give a webhook or a NATS subject, not both")
	case s.Webhook == "" && s.Secret != "":
		return errors.New("a secret goes with a webhook")
	}
	s.From = s.From.UTC().Truncate(time.Microsecond)
	return cmp.Or(s.normalizeWindow(), s.checkQuery(), s.normalizeReceiver())
}

func (s *Spec) normalizeWindow() error {
	if s.Window == 0 || s.Trends {
		if s.Slide != 0 || s.Late != "" {
			return errors.New("slide and late go with a query that has a window")
		}
		if s.Window == 0 {
			return nil
		}
	} else {
		s.Slide, s.Late = cmp.Or(s.Slide, s.Window), cmp.Or(s.Late, Correct)
	}
	switch slide := cmp.Or(s.Slide, s.Window); {
	case s.Window < minWindow || slide < minWindow || s.Window%minWindow != 0 || slide%minWindow != 0:
		return errors.New("a window and its slide are whole milliseconds, at least one")
	case slide > s.Window || s.Window/slide > maxOverlap:
		return fmt.Errorf("the slide must be no longer than the window, and at least 1/%d of it", maxOverlap)
	case !s.Trends && s.Late != Correct && s.Late != Drop:
		return fmt.Errorf("late is %q or %q, not %q", Correct, Drop, s.Late)
	case s.Initial:
		return errors.New("windows have no initial answer: start from a past time instead")
	}
	return nil
}

func (s *Spec) checkQuery() error {
	if s.Health {
		if *s != (Spec{Name: s.Name, Health: true, Source: s.Source, Webhook: s.Webhook, Secret: s.Secret, Subject: s.Subject}) {
			return errors.New("a subscription to health takes only a name, a source and a receiver")
		}
		return nil
	}
	if s.Source != "" {
		return errors.New("a source goes with a subscription to health")
	}
	if s.Trends {
		if s.Query != "" || s.Into != "" {
			return errors.New("a subscription to trends has no query and derives no graph")
		}
		_, err := trend.ParseDimension(string(s.By))
		return err
	}
	if s.Query == "" {
		return errors.New("give a query, or ask for trends or health")
	}
	query, err := sparql.Parse(s.Query, queryBase)
	switch {
	case err != nil:
		return fmt.Errorf("in the query: %w", err)
	case s.By != "" || s.Key != "":
		return errors.New("by and key go with trends")
	case query.Volatile():
		return errors.New("the query uses NOW, RAND, UUID, STRUUID, BNODE or SERVICE, so its answer would change while the archive does not")
	case lineage.Named(s.Query, nil) && (s.Window != 0 || s.Into != "" || !s.From.IsZero()):
		return errors.New("a watch on the lineage graph starts from the present, has no window, and derives no graph")
	case s.Into == "":
		return nil
	case query.Form() != sparql.Construct:
		return errors.New("a derived graph needs a CONSTRUCT query")
	case !rdf.IsAbsolute(s.Into) || notInIRI.MatchString(s.Into):
		return fmt.Errorf("a derived graph is named by an absolute IRI, not by %q", s.Into)
	case !s.From.IsZero() && s.Window == 0:
		return errors.New("a derived graph starts from the present, unless it has a window")
	}
	return nil
}

var notInIRI = regexp.MustCompile("[\x00-\x20<>\"{}|^`\\\\]")

func (s *Spec) normalizeReceiver() error {
	switch {
	case s.Subject != "":
		return push.CheckSubject(s.Subject)
	case s.Webhook != "":
		s.Secret = cmp.Or(s.Secret, push.NewSecret())
		return push.CheckWebhook(s.Webhook, s.Secret)
	}
	return nil
}

// secrets is the part of a request that is kept but never shown.
type secrets struct {
	Webhook string       `json:"webhook,omitempty"`
	Secret  string       `json:"secret,omitempty"`
	Network crawl.Access `json:"network"`
}
