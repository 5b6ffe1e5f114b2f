package protocol

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/algebra"
	"github.com/lodestone/lodestone/sparql/internal/plan"
)

func sampleQuestion() *Question {
	triple := &algebra.Node{Op: algebra.Triple, Pattern: algebra.Pattern{{Var: 1}, {Term: rdf.IRI("x:p")}, {Var: 2}}}
	test := algebra.Call("&&", algebra.Call("STRLEN", algebra.Var(2).Expr()), &algebra.Expr{Exists: triple})
	group := algebra.Node{Op: algebra.Group, Vars: []algebra.Var{1}, Aggregates: []algebra.Aggregate{{Var: 3, Func: "COUNT", Distinct: true, Star: []algebra.Var{2}}}}
	order := algebra.Node{Op: algebra.Order, Keys: []algebra.SortKey{{Var: 3, Descending: true}}}
	root := algebra.Node{Op: algebra.Slice, Offset: 5, Limit: algebra.NoLimit}.Over(order.Over(group.Over(algebra.Node{Op: algebra.Filter, Expr: test}.Over(triple))))
	return &Question{
		Method: Evaluate, Memory: 1 << 20, TempSpace: 1 << 24, Dataset: &algebra.Dataset{Named: []rdf.Term{rdf.IRI("x:g")}},
		Ranges:   []plan.IDRange{{First: 1, Last: index.MaxID}},
		Fragment: &Fragment{Names: algebra.Names{"", "s", "o", ""}, Node: root, Base: "x:", Inputs: []algebra.Var{1}, Outputs: []algebra.Var{3}, Set: true},
		Bindings: &Rows{N: 2, Columns: [][]index.ID{{1, index.Boolean(true)}}, Numbered: Terms{Text: rdf.IRI("x:s"), Ends: []int{4}}},
	}
}

func encode(t *testing.T, q *Question) []byte {
	encoded, err := q.Encode()
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestMessagesComeBackWholeAndChangeOnlyWithTheirVersion(t *testing.T) {
	question := encode(t, sampleQuestion())
	if got, err := DecodeQuestion(question); err != nil || !reflect.DeepEqual(got, sampleQuestion()) {
		t.Errorf("got %+v, %v", got, err)
	}
	rows := sampleQuestion().Bindings
	rows.Extends, rows.Sources = []int32{0, 7}, [][]rdf.Quad{nil, {{Subject: rdf.IRI("x:s")}}}
	answer := &Answer{Rows: rows, Size: plan.Size{Rows: 0.5}, Notes: Notes{TypeErrors: []TypeError{{"a", "b", 3}}}, Fault: "c"}
	var reply bytes.Buffer
	if err := answer.Write(&reply); err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprintf("%d %.8x", Version, sha256.Sum256(append(question, reply.Bytes()...))); got != "2 ecd0892b4f1104bc" {
		t.Errorf("the bytes have changed (%s): raise Version", got)
	}
	if got, err := ReadAnswer(&reply, 1<<20); err != nil || !reflect.DeepEqual(got, answer) {
		t.Errorf("got %+v, %v", got, err)
	}
	for size := range len(question) {
		if _, err := DecodeQuestion(question[:size]); err == nil {
			t.Errorf("the first %d bytes were taken for a question", size)
		}
	}
}

func TestWhatAShardDoesNotKnowIsRefused(t *testing.T) {
	question := string(encode(t, sampleQuestion()))
	for encoded, want := range map[string]string{
		"\x7f\x03\x01\x01\x08question":                       "has format version 1, and the shard reads version 2",
		strings.Replace(question, "plan\x02", "plan\x03", 1): "has format version 3, and the shard reads version 2",
		strings.Replace(question, "STRLEN", "STRREV", 1):     `the function "STRREV", which the shard does not know`,
		strings.Replace(question, "COUNT", "MODAL", 1):       `the aggregate "MODAL"`,
		strings.Replace(question, "slice", "pivot", 1):       `the operator "pivot"`,
	} {
		if _, err := DecodeQuestion([]byte(encoded)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
