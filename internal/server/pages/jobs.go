package pages

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/crawler"
	"github.com/lodestone/lodestone/internal/service/api"
)

// A crawlForm is a request to crawl, as it was typed.
type crawlForm struct {
	Spec  specForm
	Every string

	Error string
	// Twin is the unfinished job that asks the same, if that is the error.
	Twin               crawl.JobID
	AskToken, ReadOnly bool
}

func (s *Site) blankForm() crawlForm {
	return crawlForm{Spec: specFormOf(crawl.DefaultSpec()), AskToken: s.AskToken, ReadOnly: s.ReadOnly}
}

func (f crawlForm) spec(ctx context.Context) (crawl.Spec, error) {
	spec := crawl.DefaultSpec()
	if err := f.Spec.applyTo(ctx, &spec); err != nil {
		return spec, err
	}
	if f.Every != "" && spec.Every.UnmarshalText([]byte(f.Every)) != nil {
		return spec, fmt.Errorf("the time between visits reads like 24h or 7d, not %q", f.Every)
	}
	return spec, spec.Validate()
}

func jobPath(id crawl.JobID) string { return fmt.Sprintf("/jobs/%d", id) }

func (s *Site) submitJob(w http.ResponseWriter, r *http.Request) error {
	form := s.blankForm()
	form.Spec, form.Every = readSpecForm(r), formField(r, "every")
	spec, err := form.spec(r.Context())
	if err != nil {
		form.Error = err.Error()
		return s.showJobs(w, r, http.StatusBadRequest, form)
	}
	id, err := crawler.SubmitNew(r.Context(), s.jobs, spec)
	if twin, ok := errors.AsType[*crawler.UnfinishedError](err); ok {
		form.Error, form.Twin = twin.Error(), twin.Job
		return s.showJobs(w, r, http.StatusConflict, form)
	} else if err != nil {
		return err
	}
	return redirect(w, r, jobPath(id))
}

// latestJobs returns n jobs, the newest first, after leaving out skip.
func (s *Site) latestJobs(ctx context.Context, skip, n int) (jobs []crawl.Status, more bool, err error) {
	latest, err := s.Archive.Catalog.Frontier.Job(ctx, 0)
	id := latest.ID - crawl.JobID(skip)
	for ; id > 0 && len(jobs) < n; id-- {
		var job crawl.Status
		if job, err = s.jobs.Status(ctx, id); err == nil {
			jobs = append(jobs, job)
		} else if !errors.Is(err, crawl.ErrNotFound) {
			break
		}
	}
	if errors.Is(err, crawl.ErrNotFound) {
		err = nil
	}
	return jobs, id > 0, err
}

type jobsPage struct {
	frame
	Jobs  []crawl.Status
	Pager pager
	Form  crawlForm
}

func (s *Site) jobList(w http.ResponseWriter, r *http.Request) error {
	return s.showJobs(w, r, http.StatusOK, s.blankForm())
}

func (s *Site) showJobs(w http.ResponseWriter, r *http.Request, status int, form crawlForm) error {
	const size = 20
	jobs, more, err := s.latestJobs(r.Context(), intParam(r, "skip"), size)
	if err != nil {
		return err
	}
	return render(w, status, "jobs", jobsPage{s.liveFrame("jobs", "Jobs"), jobs, pagerFor(r, "skip", size, more), form})
}

func (s *Site) steerJob(w http.ResponseWriter, r *http.Request) error {
	number, err := pathID(r, "job")
	if err != nil {
		return err
	}
	ctx, id := r.Context(), crawl.JobID(number)
	switch action := r.PostFormValue("do"); action {
	case "pause":
		err = s.jobs.Pause(ctx, id)
	case "resume":
		err = s.jobs.Resume(ctx, id)
	case "cancel":
		err = s.jobs.Cancel(ctx, id)
	case "retry":
		_, err = s.jobs.Retry(ctx, id)
	case "again":
		id, err = crawler.SubmitAgain(ctx, s.jobs, id)
	default:
		err = api.Errorf(http.StatusBadRequest, "a job can be told to pause, resume, cancel, retry or crawl again, not to %q", action)
	}
	if err != nil {
		return err
	}
	return redirect(w, r, jobPath(id))
}
