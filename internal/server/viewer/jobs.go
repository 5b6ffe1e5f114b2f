package viewer

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/route"
)

// maxJobBytes bounds each JSON value of a submission.
const maxJobBytes = 64 << 20

func readJSON[T any](w http.ResponseWriter, r *http.Request, limit int64) (value T, err error) {
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, limit)).Decode(&value); err != nil {
		return value, badRequest(fmt.Errorf("the request's JSON cannot be used: %w", err))
	}
	return value, nil
}

func (v *Viewer) submitJob(w http.ResponseWriter, r *http.Request) error {
	access, err := accessFor(r)
	if err != nil {
		return err
	}
	if err := v.writes.Enter(r.Context()); err != nil {
		return err
	}
	defer v.writes.Leave()
	// After the job, a long list may go on with more seeds, as one JSON string after another.
	body := &io.LimitedReader{R: r.Body, N: maxJobBytes}
	values := json.NewDecoder(body)
	var spec crawl.Spec
	if err := values.Decode(&spec); body.N == 0 {
		return &http.MaxBytesError{Limit: maxJobBytes}
	} else if err != nil {
		return badRequest(fmt.Errorf("the request's JSON cannot be used: %w", err))
	}
	more := func(yield func(string, error) bool) {
		for seed := ""; ; {
			body.N = maxJobBytes
			if err := values.Decode(&seed); errors.Is(err, io.EOF) || !yield(seed, badRequest(err)) {
				return
			}
		}
	}
	id, resumed, err := v.jobs.SubmitList(r.Context(), spec, more, access)
	if err != nil {
		return err
	}
	w.Header().Set("Location", route.Job.Fill(fmt.Sprint(id)))
	return v.sendJob(w, r, http.StatusCreated, id, api.Job{Resumed: resumed})
}

// accessFor returns what a job is granted beyond the operator's options.
// A job from the network is granted nothing.
func accessFor(r *http.Request) (access crawl.Access, err error) {
	params := r.URL.Query()
	access = crawl.Access{TrustSeeds: params.Has("trust-seeds"), AllowPrivate: params.Has("allow-private"), Proxy: params.Get("proxy"), Contact: params.Get("contact")}
	access.CAFile = params.Get("ca-file")
	for _, model := range params["model"] {
		if access.Models == nil {
			access.Models = map[string]string{}
		}
		name, url, _ := strings.Cut(model, "=")
		access.Models[name] = url
	}
	if isOwner(r) {
		access.WriteFiles = true
		return access, nil
	}
	if access.AllowPrivate || access.Proxy != "" || access.Contact != "" || access.CAFile != "" || access.Models != nil {
		err = api.Errorf(http.StatusForbidden, "--allow-private, --proxy, --contact, --ca-file and --model are the operator's: give them to the server when it starts")
	}
	return crawl.Access{}, err
}

// jobID reads the id in a request's path, which may be "latest".
func jobID(r *http.Request) (crawl.JobID, error) { return parseJobID(r.PathValue("id")) }

func parseJobID(text string) (crawl.JobID, error) {
	if text == "latest" {
		return 0, nil
	}
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil || id <= 0 {
		return 0, api.Errorf(http.StatusNotFound, "there is no job %q: jobs are named by number", text)
	}
	return crawl.JobID(id), nil
}

func (v *Viewer) sendJob(w http.ResponseWriter, r *http.Request, status int, id crawl.JobID, job api.Job) (err error) {
	if job.Status, err = v.jobs.Status(r.Context(), id); err != nil {
		return err
	}
	if r.URL.Query().Has("hosts") {
		if job.Hosts, err = v.jobs.Hosts(r.Context(), job.ID); err != nil {
			return err
		}
	}
	job.Unattended = v.Attend != nil
	if job.Unattended && isOwner(r) && r.URL.Query().Has("attend") && !job.State.Ended() {
		if err := v.Attend(job.ID); err != nil {
			return err
		}
	}
	return writeJSON(w, status, job)
}

func (v *Viewer) getJob(w http.ResponseWriter, r *http.Request) error {
	id, err := jobID(r)
	if err != nil {
		return err
	}
	return v.sendJob(w, r, http.StatusOK, id, api.Job{})
}

func (v *Viewer) listJobs(r *http.Request) ([]crawl.Status, error) {
	return orEmpty(v.jobs.List(r.Context()))
}

func (v *Viewer) steerJob(w http.ResponseWriter, r *http.Request) error {
	id, err := jobID(r)
	if err != nil {
		return err
	}
	var job api.Job
	switch action := r.PathValue("action"); action {
	case "pause":
		err = v.jobs.Pause(r.Context(), id)
	case "resume":
		err = v.jobs.Resume(r.Context(), id)
	case "cancel":
		err = v.jobs.Cancel(r.Context(), id)
	case "retry":
		job.Requeued, err = v.jobs.Retry(r.Context(), id)
	default:
		err = api.Errorf(http.StatusNotFound, "a job can be told to pause, resume, cancel or retry, not to %q", action)
	}
	if err != nil {
		return err
	}
	return v.sendJob(w, r, http.StatusOK, id, job)
}

func (v *Viewer) jobLog(w http.ResponseWriter, r *http.Request) error {
	id, err := jobID(r)
	if err != nil {
		return err
	}
	filter := crawl.LogFilter{Host: r.URL.Query().Get("host")}
	for _, name := range strings.FieldsFunc(strings.Join(r.URL.Query()["outcome"], ","), func(c rune) bool { return c == ',' }) {
		if !slices.Contains(crawl.Outcomes(), crawl.Outcome(name)) {
			return api.Errorf(http.StatusBadRequest, "there is no outcome %q: the outcomes are %v", name, crawl.Outcomes())
		}
		filter.Outcomes = append(filter.Outcomes, crawl.Outcome(name))
	}
	out := newStream(w, r, jsonLines)
	lines := json.NewEncoder(out)
	for entry, err := range v.jobs.Log(r.Context(), id, filter) {
		if err == nil {
			err = lines.Encode(entry)
		}
		if err != nil {
			return out.end(err)
		}
	}
	return out.end(nil)
}
