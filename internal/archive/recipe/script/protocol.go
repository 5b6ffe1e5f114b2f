// Package script runs the Starlark of recipes. Starlark counts steps, but bounds
// neither memory nor the time of one built-in, so scripts run in child processes
// that can be ended. A child is this same program, and learns of a document only
// by asking its parent. Only a script that is plainly bounded runs without one.
package script

import (
	"fmt"
	"time"

	"github.com/lodestone/lodestone/rdf"
)

// Limits bound what a script does for one link or one document.
type Limits struct {
	Steps  uint64
	Time   time.Duration
	Memory int64
}

// A Features is what a script turned out to define and to use.
type Features struct {
	Visit, Filter, Batch, Route bool
	KeepIf, Reshape             string
	RequireShapes               string
	Keywords                    []string
	// Attributes holds every name that follows a dot. If Reflects is set, the script may use any other too.
	Attributes map[string]bool
	Reflects   bool
	// Bounded is set if its text shows that it cannot come near the limits on a small task.
	Bounded bool
}

// A Link is the argument of visit.
type Link struct {
	URL, Via, Relation, Predicate string
	Depth                         int
}

// Facts are what a script knows of a capture without asking.
type Facts struct {
	URL, MediaType, Syntax, Digest, Outcome string
	Status                                  int
	Size                                    int64
	Time                                    time.Time
}

// A Task is either links to judge or a document to process.
type Task struct {
	Links []Link
	Doc   Facts
	// Text, unless it is empty, saves the script from asking for it.
	Text string
}

// A Call is the outcome of calling one of a script's functions.
type Call struct {
	Function string
	// Yes is the answer of visit or filter.
	Yes     bool
	Reasons []string
	Fault   string
}

// A Result is the outcome of a Task.
type Result struct {
	// Calls has one for each link, or one for each function that a document reached.
	Calls        []Call
	Triples      []rdf.Quad
	Destinations []string
	Printed      []string
}

// A Topic is what a Question is about.
type Topic int

// The topics.
const (
	AboutFacts Topic = iota + 1
	AboutText
	AboutAsk
	AboutSelect
	AboutConstruct
	AboutModel
)

// A Question is a script's call for something outside it.
type Question struct {
	Topic Topic
	// Back is how many captures before the present one the question is about.
	Back int
	// Text is a query, or the JSON input of the Model.
	Text, Model string
}

// An Answer has the fields that its Question's Topic calls for, or a Fault.
type Answer struct {
	// Yes is the answer to an ASK, or says that there is such a capture.
	Yes       bool
	Facts     Facts
	Text      string
	Variables []string
	Rows      [][]rdf.Term
	Fault     string
}

// An Error is a fault in a script's text.
type Error struct {
	Line, Column int
	Reason       string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Reason
	}
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Reason)
}

// A child is sent a loadRequest, and answers with a loadReply. Then it is sent one
// Task after another. To each it replies with reports, and is sent an Answer for
// every report that has a question.
type (
	loadRequest struct {
		Source string
		Limits Limits
	}
	loadReply struct {
		Shape Features
		Error *Error
	}
	report struct {
		Question Question
		Result   Result
	}
)
