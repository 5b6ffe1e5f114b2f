package viewer

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/rdfstore"
)

func hasConditions(r *http.Request) bool {
	return r.Header.Get("If-Match") != "" || r.Header.Get("If-None-Match") != ""
}

// graphTag is the part of an entity tag, after its epoch, that marks it as one of a graph's present state.
func (v *Viewer) graphTag(graph string) string { return v.tagPart("graph " + graph) }

// checkConditions evaluates a write's If-Match and If-None-Match (RFC 9110, section 13.2.2).
func (v *Viewer) checkConditions(r *http.Request, p *push) error {
	for _, header := range []string{"If-Match", "If-None-Match"} {
		tags := strings.Join(r.Header.Values(header), ",")
		if tags == "" {
			continue
		}
		matches, err := v.matchesGraph(r.Context(), p, tags)
		if err != nil {
			return err
		}
		if matches != (header == "If-Match") {
			return api.Errorf(http.StatusPreconditionFailed, "nothing was stored: the graph as it is now does not meet the request's %s", header)
		}
	}
	return nil
}

// matchesGraph reports whether the graph has the triples that it had for one of some entity
// tags. Our tags are weak only because the order of triples may differ, so that is exact.
func (v *Viewer) matchesGraph(ctx context.Context, p *push, tags string) (bool, error) {
	if !p.existed || strings.TrimSpace(tags) == "*" {
		return p.existed, nil
	}
	history, err := p.seen.History(ctx, p.file.Document)
	if err != nil {
		return false, err
	}
	for tag := range strings.SplitSeq(tags, ",") {
		text, _, ours := strings.Cut(strings.TrimLeft(tag, ` W/"`), v.graphTag(p.file.Document))
		var epoch rdfstore.Epoch
		if !ours || epoch.UnmarshalText([]byte(text)) != nil {
			continue
		}
		if _, unknown := v.Archive.Store.At(time.Time{}, epoch); unknown != nil {
			continue
		}
		then := slices.DeleteFunc(slices.Clone(history), func(s rdfstore.StoredVersion) bool { return s.Epoch.Position > epoch.Position })
		if len(then) > 0 && then[len(then)-1].Digest == history[len(history)-1].Digest {
			return true, nil
		}
	}
	return false, nil
}
