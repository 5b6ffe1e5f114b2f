package exec

import (
	"context"
	"errors"
	"io"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/sparql/internal/protocol"
)

// A request is a question, and the place for its answer. It implements index.Request.
type request struct {
	question protocol.Question
	budget   *Budget
	caller   caller // for a fragment
	answer   protocol.Answer
}

// A caller is the coordinator, as a fragment at work sees it.
type caller interface {
	// take is given solutions, and may keep them.
	take(*protocol.Rows) error
	// next is told that some bindings have had all their solutions. It waits for more, and returns nil if there are none.
	next(protocol.Notes) (*protocol.Rows, error)
}

// askShard puts a question to a shard, wherever that is. Only a fragment needs a caller.
func (m *machine) askShard(ctx context.Context, shard index.Shard, q protocol.Question, c caller) (protocol.Answer, error) {
	q.Memory, q.TempSpace = m.budget.Limit, m.budget.TempLimit
	r := &request{question: q, budget: m.budget, caller: c}
	err := shard.Do(ctx, r)
	return r.answer, err
}

func (r *request) Run(ctx context.Context, source index.Source) (err error) {
	switch q := &r.question; q.Method {
	case protocol.Size:
		m := newMachine(ctx, source, q.Dataset, false, r.budget)
		defer m.close()
		r.answer.Size, err = m.store.Size(q.Pattern, q.Ranges)
	case protocol.Graphs:
		r.answer.Terms, err = graphNames(source)
	case protocol.HasGraph:
		r.answer.Has, err = hasGraphNamed(source, q.Graph)
	case protocol.Evaluate:
		m := newMachine(ctx, source, q.Dataset, q.Fragment.Why, r.budget)
		defer m.close()
		r.answer.Notes, err = m.evaluateFragment(q.Fragment, q.Bindings, r.caller)
	case protocol.Spellings:
		r.answer.Terms, err = spellings(source, q.Pattern)
	}
	return err
}

func (r *request) Encode() ([]byte, error) { return r.question.Encode() }

var errNoFollowUps = errors.New("the way to the shard carries one request at a time")

func (r *request) ReadReply(reply io.Reader) error {
	for {
		// A batch of long terms may pass a small budget for a moment, as it does within one process.
		answer, err := protocol.ReadAnswer(reply, max(r.budget.Limit, 1<<30))
		switch {
		case err != nil:
		case answer.OverBudget:
			err = r.budget.Exceeded
		case answer.Fault != "":
			err = answer.Fault
		case answer.Rows != nil && r.caller != nil:
			err = r.caller.take(answer.Rows)
		case !takesMore(&r.question):
			r.answer = *answer
			return nil
		default:
			var more *protocol.Rows
			if more, err = r.caller.next(answer.Notes); more == nil {
				return err
			}
			err = errNoFollowUps
			if open, ok := reply.(index.OpenReply); ok {
				err = open.FollowUp(more.Encode())
			}
		}
		if err != nil {
			return err
		}
	}
}

// takesMore reports whether further bindings may follow a question's own.
func takesMore(q *protocol.Question) bool { return q.Fragment != nil && len(q.Fragment.Inputs) > 0 }

// A distantCaller is a coordinator in another process.
type distantCaller struct{ reply io.Writer }

func (c distantCaller) take(rows *protocol.Rows) error {
	return (&protocol.Answer{Rows: rows}).Write(c.reply)
}

func (c distantCaller) next(notes protocol.Notes) (*protocol.Rows, error) {
	open, ok := c.reply.(index.OpenRequest)
	if err := (&protocol.Answer{Notes: notes}).Write(c.reply); err != nil || !ok {
		return nil, err
	}
	encoded, err := open.AwaitFollowUp()
	if err != nil {
		return nil, err
	}
	return protocol.DecodeRows(encoded)
}

var errOverBudget = errors.New("over the memory budget")

// Answer runs a request that was encoded in another process, and writes the reply.
func Answer(ctx context.Context, source index.Source, encoded []byte, reply io.Writer) error {
	q, err := protocol.DecodeQuestion(encoded)
	if err != nil {
		return err
	}
	r := &request{question: *q, caller: distantCaller{reply}}
	r.budget = &Budget{Limit: q.Memory, Exceeded: errOverBudget, TempLimit: q.TempSpace, TempExceeded: errOverBudget}
	err = r.Run(ctx, source)
	r.answer.OverBudget = errors.Is(err, errOverBudget)
	if err == nil && takesMore(q) || err != nil && !r.answer.OverBudget && !errors.As(err, &r.answer.Fault) {
		return err
	}
	return r.answer.Write(reply)
}
