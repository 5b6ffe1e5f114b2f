package viewer

import (
	"net/http"

	"github.com/lodestone/lodestone/internal/server/openapi"
	"github.com/lodestone/lodestone/internal/service/api/route"
)

// mountAPI serves each route of the table with its handler.
func (v *Viewer) mountAPI() {
	handlers := map[*route.Route]handler{
		route.Health:           v.health,
		route.Metrics:          v.metrics.serve,
		route.Status:           v.status,
		route.OpenAPI:          asJSON(describeAPI),
		route.Query:            v.sparql,
		route.PostQuery:        v.sparql,
		route.VoID:             v.describe,
		route.Export:           v.export,
		route.GetGraph:         v.getGraph,
		route.QueryPreflight:   v.preflight("GET, HEAD, POST"),
		route.GraphPreflight:   v.preflight("GET, HEAD"),
		route.History:          v.history,
		route.Facts:            v.facts,
		route.Diff:             v.diff,
		route.DiffRows:         v.diffRows,
		route.PostDiffRows:     v.diffRows,
		route.DiffSubjects:     v.diffSubjects,
		route.Validate:         v.validate,
		route.Search:           v.search,
		route.IndexWords:       v.indexWords,
		route.Why:              v.whyURL,
		route.Capture:          asJSON(v.captureOf),
		route.CaptureBody:      v.captureBody,
		route.CaptureProblems:  v.captureProblems,
		route.TimeGate:         v.timeGate,
		route.TimeMap:          v.timeMap,
		route.Memento:          v.memento,
		route.PutGraph:         v.putGraph,
		route.PostGraph:        v.postGraph,
		route.DeleteGraph:      v.deleteGraph,
		route.GetOwnGraph:      byOwnURL(v.getGraph),
		route.PutOwnGraph:      byOwnURL(v.putGraph),
		route.PostOwnGraph:     byOwnURL(v.postGraph),
		route.DeleteOwnGraph:   byOwnURL(v.deleteGraph),
		route.Jobs:             asJSON(v.listJobs),
		route.SubmitJob:        v.submitJob,
		route.Job:              v.getJob,
		route.JobLog:           v.jobLog,
		route.SteerJob:         v.steerJob,
		route.Sources:          asJSON(v.listSources),
		route.ApplySources:     v.applySources,
		route.Source:           asJSON(v.sourceReport),
		route.SourceCSV:        v.sourceReportCSV,
		route.PutSource:        v.putSource,
		route.SteerSource:      asJSON(v.steerSource),
		route.RunSources:       v.runSources,
		route.Watches:          asJSON(v.listWatches),
		route.AddWatch:         v.addWatch,
		route.Watch:            asJSON(v.getWatch),
		route.RemoveWatch:      v.removeWatch,
		route.WatchEvents:      v.watchEvents,
		route.Trends:           asJSON(v.trends),
		route.Watermark:        asJSON(v.getWatermark),
		route.DeclareWatermark: v.declareWatermark,
		route.ReleaseWatermark: asJSON(v.releaseWatermark),
		route.Recipes:          asJSON(v.listRecipes),
		route.Recipe:           asJSON(v.getRecipe),
		route.TestRecipe:       v.testRecipe,
		route.SetRecipe:        v.setRecipe,
		route.Replay:           v.replay,
		route.Load:             v.load,
		route.Compact:          v.compact,
		route.Reshard:          v.reshard,
		route.Check:            v.check,
		route.Repair:           asJSON(v.repair),
		route.Expire:           v.expire,
		route.Backup:           v.backup,
		route.Forget:           v.forget,
		route.Forgettings:      asJSON(v.forgettings),
	}
	for _, r := range route.All {
		pattern := r.Method + " " + r.Path
		if handlers[r] == nil {
			panic("no handler for " + pattern)
		}
		v.mount(r.Needs, pattern, handlers[r])
	}
}

// asJSON makes a handler that replies with what get returns.
func asJSON[T any](get func(*http.Request) (T, error)) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		value, err := get(r)
		if err != nil {
			return err
		}
		return writeJSON(w, http.StatusOK, value)
	}
}

// orEmpty makes a nil list an empty one, which JSON writes as [] rather than null.
func orEmpty[T any](list []T, err error) ([]T, error) { return append([]T{}, list...), err }

func describeAPI(*http.Request) (*openapi.Description, error) { return openapi.Describe(), nil }
