package viewer

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"syscall"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/archive/recipe"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/expire"
	"github.com/lodestone/lodestone/internal/service/repair"
	"github.com/lodestone/lodestone/internal/service/sources"
	"github.com/lodestone/lodestone/internal/service/upkeep"
	"github.com/lodestone/lodestone/internal/service/watch"
	"github.com/lodestone/lodestone/internal/service/watch/watermark"
	"github.com/lodestone/lodestone/rdfstore"
	"github.com/lodestone/lodestone/sparql"
)

// badRequest marks an error as the caller's.
func badRequest(err error) error {
	if tooLarge := new(http.MaxBytesError); err == nil || errors.As(err, &tooLarge) {
		return err
	}
	return &api.Error{Status: http.StatusBadRequest, Message: err.Error()}
}

// toAPIError gives an error the HTTP status that suits it.
func toAPIError(err error) *api.Error {
	var (
		explained *api.Error
		tooLarge  *http.MaxBytesError
		memory    *sparql.MemoryError
	)
	status := http.StatusInternalServerError
	switch {
	case errors.As(err, &explained):
		return explained
	case errors.As(err, &tooLarge):
		return &api.Error{Status: http.StatusRequestEntityTooLarge, Message: fmt.Sprintf("the request is larger than the limit of %d bytes", tooLarge.Limit)}
	case errors.As(err, &memory), errors.Is(err, syscall.ENOSPC):
		status = http.StatusInsufficientStorage
	case errors.Is(err, catalog.ErrNotFound):
		status = http.StatusNotFound
	case errors.Is(err, crawl.ErrState), errors.Is(err, sources.ErrState), errors.Is(err, frontierdb.ErrBusy), errors.Is(err, watch.ErrConflict), errors.Is(err, watermark.ErrRetreat):
		status = http.StatusConflict
	case errors.Is(err, rdfstore.ErrUnknownEpoch), errors.Is(err, crawl.ErrInvalid), errors.As(err, new(*recipe.Error)), errors.Is(err, watch.ErrInvalid),
		errors.Is(err, upkeep.ErrInvalid), errors.Is(err, sources.ErrInvalid), errors.Is(err, expire.ErrInvalid):
		status = http.StatusBadRequest
	case errors.As(err, new(*rdfstore.UnavailableError)), errors.Is(err, rdfstore.ErrClosed), errors.Is(err, context.Canceled),
		errors.Is(err, catalog.ErrDatabase), errors.Is(err, warc.ErrUnavailable), errors.Is(err, repair.ErrStoreBehind):
		status = http.StatusServiceUnavailable
	}
	return &api.Error{Status: status, Message: err.Error()}
}

// writeError answers in JSON under /api/, and in plain text elsewhere.
func writeError(w http.ResponseWriter, r *http.Request, err error) {
	e, h := toAPIError(err), w.Header()
	for _, name := range []string{"ETag", "Content-Encoding", "Content-Length", "Content-Disposition", "Cache-Status"} {
		h.Del(name)
	}
	h.Set("Cache-Control", "no-store")
	if e.Status == http.StatusServiceUnavailable {
		h.Set("Retry-After", "2")
	}
	if strings.HasPrefix(r.URL.Path, "/api/") {
		_ = writeJSON(w, e.Status, e)
		return
	}
	http.Error(w, e.Message, e.Status)
}
