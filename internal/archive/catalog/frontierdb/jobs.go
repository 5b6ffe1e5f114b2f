package frontierdb

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

// A JobState is where a job stands.
type JobState string

// The states of a job.
const (
	JobQueued    JobState = "queued"
	JobRunning   JobState = "running"
	JobPaused    JobState = "paused"
	JobDone      JobState = "done"
	JobFailed    JobState = "failed"
	JobCancelled JobState = "cancelled"
)

// Ended reports whether the job has stopped for good, unless it is retried.
func (s JobState) Ended() bool { return s == JobDone || s == JobFailed || s == JobCancelled }

// A Job is one request to crawl. Its seeds are among its URLs.
type Job struct {
	ID rowid.Job
	// Spec and Access are JSON that the crawler reads.
	Spec, Access string
	// Key is equal for jobs that ask the same, Series for jobs with the same seeds.
	Key, Series string
	State       JobState
	Reason      string
	// Round counts the passes over the job's URLs. It is 0 until all seeds are in.
	Round   int
	Created time.Time
	// Since is when the round began, or the job was last retried.
	Since time.Time
	// NextRound is set while a repeating job rests.
	NextRound time.Time
	Finished  time.Time
	// Recipe is the version for the captures that are fetched from now on, or 0.
	Recipe int64
	// workedMicros is how long the round had run when it last stopped. SaveJob keeps count.
	workedMicros int64
}

// WorkedBy returns how long the round has run by a time, without its pauses.
func (j *Job) WorkedBy(now time.Time) time.Duration {
	worked := time.Duration(j.workedMicros) * time.Microsecond
	if j.isAtWork() {
		worked += max(0, now.Sub(j.Since))
	}
	return worked
}

func (j *Job) isAtWork() bool { return j.State == JobRunning && j.NextRound.IsZero() }

// RenderLabel is carried by the workers that have Chromium.
const RenderLabel = "render"

// Label returns the label that a worker must carry to serve the job, or "".
func (j *Job) Label() string {
	var spec struct {
		Label  string `json:"label"`
		Render bool   `json:"render"`
	}
	_ = json.Unmarshal([]byte(j.Spec), &spec) // a worker will say what is wrong with it
	if spec.Label == "" && spec.Render {
		return RenderLabel
	}
	return spec.Label
}

const selectJobs = `SELECT id, spec, access, spec_key, series, state, reason, round, created, since, next_round, finished, recipe, worked FROM jobs `

func (j *Job) fields() []any {
	return []any{&j.ID, &j.Spec, &j.Access, &j.Key, &j.Series, &j.State, &j.Reason, &j.Round,
		sqldb.Time(&j.Created), sqldb.Time(&j.Since), sqldb.Time(&j.NextRound), sqldb.Time(&j.Finished), &j.Recipe, &j.workedMicros}
}

// Job returns a job, or the latest if id is 0.
func (r Reader) Job(ctx context.Context, id rowid.Job) (Job, error) {
	var j Job
	if id == 0 {
		err := r.db.One(ctx, selectJobs+`ORDER BY id DESC LIMIT 1`, nil, j.fields()...)
		return j, sqldb.Named(err, "the latest job")
	}
	err := r.db.One(ctx, selectJobs+`WHERE id = ?`, []any{id}, j.fields()...)
	return j, sqldb.Named(err, fmt.Sprintf("job %d", id))
}

// Jobs returns all jobs, the oldest first.
func (r Reader) Jobs(ctx context.Context) ([]Job, error) {
	return sqldb.Collect(ctx, r.db, (*Job).fields, selectJobs+`ORDER BY id`)
}

// ActiveJobs returns the jobs that workers should serve.
func (r Reader) ActiveJobs(ctx context.Context) ([]Job, error) {
	return sqldb.Collect(ctx, r.db, (*Job).fields, selectJobs+`WHERE state IN ('queued', 'running') AND round > 0 ORDER BY id`)
}

// UnfinishedJob returns the latest job with the given key that has not ended.
func (r Reader) UnfinishedJob(ctx context.Context, key string) (Job, error) {
	var j Job
	err := r.db.One(ctx, selectJobs+`WHERE state IN ('queued', 'running', 'paused') AND spec_key = ? ORDER BY id DESC LIMIT 1`,
		[]any{key}, j.fields()...)
	return j, err
}

// SaveJob writes a job. One without an ID is added, and is given one.
func (tx *Tx) SaveJob(j *Job) error {
	tx.change.Jobs = true
	if j.ID == 0 {
		stamp, err := tx.newStamp()
		if err != nil {
			return err
		}
		err = tx.db.One(tx.db.Context(), `INSERT INTO jobs (spec, access, spec_key, series, state, created, stamp) VALUES ('', '', ?, ?, ?, ?, ?) RETURNING id`,
			[]any{j.Key, j.Series, j.State, sqldb.Micros(j.Created), stamp}, &j.ID)
		if err != nil {
			return err
		}
	}
	var stopped int64
	if !j.isAtWork() {
		stopped = sqldb.Micros(cmp.Or(j.Finished, time.Now()))
	}
	return tx.db.Exec(`UPDATE jobs SET
		worked = CASE WHEN round <> ? THEN 0 WHEN state = 'running' AND next_round = 0 AND since < ? THEN worked - since + ? ELSE worked END,
		spec = ?, access = ?, state = ?, reason = ?, round = ?, since = ?, next_round = ?, finished = ?, recipe = ? WHERE id = ?`,
		j.Round, stopped, stopped, j.Spec, j.Access, j.State, sqldb.Clean(j.Reason), j.Round, sqldb.Micros(j.Since), sqldb.Micros(j.NextRound), sqldb.Micros(j.Finished), j.Recipe, j.ID)
}

// Drained reports whether a job has no URL left to fetch, no capture left to read and no link left to add.
func (r Reader) Drained(ctx context.Context, job rowid.Job) (bool, error) {
	busy, err := r.db.Exists(ctx, `SELECT 1 WHERE EXISTS (SELECT 1 FROM pending WHERE job = ?) OR EXISTS (SELECT 1 FROM inbox WHERE job = ?)
		OR EXISTS (SELECT 1 FROM urls WHERE job = ? AND state = 0 AND host IN (SELECT host FROM queues WHERE job = ? AND due IS NOT NULL))`,
		job, job, job, job)
	return !busy, err
}

// RequeueFailures puts a job's failed URLs back in their queues, and returns their number.
func (tx *Tx) RequeueFailures(job rowid.Job) (int64, error) {
	if err := tx.writeAlone(); err != nil {
		return 0, err
	}
	return tx.requeue(job, `outcome = 'failed' AND flags & ? = 0`, Record)
}

// BeginRound queues again the URLs of a repeating job whose rest is over, and
// sets the job's sums back to zero.
func (tx *Tx) BeginRound(job rowid.Job) error {
	stamp, err := tx.newStamp()
	if err != nil {
		return err
	}
	err = cmp.Or(tx.writeAlone(), tx.db.Exec(`UPDATE jobs SET stamp = ? WHERE id = ?`, stamp, job), tx.resetSums(job),
		tx.db.Exec(`DELETE FROM page_budgets WHERE job = ?`, job), tx.db.Exec(`DELETE FROM page_holders WHERE job = ?`, job))
	if err != nil {
		return err
	}
	if _, err := tx.requeue(job, fmt.Sprintf(`rest = 0 AND flags & %d = 0`, Refused|Unlisted|Chained|Record)); err != nil {
		return err
	}
	return tx.db.Exec(`UPDATE urls SET rest = rest - 1 WHERE job = ? AND rest > 0`, job)
}

// requeue gives the finished URLs of a job that meet a condition a fresh start. Their queues must be locked.
func (tx *Tx) requeue(job rowid.Job, condition string, args ...any) (total int64, err error) {
	where := `WHERE job = ? AND state = 2 AND ` + condition
	args = append([]any{job}, args...)
	var (
		host     rowid.Host
		was      outcome.Outcome
		n        int64
		priority int
	)
	err = tx.db.Each(tx.db.Context(), `SELECT host, outcome, COUNT(*), MAX(priority) FROM urls `+where+` GROUP BY host, outcome`,
		args, []any{&host, &was, &n, &priority}, func() {
			tx.recount(Queue{job, host}, was, outcome.Queued, n)
			tx.markQueued(Queue{job, host}, priority)
			total += n
		})
	if err != nil || total == 0 {
		return 0, err
	}
	return total, tx.db.Exec(fmt.Sprintf(`UPDATE urls SET state = 0, outcome = 'queued', reason = '', due = 0, attempts = 0,
		status = 0, target = '', flags = flags & %d `, ^(Refused|Moved))+where, args...)
}
