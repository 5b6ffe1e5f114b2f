package ingest

import "github.com/lodestone/lodestone/internal/archive/catalog/capturedb"

// A problemQueue reports the problems of one document in its turn.
type problemQueue struct {
	loader   *Loader
	document string
	await    turn
	waiting  []capturedb.Problem
	inTurn   bool
}

func (q *problemQueue) add(p capturedb.Problem) {
	const mostWaiting = 256
	q.waiting = append(q.waiting, p)
	if q.inTurn || len(q.waiting) >= mostWaiting {
		q.flush()
	}
}

// flush waits for the turn, and reports what has been found.
func (q *problemQueue) flush() {
	q.inTurn = q.await() == nil
	for i := 0; q.inTurn && i < len(q.waiting); i++ {
		q.loader.reportProblem(q.document, q.waiting[i])
	}
	q.waiting = q.waiting[:0]
}

func (l *Loader) reportProblem(document string, found capturedb.Problem) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := Problem{document, found}
	if len(l.result.Problems) < resultProblems {
		l.result.Problems = append(l.result.Problems, p)
	}
	if l.opts.Report != nil {
		l.opts.Report(p)
	}
}
