package frontier

import (
	"fmt"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

const (
	// lookahead is how many URLs of a queue are taken into memory at a time.
	lookahead = 64
	// A host that is fetching fast has up to this many tasks read together.
	firstTasks, mostTasks = 4, 32
)

// A lane is the head of one job's queue.
type lane struct {
	job  *Job
	head []frontierdb.DueURL
	read time.Time // when head was read; zero if it is out of date
	// whole is set if the queue has no due URL beyond head, and passedOver if it had some that were taken.
	whole, passedOver bool

	// tasks holds some of the head's, as they were at tasksRead. The next read is of tasksAtOnce.
	tasks       []frontierdb.Task
	tasksRead   time.Time
	tasksAtOnce int
}

// revise takes a change of the queue into account.
func (l *lane) revise(c *frontierdb.QueueChange) {
	l.whole = false
	if len(l.head) == 0 || c.Priority > l.head[len(l.head)-1].Priority {
		l.read = time.Time{}
	}
	l.tasks = slices.DeleteFunc(l.tasks, func(t frontierdb.Task) bool { return slices.Contains(c.Revised, t.ID) })
}

// needsReading reports whether the catalog may have a better URL than the lane has.
func (l *lane) needsReading(now time.Time) bool {
	return l.read.IsZero() || len(l.head) == 0 && (!l.whole || now.Sub(l.read) >= pollInterval)
}

func (h *host) readHead(l *lane, now time.Time) error {
	head := &frontierdb.Head{Queue: frontierdb.Queue{Job: l.job.Row.ID, Host: h.lease.Host}, Limit: lookahead + len(h.taken)}
	if err := h.frontier.batches.heads.do(head); err != nil {
		return err
	}
	due := len(head.URLs)
	l.head = slices.DeleteFunc(head.URLs, func(u frontierdb.DueURL) bool { return h.taken[u.ID] })
	l.read, l.whole, l.passedOver = now, due < head.Limit, len(l.head) < due
	return nil
}

// firstTask returns the task for the URL at the head of a lane.
func (h *host) firstTask(l *lane) (frontierdb.Task, error) {
	// Another job's visit to the same document would outdate a task.
	if time.Since(l.tasksRead) > pollInterval || len(h.lanes) > 1 {
		l.tasks, l.tasksAtOnce = nil, firstTasks
	}
	isKnown := func(id rowid.URL) int {
		return slices.IndexFunc(l.tasks, func(t frontierdb.Task) bool { return t.ID == id })
	}
	if i := isKnown(l.head[0].ID); i >= 0 {
		return l.tasks[i], nil
	}
	n := min(l.tasksAtOnce, len(l.head))
	if len(h.lanes) > 1 || l.job.plan.Delay >= pollInterval {
		n = 1
	}
	if len(l.tasks) == 0 {
		l.tasksRead, l.tasksAtOnce = time.Now(), min(2*l.tasksAtOnce, mostTasks)
	}
	request := new(taskRequest)
	for _, u := range l.head[:n] {
		if isKnown(u.ID) < 0 {
			request.ids = append(request.ids, u.ID)
		}
	}
	if err := h.frontier.batches.tasks.do(request); err != nil {
		return frontierdb.Task{}, err
	}
	if request.tasks[0].ID == 0 {
		return frontierdb.Task{}, fmt.Errorf("URL %d of job %d: %w", l.head[0].ID, l.job.Row.ID, catalog.ErrNotFound)
	}
	l.tasks = append(l.tasks, request.tasks...)
	return request.tasks[0], nil
}

// pop removes the URL at the head.
func (l *lane) pop() rowid.URL {
	id := l.head[0].ID
	l.head, l.tasks = l.head[1:], slices.DeleteFunc(l.tasks, func(t frontierdb.Task) bool { return t.ID == id })
	return id
}
