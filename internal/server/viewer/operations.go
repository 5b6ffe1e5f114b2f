package viewer

import (
	"reflect"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/backup"
	"github.com/lodestone/lodestone/internal/service/replay"
	"github.com/lodestone/lodestone/internal/service/upkeep"
	"github.com/lodestone/lodestone/internal/service/watch"
	"github.com/lodestone/lodestone/internal/service/watch/watermark"
)

// operations describes the routes under /api/, by their patterns.
var operations = map[string]operation{
	"GET /api/openapi.json": {summary: "This description"},
	"GET /api/status":       {summary: "What the archive holds", params: "as-of epoch", reply: reflect.TypeFor[api.Status]()},
	"GET /api/export":       {summary: "The archive, or one graph, in an RDF syntax", params: "graph format as-of epoch"},
	"POST /api/compact":     {summary: "Merge the store's files as far as they go", reply: reflect.TypeFor[api.Status]()},
	"POST /api/reshard":     {summary: "Switch a cluster to another number of shards", params: "shards", reply: reflect.TypeFor[api.Resharding](), lines: true},
	"POST /api/load": {
		summary: "Store the body as a document, or each part of a multipart body under its Content-Location",
		params:  "document time base input-format strict fold-schema fetch-contexts keep-raw", reply: reflect.TypeFor[api.LoadEvent](), lines: true,
	},

	"POST /api/check":  {summary: "Verify every stored file, and that they all agree", reply: reflect.TypeFor[upkeep.Event](), lines: true},
	"POST /api/backup": {summary: "The archive's files at one moment, as multipart/mixed", request: reflect.TypeFor[backup.Request]()},
	"POST /api/forgettings": {
		summary: "Erase documents or hosts for good", request: reflect.TypeFor[upkeep.Request](), reply: reflect.TypeFor[upkeep.Forgotten](),
	},
	"GET /api/forgettings": {summary: "The record of what was forgotten", reply: reflect.TypeFor[[]capturedb.Forgetting]()},

	"GET /api/jobs": {summary: "Every job, the oldest first", reply: reflect.TypeFor[[]crawl.Status]()},
	"POST /api/jobs": {
		summary: "Start a crawl, or resume an unfinished one that asks the same. Only the seeds are needed; more may follow the object, as JSON strings",
		request: reflect.TypeFor[crawl.Spec](), reply: reflect.TypeFor[api.Job](), status: "201",
	},
	"GET /api/jobs/{id}": {
		summary: "A job's state (queued, running, paused, done, failed or cancelled) and counts", params: "hosts", reply: reflect.TypeFor[api.Job](),
	},
	"GET /api/jobs/{id}/log":       {summary: "What became of each URL of a job", params: "outcome host", reply: reflect.TypeFor[crawl.Entry](), lines: true},
	"POST /api/jobs/{id}/{action}": {summary: "Steer a job", reply: reflect.TypeFor[api.Job]()},

	"GET /api/recipes":           {summary: "Every recipe, the oldest first", reply: reflect.TypeFor[[]capturedb.Recipe]()},
	"GET /api/recipes/{version}": {summary: "One recipe", reply: reflect.TypeFor[capturedb.Recipe]()},
	"POST /api/recipes/test":     {summary: "Try a recipe, and store nothing", request: reflect.TypeFor[api.Trial](), reply: reflect.TypeFor[api.TrialResult]()},
	"PUT /api/jobs/{id}/recipe":  {summary: "Give a job another recipe", request: reflect.TypeFor[api.RecipeChange](), reply: reflect.TypeFor[api.Job]()},
	"POST /api/replay": {
		summary: "Run kept captures through a recipe again", request: reflect.TypeFor[replay.Request](), reply: reflect.TypeFor[replay.Event](), lines: true,
	},

	"GET /api/history":                {summary: "A document's versions", params: "document all as-of epoch", reply: reflect.TypeFor[api.Version](), lines: true},
	"GET /api/diff":                   {summary: "What changed between two times, as RDF Patch", params: "document from to"},
	"GET /api/diff/rows":              {summary: "How a query's rows differ between two times", params: "query from to", reply: reflect.TypeFor[api.RowDiff]()},
	"POST /api/diff/rows":             {summary: "The same, with the query posted as to /sparql", params: "from to", reply: reflect.TypeFor[api.RowDiff]()},
	"GET /api/facts":                  {summary: "When the quads of a pattern held, and where", params: "subject predicate object graph as-of epoch", reply: reflect.TypeFor[api.Fact](), lines: true},
	"GET /api/why":                    {summary: "Why a URL is in the archive, or is not", params: "url", reply: reflect.TypeFor[api.Account]()},
	"GET /api/captures/{id}":          {summary: "A capture, and what was made of it"},
	"GET /api/captures/{id}/body":     {summary: "A capture's original bytes"},
	"GET /api/captures/{id}/problems": {summary: "A capture's rejected statements and repairs", reply: reflect.TypeFor[capturedb.Problem](), lines: true},

	"GET /api/watches":               {summary: "Every watch", reply: reflect.TypeFor[[]watch.Status]()},
	"POST /api/watches":              {summary: "Add a watch", request: reflect.TypeFor[watch.Spec](), reply: reflect.TypeFor[watch.Status](), status: "201"},
	"GET /api/watches/{name}":        {summary: "One watch", reply: reflect.TypeFor[watch.Status]()},
	"DELETE /api/watches/{name}":     {summary: "Remove a watch", status: "204"},
	"GET /api/watches/{name}/events": {summary: "A watch's events; also as Server-Sent Events", params: "after limit follow wait why", reply: reflect.TypeFor[watch.Event](), lines: true},
	"GET /api/trends":                {summary: "Changes counted in windows, with spikes and dips", params: "window by key from to top", reply: reflect.TypeFor[api.Trends]()},

	"GET /api/watermark":                   {summary: "The watermark of each stage", reply: reflect.TypeFor[watermark.Marks]()},
	"PUT /api/watermark/sources/{name}":    {summary: `Declare a source's own watermark, as {"watermark": TIME}`, status: "2XX"},
	"DELETE /api/watermark/sources/{name}": {summary: "Withdraw a source's watermark", status: "2XX"},
}

// parameters explains those of paths and queries, by name.
var parameters = map[string]string{
	"action":         "pause, resume, cancel, or retry for the failed URLs",
	"after":          "The id of the last event that was seen, or latest",
	"all":            "true for every sighting, not only those that changed something",
	"as-of":          `An event time: RFC 3339, a date (its end), or such as "7d ago"`,
	"base":           "The IRI that relative references are resolved against",
	"by":             "host, class or predicate",
	"document":       "A document's IRI",
	"epoch":          "An epoch that a reply reported, such as 1-42",
	"fetch-contexts": "true to fetch remote JSON-LD contexts",
	"fold-schema":    "true to rewrite https://schema.org/ as http://schema.org/",
	"follow":         "true to wait for further events",
	"format":         "nquads, ntriples, turtle, trig, rdfxml or jsonld",
	"from":           "The earlier time",
	"graph":          "A graph's IRI",
	"host":           "Only this host",
	"hosts":          "If present, the counts of each host too",
	"id":             "Its number; for a job, also latest",
	"input-format":   "The syntax, if the bytes are not to decide",
	"keep-raw":       "true to keep the bytes in WARC",
	"key":            "Only this host, class or predicate",
	"limit":          "The most events to send",
	"outcome":        "Only these outcomes, with commas between them",
	"shards":         "The new number of shards",
	"strict":         "true to store nothing of a file that has a fault",
	"time":           "The version's event time",
	"to":             "The later time",
	"top":            "How many of the busiest hosts, classes and predicates to give series for",
	"version":        "A recipe's number",
	"wait":           "true to let the watch catch up first",
	"why":            "true to add lineage",
	"window":         "A duration such as 1h",
}
