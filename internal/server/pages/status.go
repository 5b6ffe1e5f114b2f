package pages

import (
	"net/http"
	"time"

	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/watch/watermark"
	"github.com/lodestone/lodestone/rdfstore"
)

type statusPage struct {
	frame
	Epoch   rdfstore.Epoch
	Shards  int
	Fault   error
	Stages  []stage
	Lag     time.Duration
	Cluster *api.Cluster
}

// A stage is one of the pipeline's watermarks.
type stage struct {
	Name, Meaning string
	Time          time.Time
	Lag           time.Duration
}

func (s *Site) status(w http.ResponseWriter, r *http.Request) error {
	store, now := s.Archive.Store, time.Now()
	page := statusPage{frame: s.frame("status", "Status"), Epoch: store.Now().Epoch(), Shards: store.Shards(), Fault: store.Err()}
	page.Live = 2
	marks, err := watermark.Read(r.Context(), s.Archive.Catalog, now)
	if err != nil {
		return err
	}
	lag := func(t time.Time) time.Duration { return max(0, now.Sub(t)).Round(time.Second) }
	add := func(name, meaning string, t time.Time) {
		if !t.IsZero() {
			page.Stages = append(page.Stages, stage{name, meaning, t, lag(t)})
		}
	}
	add("Fetch", "Every earlier fetch is recorded as a capture", marks.Fetch)
	add("Read", "Every earlier capture is stored, or set aside", marks.Read)
	for _, source := range marks.Sources {
		add("Source", source.Name+" has nothing earlier to send", source.Watermark)
	}
	add("Store", "The store has everything earlier", marks.Store)
	add("Windows", "Every window that ends earlier has fired", marks.Windows)
	page.Lag = lag(marks.Store)
	if s.Cluster != nil {
		if page.Cluster, err = s.Cluster(r.Context()); err != nil {
			return err
		}
	}
	return render(w, http.StatusOK, "status", page)
}
