package viewer

// routes lists every route, and what a caller must be allowed to do for it.
func (v *Viewer) routes() {
	v.routePages()
	v.route(anyone, "GET /healthz", v.health)
	v.route(reader, "GET /metrics", v.metrics.serve)
	v.route(reader, "GET /api/status", v.status)
	v.route(sharedReader, "GET /api/openapi.json", v.describeAPI)

	v.route(sharedReader, "GET /sparql", v.query)
	v.route(sharedReader, "POST /sparql", v.query)
	v.route(sharedReader, "GET /.well-known/void", v.describe)
	v.route(sharedReader, "GET /api/export", v.export)
	v.route(sharedReader, "GET /store", v.getGraph)
	v.route(anyone, "OPTIONS /sparql", preflight("GET, HEAD, POST"))
	v.route(anyone, "OPTIONS /store", preflight("GET, HEAD"))

	v.route(sharedReader, "GET /api/history", v.history)
	v.route(sharedReader, "GET /api/facts", v.facts)
	v.route(sharedReader, "GET /api/diff", v.diff)
	v.route(sharedReader, "GET /api/diff/rows", v.diffRows)
	v.route(sharedReader, "POST /api/diff/rows", v.diffRows)
	v.route(reader, "GET /api/why", v.account)
	v.route(reader, "GET /api/captures/{id}", v.getCapture)
	v.route(reader, "GET /api/captures/{id}/body", v.captureBody)
	v.route(reader, "GET /api/captures/{id}/problems", v.captureProblems)
	v.route(reader, "GET /timegate/", v.timeGate)
	v.route(reader, "GET /timemap/link/", v.timeMap)
	v.route(reader, "GET /memento/{id}", v.memento)

	v.route(writer, "PUT /store", v.putGraph)
	v.route(writer, "POST /store", v.postGraph)
	v.route(writer, "DELETE /store", v.deleteGraph)
	v.route(sharedReader, "GET /store/", byOwnURL(v.getGraph))
	v.route(writer, "PUT /store/", byOwnURL(v.putGraph))
	v.route(writer, "POST /store/", byOwnURL(v.postGraph))
	v.route(writer, "DELETE /store/", byOwnURL(v.deleteGraph))

	v.route(reader, "GET /api/jobs", v.listJobs)
	v.route(writer, "POST /api/jobs", v.submitJob)
	v.route(reader, "GET /api/jobs/{id}", v.getJob)
	v.route(reader, "GET /api/jobs/{id}/log", v.jobLog)
	v.route(writer, "POST /api/jobs/{id}/{action}", v.steerJob)

	v.route(reader, "GET /api/watches", v.listWatches)
	v.route(writer, "POST /api/watches", v.addWatch)
	v.route(reader, "GET /api/watches/{name}", v.getWatch)
	v.route(writer, "DELETE /api/watches/{name}", v.removeWatch)
	v.route(reader, "GET /api/watches/{name}/events", v.watchEvents)
	v.route(reader, "GET /api/trends", v.trends)
	v.route(reader, "GET /api/watermark", v.getWatermark)
	v.route(writer, "PUT /api/watermark/sources/{name}", v.declareWatermark)
	v.route(writer, "DELETE /api/watermark/sources/{name}", v.releaseWatermark)

	v.route(reader, "GET /api/recipes", v.listRecipes)
	v.route(reader, "GET /api/recipes/{version}", v.getRecipe)
	v.route(writer, "POST /api/recipes/test", v.testRecipe)
	v.route(writer, "PUT /api/jobs/{id}/recipe", v.setRecipe)
	v.route(writer, "POST /api/replay", v.replay)

	v.route(writer, "POST /api/load", v.load)
	v.route(writer, "POST /api/compact", v.compact)
	v.route(writer, "POST /api/reshard", v.reshard)
	v.route(writer, "POST /api/check", v.check)
	v.route(writer, "POST /api/backup", v.backup)
	v.route(writer, "POST /api/forgettings", v.forget)
	v.route(writer, "GET /api/forgettings", v.forgettings) // it names what was to be forgotten
}
