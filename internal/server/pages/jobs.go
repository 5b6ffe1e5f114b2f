package pages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/service/api"
)

// A crawlForm is a request to crawl, as it was typed.
type crawlForm struct {
	Seeds, Depth, Scope, Delay, MaxPages, Every string

	Error              string
	AskToken, ReadOnly bool
}

func (s *Site) blankForm() crawlForm {
	spec := crawl.DefaultSpec()
	return crawlForm{Depth: strconv.Itoa(spec.Depth), Scope: string(spec.Scope), AskToken: s.AskToken, ReadOnly: s.ReadOnly}
}

func (f crawlForm) spec(ctx context.Context) (crawl.Spec, error) {
	spec := crawl.DefaultSpec()
	var bad []crawl.BadSeed
	err := crawl.ReadSeeds(ctx, strings.NewReader(strings.Join(strings.Fields(f.Seeds), "\n")), func(url string) error {
		spec.Seeds = append(spec.Seeds, url)
		return nil
	}, func(line crawl.BadSeed) { bad = append(bad, line) })
	switch {
	case len(bad) > 0:
		return spec, fmt.Errorf("%q cannot be crawled: %s", bad[0].Text, bad[0].Reason)
	case f.Seeds == "":
		return spec, errors.New("give at least one URL to start from")
	case err != nil:
		return spec, err
	}
	spec.Scope = cmp.Or(crawl.Scope(f.Scope), spec.Scope)
	if spec.Depth, err = strconv.Atoi(cmp.Or(f.Depth, strconv.Itoa(spec.Depth))); err != nil {
		return spec, fmt.Errorf("the depth is a whole number, not %q", f.Depth)
	}
	if spec.MaxPages, err = strconv.ParseInt(cmp.Or(f.MaxPages, "0"), 10, 64); err != nil {
		return spec, fmt.Errorf("the most pages is a whole number, not %q", f.MaxPages)
	}
	if f.Delay != "" && spec.Delay.UnmarshalText([]byte(f.Delay)) != nil {
		return spec, fmt.Errorf("the delay reads like 250ms or 2s, not %q", f.Delay)
	}
	if f.Every != "" && spec.Every.UnmarshalText([]byte(f.Every)) != nil {
		return spec, fmt.Errorf("the time between visits reads like 24h or 7d, not %q", f.Every)
	}
	return spec, spec.Validate()
}

func (s *Site) submitJob(w http.ResponseWriter, r *http.Request) error {
	field := func(name string) string { return strings.TrimSpace(r.PostFormValue(name)) }
	form := s.blankForm()
	form.Seeds, form.Depth, form.Scope = field("seeds"), field("depth"), field("scope")
	form.Delay, form.MaxPages, form.Every = field("delay"), field("max-pages"), field("every")
	spec, err := form.spec(r.Context())
	if err != nil {
		form.Error = err.Error()
		return s.showJobs(w, r, http.StatusBadRequest, form)
	}
	id, _, err := s.jobs.Submit(r.Context(), spec, crawl.Access{})
	if err == nil {
		http.Redirect(w, r, fmt.Sprintf("/jobs/%d", id), http.StatusSeeOther)
	}
	return err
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

func anyRunning(jobs []crawl.Status) bool {
	return slices.ContainsFunc(jobs, func(job crawl.Status) bool { return job.State == crawl.Running || job.State == crawl.Queued })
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
	page := jobsPage{s.frame("jobs", "Jobs"), jobs, pagerFor(r, "skip", size, more), form}
	if anyRunning(jobs) {
		page.Live = 2
	}
	return render(w, status, "jobs", page)
}

func pathID(r *http.Request, what string) (int64, error) {
	id, err := strconv.ParseInt(r.PathValue("id"), 10, 64)
	if err != nil || id <= 0 {
		return 0, api.Errorf(http.StatusNotFound, "there is no %s %q: they are named by number", what, r.PathValue("id"))
	}
	return id, nil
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
	default:
		err = api.Errorf(http.StatusBadRequest, "a job can be told to pause, resume, cancel or retry, not to %q", action)
	}
	if err == nil {
		http.Redirect(w, r, fmt.Sprintf("/jobs/%d", number), http.StatusSeeOther)
	}
	return err
}
