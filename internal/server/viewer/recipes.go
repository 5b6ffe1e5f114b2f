package viewer

import (
	"net/http"
	"strconv"

	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/recipe"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/replay"
)

// maxRecipeBytes leaves room for JSON's escapes.
const maxRecipeBytes = 8 * recipe.MaxSource

func (v *Viewer) listRecipes(r *http.Request) ([]capturedb.Recipe, error) {
	return orEmpty(v.Archive.Catalog.Captures.Recipes(r.Context()))
}

func (v *Viewer) getRecipe(r *http.Request) (capturedb.Recipe, error) {
	version, err := strconv.ParseInt(r.PathValue("version"), 10, 64)
	if err != nil {
		return capturedb.Recipe{}, api.Errorf(http.StatusNotFound, "there is no recipe %q: recipes are named by number", r.PathValue("version"))
	}
	return v.Archive.Catalog.Captures.Recipe(r.Context(), version)
}

func (v *Viewer) setRecipe(w http.ResponseWriter, r *http.Request) error {
	id, err := jobID(r)
	if err != nil {
		return err
	}
	change, err := readJSON[struct{ Recipe *string }](w, r, maxRecipeBytes)
	if err != nil {
		return err
	}
	if change.Recipe == nil {
		return api.Errorf(http.StatusBadRequest, `send {"recipe": TEXT}; the empty text takes the job's recipe away`)
	}
	if _, err := v.jobs.SetRecipe(r.Context(), id, *change.Recipe); err != nil {
		return err
	}
	return v.sendJob(w, r, http.StatusOK, id, api.Job{})
}

// replay answers with a line for each failure, the counts about once a second, and then the result.
func (v *Viewer) replay(w http.ResponseWriter, r *http.Request) error {
	request, err := readJSON[replay.Request](w, r, maxRecipeBytes)
	if err != nil {
		return err
	}
	if err := v.writes.Enter(r.Context()); err != nil {
		return err
	}
	defer v.writes.Leave()
	out := newEventWriter[replay.Event](w, r)
	return out.end(replay.Run(r.Context(), v.Archive, request, func(e replay.Event) { out.send(e, e.Progress != nil) }))
}
