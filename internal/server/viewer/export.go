package viewer

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/base/rdfio"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/lineage"
	"github.com/lodestone/lodestone/internal/store/snapshot"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
)

// export serves the whole archive, or one graph, with the graphs' names where the syntax can hold them.
func (v *Viewer) export(w http.ResponseWriter, r *http.Request) error {
	return v.sendQuads(w, r, r.URL.Query().Get("graph"), rdf.NQuads, true)
}

func (v *Viewer) sendQuads(w http.ResponseWriter, r *http.Request, name string, byDefault rdf.Syntax, withGraphs bool) error {
	syntax, err := syntaxFor(r, byDefault)
	if err != nil {
		return err
	}
	snapshot, at, err := v.exportSnapshot(w, r)
	if err != nil {
		return err
	}
	if name == lineage.GraphName {
		// It gets no entity tag, since it can change while the store's epoch does not.
		setRevalidation(w)
		return v.writeQuads(w, r, syntax, withGraphs, func(emit rdf.Handler) error { return v.queries.LineageGraph(snapshot, at).Quads(r.Context(), emit) })
	}
	var graph rdf.Term
	if name != "" {
		graph = rdf.IRI(name)
		if exists, err := graphExists(r, snapshot, name); err != nil {
			return err
		} else if !exists && !withGraphs {
			return noSuchGraph(name)
		} else if !exists {
			if name, err = v.documentFor(r, snapshot, name); err != nil {
				return err
			}
			graph = rdf.IRI(name)
		}
	}
	setRevalidation(w)
	request := v.tagPart(r.URL.Path + " " + string(syntax) + " " + at.Key() + " " + name + " " + selection(snapshot))
	if name != "" && at.AsOf.IsZero() {
		request = v.graphTag(name) + request
	}
	if v.notModified(w, r, request, snapshot.Epoch(), rdfstore.ReadSet{AsOf: at.AsOf, AllPredicates: true, Pinned: at.Pinned()}) {
		return nil
	}
	read := snapshot.Triples
	if withGraphs && syntax.HoldsGraphs() {
		read = snapshot.Quads
	}
	return v.writeQuads(w, r, syntax, withGraphs, func(emit rdf.Handler) error { return read(r.Context(), graph, emit) })
}

// writeQuads answers with what read emits, once it has a turn among the reads.
func (v *Viewer) writeQuads(w http.ResponseWriter, r *http.Request, syntax rdf.Syntax, withGraphs bool, read func(rdf.Handler) error) error {
	out := newStream(w, r, contentType(syntax.MediaType()))
	writer, err := rdfio.NewWriter(syntax, v.queries.Reads.Yielding(r.Context(), out))
	if err != nil || r.Method == http.MethodHead {
		return badRequest(err)
	}
	if err := v.queries.Reads.Enter(r.Context()); err != nil {
		return err
	}
	defer v.queries.Reads.Leave()
	emit := writer.Write
	if !withGraphs || !syntax.HoldsGraphs() {
		emit = func(q rdf.Quad) error {
			q.Graph = nil
			return writer.Write(q)
		}
	}
	if err = read(emit); err == nil {
		err = writer.Close()
	}
	return out.end(err)
}

// documentFor returns the document that an IRI leads to at a snapshot's time, or else the IRI.
func (v *Viewer) documentFor(r *http.Request, s *rdfstore.Snapshot, iri string) (string, error) {
	document, err := lineage.New(v.Archive, s).Document(r.Context(), iri)
	if errors.Is(err, catalog.ErrNotFound) {
		return iri, nil
	}
	return document, err
}

// selection identifies, in an entity tag, the documents and the time that an export was narrowed to.
func selection(s *rdfstore.Snapshot) string {
	return fmt.Sprint(snapshot.Restriction(s), snapshot.AsOf(s).UnixMicro())
}

// graphExists reports whether a graph has quads. The archive does not keep empty graphs.
func graphExists(r *http.Request, snapshot *rdfstore.Snapshot, name string) (bool, error) {
	documents, err := snapshot.DocumentsInGraph(r.Context(), rdf.IRI(name))
	return len(documents) > 0, err
}

func noSuchGraph(name string) error {
	return api.Errorf(http.StatusNotFound, "the archive has no graph <%s> at that time", name)
}
