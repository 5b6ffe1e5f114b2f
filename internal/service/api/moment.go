package api

import (
	"fmt"
	"net/http"
	"time"

	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/rdfstore"
)

// A Moment is the event time and the epoch that a request reads at. Zero means the latest of either.
type Moment struct {
	AsOf  time.Time
	Epoch rdfstore.Epoch
	// Source, if set, restricts the request to the documents that a named source listed at that time.
	// SourceRevision is set by the server, and changes whenever those may have.
	Source         string
	SourceRevision int64
}

// ParseMoment reads the parameters as-of and epoch. Either may be empty.
func ParseMoment(asOf, epoch string) (m Moment, err error) {
	if asOf != "" {
		if m.AsOf, err = units.ParseUpperBound(asOf, time.Now()); err != nil {
			return m, Errorf(http.StatusBadRequest, "as-of: %v", err)
		}
	}
	if epoch != "" {
		if err := m.Epoch.UnmarshalText([]byte(epoch)); err != nil {
			return m, Errorf(http.StatusBadRequest, "%v", err)
		}
	}
	return m, nil
}

// Pinned reports whether the moment names an epoch, so that later commits do not change what it sees.
func (m Moment) Pinned() bool { return m.Epoch != rdfstore.Epoch{} }

// Key identifies the moment in cache keys and entity tags.
func (m Moment) Key() string {
	if m == (Moment{}) {
		return ""
	}
	return fmt.Sprint(m.AsOf.UnixMicro(), m.Epoch, m.SourceRevision, " ", m.Source)
}
