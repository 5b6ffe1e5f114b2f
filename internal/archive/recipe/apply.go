package recipe

import (
	"context"
	"fmt"
	"strings"

	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/recipe/script"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql"
)

// A Document is a capture as a recipe sees it. Its functions may be called more than once.
type Document struct {
	Facts
	Text  func() (string, error)
	Graph func() (sparql.Dataset, error)
	// Previous returns the preceding capture by event time, or nil.
	Previous func() (*Document, error)
}

// A Result is what a recipe made of a document.
type Result struct {
	// Rejection is why the document is not to be kept, or "".
	Rejection string
	// Triples are added to the document's own or, if the recipe reshapes, replace them.
	Triples []rdf.Quad
	// Routed is set if the recipe chose the Destinations.
	Routed       bool
	Destinations []string
	Decisions    []capturedb.Decision
	Printed      []string
}

// A run is the state of one call of Apply.
type run struct {
	*Recipe
	Result
	doc    *Document
	models *Models
	// answerErr is why the script's last question got no answer, which the script knows only as text.
	answerErr error
}

// A scriptError is a script's, with its cause outside the script if it has one.
type scriptError struct {
	text  string
	cause error
}

func (f scriptError) Error() string { return f.text }
func (f scriptError) Unwrap() error { return f.cause }

// Apply takes a document through keywords, keep_if, filter, batch, route, reshape and
// require_shapes. After an error, the result has only the decisions and printed lines so far.
func (r *Recipe) Apply(ctx context.Context, doc *Document, models *Models) (Result, error) {
	a := &run{Recipe: r, doc: doc, models: models}
	for _, step := range [...]func(context.Context) error{a.findKeywords, a.keepIf, a.runScript, a.reshape, a.requireShapes} {
		if err := step(ctx); err != nil {
			return Result{Decisions: a.Decisions, Printed: a.Printed}, fmt.Errorf("%s failed: %w", r.name(), err)
		}
		if a.Rejection != "" {
			break
		}
	}
	return a.Result, nil
}

func (a *run) decide(operator, output, reason string) {
	a.Decisions = append(a.Decisions, capturedb.Decision{Operator: operator, Input: "the document", Output: output, Reason: reason})
}

func (a *run) keepOrReject(operator string, keep bool, reason string) {
	if keep {
		a.decide(operator, "kept", reason)
		return
	}
	a.decide(operator, "rejected", reason)
	a.Rejection = a.name() + ": " + reason
}

func (a *run) findKeywords(context.Context) error {
	if a.script.Keywords == nil {
		return nil
	}
	text, err := a.doc.Text()
	if err != nil {
		return err
	}
	if found := locateWords(text, a.script.Keywords); found != nil {
		a.keepOrReject("keywords", true, "it has "+strings.Join(found, "; "))
	} else {
		a.keepOrReject("keywords", false, "it has none of the keywords")
	}
	return nil
}

func (a *run) keepIf(ctx context.Context) error {
	if a.script.KeepIf == "" {
		return nil
	}
	answer, err := a.applyRule(ctx, a.script.KeepIf, sparql.Ask)
	if err != nil {
		return fmt.Errorf("keep_if: %w", err)
	}
	verb := "this does not hold: "
	if answer.Yes {
		verb = "this holds: "
	}
	a.keepOrReject("keep_if", answer.Yes, verb+abbreviate(a.script.KeepIf))
	return nil
}

func (a *run) reshape(ctx context.Context) error {
	if a.script.Reshape == "" {
		return nil
	}
	answer, err := a.applyRule(ctx, a.script.Reshape, sparql.Construct)
	if err != nil {
		return fmt.Errorf("reshape: %w", err)
	}
	for _, row := range answer.Rows {
		a.Triples = append(a.Triples, rdf.Quad{Subject: row[0], Predicate: row[1], Object: row[2]})
	}
	a.decide("reshape", fmt.Sprint("triples made: ", len(answer.Rows)), abbreviate(a.script.Reshape))
	if len(a.Triples) == 0 {
		a.Rejection = a.name() + ": reshaping left no statement"
	}
	return nil
}

var errSlowRule = fmt.Errorf("the query ran for longer than its limit of %v", limits.Time)

func (a *run) applyRule(ctx context.Context, query string, form sparql.Form) (script.Answer, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limits.Time, errSlowRule)
	defer cancel()
	return a.query(ctx, a.doc, query, form)
}

// abbreviate puts a query on one short line, for it is kept with every capture.
func abbreviate(query string) string {
	const longest = 200
	query = strings.Join(strings.Fields(query), " ")
	if len(query) > longest {
		return strings.ToValidUTF8(query[:longest], "") + "…"
	}
	return query
}

func (a *run) runScript(ctx context.Context) error {
	const sentUnasked = 64 << 10
	if !a.scripted() {
		return nil
	}
	task := script.Task{Doc: a.doc.Facts}
	if a.uses("text") && a.doc.Size <= sentUnasked {
		task.Text, _ = a.doc.Text() // an error comes again if the script asks
	}
	result, err := a.script.Run(ctx, task, func(ctx context.Context, q script.Question) script.Answer {
		answer, err := a.answer(ctx, q)
		a.answerErr = err
		if err != nil {
			return script.Answer{Fault: err.Error()}
		}
		return answer
	})
	a.Printed, a.Triples, a.Destinations = result.Printed, result.Triples, result.Destinations
	for _, call := range result.Calls {
		switch {
		case call.Fault != "":
			return scriptError{call.Fault, a.answerErr}
		case call.Function == "filter":
			a.keepOrReject("filter", call.Yes, joinReasons(call))
		case call.Function == "batch" && len(a.Triples)+len(call.Reasons) > 0:
			a.decide("batch", fmt.Sprint("triples added: ", len(a.Triples)), joinReasons(call))
		case call.Function == "route":
			a.Routed = true
			a.decide("route", strings.Join(append([]string{"the archive"}, a.Destinations...), ", "), joinReasons(call))
		}
	}
	return err
}

func (a *run) answer(ctx context.Context, q script.Question) (answer script.Answer, err error) {
	doc := a.doc
	for range q.Back {
		doc, err = doc.Previous()
		if doc == nil {
			return answer, err
		}
	}
	switch q.Topic {
	case script.AboutFacts:
		answer.Yes, answer.Facts = true, doc.Facts
	case script.AboutText:
		answer.Text, err = doc.Text()
	case script.AboutAsk:
		return a.query(ctx, doc, q.Text, sparql.Ask)
	case script.AboutSelect:
		return a.query(ctx, doc, q.Text, sparql.Select)
	case script.AboutConstruct:
		return a.query(ctx, doc, q.Text, sparql.Construct)
	case script.AboutModel:
		answer.Text, err = a.askModel(ctx, q.Model, q.Text)
	}
	return answer, err
}
