package client

import (
	"context"
	"io"
	"strings"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/route"
	"github.com/lodestone/lodestone/internal/service/replay"
)

// Jobs lists every job, the oldest first.
func (c Client) Jobs(ctx context.Context) ([]crawl.Status, error) {
	return api.Call[[]crawl.Status](ctx, c.HTTP, request(route.Jobs, nil))
}

// SubmitJob starts a crawl, or resumes one that asks the same. moreSeeds holds further seeds as JSON strings.
func (c Client) SubmitJob(ctx context.Context, spec crawl.Spec, moreSeeds io.Reader, access crawl.Access) (api.Job, error) {
	call := withJSON(request(route.SubmitJob, accessParams(access)), spec)
	call.Body = io.MultiReader(call.Body, moreSeeds)
	return api.Call[api.Job](ctx, c.HTTP, call)
}

// Job returns a job with the counts of each host. Here and below, a job is named by its number or as "latest".
func (c Client) Job(ctx context.Context, job string) (api.Job, error) {
	return api.Call[api.Job](ctx, c.HTTP, request(route.Job, params{}.flag("hosts", true), job))
}

// AttendJob returns a job, and keeps it running if no server does.
func (c Client) AttendJob(ctx context.Context, job string) (api.Job, error) {
	return api.Call[api.Job](ctx, c.HTTP, request(route.Job, params{}.flag("attend", true), job))
}

// SteerJob tells a job to pause, resume, cancel or retry.
func (c Client) SteerJob(ctx context.Context, job, action string) (api.Job, error) {
	return api.Call[api.Job](ctx, c.HTTP, request(route.SteerJob, nil, job, action))
}

// JobLog lists what became of a job's URLs. An empty host or list of outcomes takes all.
func (c Client) JobLog(ctx context.Context, job, host string, outcomes []string, visit func(crawl.Entry) error) error {
	return api.Each(ctx, c.HTTP, request(route.JobLog, params{}.text("outcome", strings.Join(outcomes, ",")).text("host", host), job), visit)
}

// Recipes lists every recipe, the oldest first.
func (c Client) Recipes(ctx context.Context) ([]capturedb.Recipe, error) {
	return api.Call[[]capturedb.Recipe](ctx, c.HTTP, request(route.Recipes, nil))
}

// Recipe returns one recipe.
func (c Client) Recipe(ctx context.Context, version string) (capturedb.Recipe, error) {
	return api.Call[capturedb.Recipe](ctx, c.HTTP, request(route.Recipe, nil, version))
}

// SetRecipe gives a job a recipe. The empty source takes its recipe away.
func (c Client) SetRecipe(ctx context.Context, job, source string) (api.Job, error) {
	return api.Call[api.Job](ctx, c.HTTP, withJSON(request(route.SetRecipe, nil, job), api.RecipeChange{Recipe: source}))
}

// TestRecipe tries a recipe, and stores nothing.
func (c Client) TestRecipe(ctx context.Context, trial api.Trial, access crawl.Access) (api.TrialResult, error) {
	return api.Call[api.TrialResult](ctx, c.HTTP, withJSON(request(route.TestRecipe, accessParams(access)), trial))
}

// Replay runs kept captures through a recipe again.
func (c Client) Replay(ctx context.Context, r replay.Request, visit func(replay.Event) error) error {
	return api.Each(ctx, c.HTTP, withJSON(request(route.Replay, nil), r), visit)
}
