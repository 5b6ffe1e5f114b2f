package viewer

import (
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/lodestone/lodestone/internal/service/api"
)

// reshard switches a cluster to another number of shards. The reply is a line
// each time that it finds some of them not ready, and a last one with none.
func (v *Viewer) reshard(w http.ResponseWriter, r *http.Request) error {
	shards, err := strconv.Atoi(r.URL.Query().Get("shards"))
	if err != nil || shards < 1 {
		return api.Errorf(http.StatusBadRequest, "give the number of shards, as in ?shards=4")
	}
	if replicas, err := v.Archive.Store.Replicas(r.Context()); err != nil {
		return err
	} else if len(replicas) == 0 {
		return api.Errorf(http.StatusConflict, "an archive on one machine is resharded while nothing holds it: stop the server, and run reshard with --data")
	}
	out := newStream(w, r, jsonLines)
	lines := json.NewEncoder(out)
	err = v.Archive.Store.Switch(r.Context(), shards, func(missing []int) {
		if lines.Encode(api.Resharding{Shards: shards, Waiting: missing}) == nil {
			_ = out.flush()
		}
	})
	if err == nil {
		err = lines.Encode(api.Resharding{Shards: shards})
	}
	return out.end(err)
}
