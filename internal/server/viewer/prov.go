package viewer

import (
	"context"
	"net/http"

	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
	"github.com/lodestone/lodestone/sparql"
)

func (v *Viewer) lineageGraph(snapshot *rdfstore.Snapshot, at moment) lineage.Graph {
	return lineage.Graph{Catalog: v.Archive.Catalog, Snapshot: snapshot, AsOf: at.asOf, Pinned: at.isPinned()}
}

// dataset returns a snapshot, with the lineage graph beside it if the query names that.
func (e *evaluation) dataset(ctx context.Context, query *sparql.Query, snapshot *rdfstore.Snapshot, at moment, options *sparql.Options) (sparql.Dataset, error) {
	if !lineage.Named(e.text, e.graphs) {
		return snapshot, nil
	}
	return e.lineageGraph(snapshot, at).Dataset(ctx, query, options)
}

// sendLineage exports the lineage graph. It has no entity tag, since it can change while the store's epoch does not.
func (v *Viewer) sendLineage(w http.ResponseWriter, r *http.Request, graph lineage.Graph, syntax rdf.Syntax, withGraphs bool) error {
	setRevalidation(w)
	return v.writeQuads(w, r, syntax, withGraphs, func(emit rdf.Handler) error { return graph.Quads(r.Context(), emit) })
}
