package route

import (
	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/backup"
	"github.com/lodestone/lodestone/internal/service/expire"
	"github.com/lodestone/lodestone/internal/service/replay"
	"github.com/lodestone/lodestone/internal/service/sources"
	"github.com/lodestone/lodestone/internal/service/upkeep"
	"github.com/lodestone/lodestone/internal/service/watch"
	"github.com/lodestone/lodestone/internal/service/watch/watermark"
)

// The routes. The web pages have a list of their own.
var (
	Health  = add(Anyone, "GET /healthz", Doc{})
	Metrics = add(Reader, "GET /metrics", Doc{})
	Status  = add(Reader, "GET /api/status", Doc{Summary: "What the archive holds", Params: "as-of epoch", Reply: of[api.Status]()})
	OpenAPI = add(SharedReader, "GET /api/openapi.json", Doc{Summary: "This description"})

	Query          = add(SharedReader, "GET /sparql", Doc{})
	PostQuery      = add(SharedReader, "POST /sparql", Doc{})
	VoID           = add(SharedReader, "GET /.well-known/void", Doc{})
	Export         = add(SharedReader, "GET /api/export", Doc{Summary: "The archive, or one graph, in an RDF syntax", Params: "graph format as-of epoch source job host"})
	GetGraph       = add(SharedReader, "GET /store", Doc{})
	QueryPreflight = add(Anyone, "OPTIONS /sparql", Doc{})
	GraphPreflight = add(Anyone, "OPTIONS /store", Doc{})

	History = add(SharedReader, "GET /api/history", Doc{Summary: "A document's versions", Params: "document all as-of epoch", Reply: of[api.Version](), Lines: true})
	Facts   = add(SharedReader, "GET /api/facts", Doc{
		Summary: "When the quads of a pattern held, and where",
		Params:  "subject predicate object graph as-of epoch", Reply: of[api.Fact](), Lines: true,
	})
	Diff            = add(SharedReader, "GET /api/diff", Doc{Summary: "What changed between two times, as RDF Patch", Params: "document from to source"})
	DiffRows        = add(SharedReader, "GET /api/diff/rows", Doc{Summary: "How a query's rows differ between two times", Params: "query from to source", Reply: of[api.RowDiff]()})
	PostDiffRows    = add(SharedReader, "POST /api/diff/rows", Doc{Summary: "The same, with the query posted as to /sparql", Params: "from to", Reply: of[api.RowDiff]()})
	Why             = add(Reader, "GET /api/why", Doc{Summary: "Why a URL is in the archive, or is not", Params: "url", Reply: of[api.Account]()})
	Capture         = add(Reader, "GET /api/captures/{id}", Doc{Summary: "A capture, and what was made of it"})
	CaptureBody     = add(Reader, "GET /api/captures/{id}/body", Doc{Summary: "A capture's original bytes"})
	CaptureProblems = add(Reader, "GET /api/captures/{id}/problems", Doc{Summary: "A capture's rejected statements and repairs", Reply: of[capturedb.Problem](), Lines: true})
	TimeGate        = add(Reader, "GET /timegate/", Doc{})
	TimeMap         = add(Reader, "GET /timemap/link/", Doc{})
	Memento         = add(Reader, "GET /memento/{id}", Doc{})

	Search = add(SharedReader, "GET /api/search", Doc{
		Summary: "The resources whose literals match some words, the best first",
		Params:  "q class predicate language limit offset source as-of epoch", Reply: of[api.Match](), Lines: true,
	})
	IndexWords = add(Reader, "GET /api/search/index", Doc{Summary: "Do now, with progress, the indexing that the next search would do", Reply: of[api.Indexing](), Lines: true})
	Validate   = add(Reader, "POST /api/validate", Doc{
		Summary: "Check documents against the posted SHACL shapes. The format may also be summary, or an RDF syntax for SHACL's report",
		Params:  "document union format memory source as-of epoch", Reply: of[api.ValidationEvent](), Lines: true,
	})
	DiffSubjects = add(SharedReader, "GET /api/diff/subjects", Doc{
		Summary: "What changed between two times, by subject. The format may also be text or csv",
		Params:  "document from to keyed-by format memory source epoch", Reply: of[api.SubjectChange](), Lines: true,
	})

	PutGraph       = add(Writer, "PUT /store", Doc{})
	PostGraph      = add(Writer, "POST /store", Doc{})
	DeleteGraph    = add(Writer, "DELETE /store", Doc{})
	GetOwnGraph    = add(SharedReader, "GET /store/", Doc{})
	PutOwnGraph    = add(Writer, "PUT /store/", Doc{})
	PostOwnGraph   = add(Writer, "POST /store/", Doc{})
	DeleteOwnGraph = add(Writer, "DELETE /store/", Doc{})

	Jobs      = add(Reader, "GET /api/jobs", Doc{Summary: "Every job, the oldest first", Reply: of[[]crawl.Status]()})
	SubmitJob = add(Writer, "POST /api/jobs", Doc{
		Summary: "Start a crawl, or resume an unfinished one that asks the same. Only the seeds are needed; more may follow the object, as JSON strings",
		Request: of[crawl.Spec](), Reply: of[api.Job](), Status: "201",
	})
	Job = add(Reader, "GET /api/jobs/{id}", Doc{
		Summary: "A job's state (queued, running, paused, done, failed or cancelled) and counts",
		Params:  "hosts", Reply: of[api.Job](),
	})
	JobLog   = add(Reader, "GET /api/jobs/{id}/log", Doc{Summary: "What became of each URL of a job", Params: "outcome host", Reply: of[crawl.Entry](), Lines: true})
	SteerJob = add(Writer, "POST /api/jobs/{id}/{action}", Doc{Summary: "Steer a job", Reply: of[api.Job]()})

	Sources      = add(Reader, "GET /api/sources", Doc{Summary: "Every named source, with its health", Reply: of[[]sources.Status]()})
	ApplySources = add(Writer, "PUT /api/sources", Doc{
		Summary: "Create and edit sources to match a file, and pause those that have left it", Request: of[sources.Application](), Reply: of[[]sources.Edit](),
	})
	Source      = add(Reader, "GET /api/sources/{name}", Doc{Summary: "A source's report", Reply: of[sources.Report]()})
	SourceCSV   = add(Reader, "GET /api/sources/{name}/report.csv", Doc{Summary: "The same, for a spreadsheet"})
	PutSource   = add(Writer, "PUT /api/sources/{name}", Doc{Summary: "Create or edit one source", Request: of[sources.Definition](), Reply: of[sources.Edit]()})
	SteerSource = add(Writer, "POST /api/sources/{name}/{verb}", Doc{Summary: "Steer a source", Reply: of[sources.Status]()})
	RunSources  = add(Writer, "POST /api/runs", Doc{
		Summary: "Run sources now, and wait for their end", Request: of[sources.RunRequest](), Reply: of[sources.Progress](), Lines: true,
	})

	Watches     = add(Reader, "GET /api/watches", Doc{Summary: "Every watch", Reply: of[[]watch.Status]()})
	AddWatch    = add(Writer, "POST /api/watches", Doc{Summary: "Add a watch", Request: of[watch.Spec](), Reply: of[watch.Status](), Status: "201"})
	Watch       = add(Reader, "GET /api/watches/{name}", Doc{Summary: "One watch", Reply: of[watch.Status]()})
	RemoveWatch = add(Writer, "DELETE /api/watches/{name}", Doc{Summary: "Remove a watch", Status: "204"})
	WatchEvents = add(Reader, "GET /api/watches/{name}/events", Doc{
		Summary: "A watch's events; also as Server-Sent Events",
		Params:  "after limit follow wait why", Reply: of[watch.Event](), Lines: true,
	})
	Trends           = add(Reader, "GET /api/trends", Doc{Summary: "Changes counted in windows, with spikes and dips", Params: "window by key from to top", Reply: of[api.Trends]()})
	Watermark        = add(Reader, "GET /api/watermark", Doc{Summary: "The watermark of each stage", Reply: of[watermark.Marks]()})
	DeclareWatermark = add(Writer, "PUT /api/watermark/sources/{name}", Doc{Summary: `Declare a source's own watermark, as {"watermark": TIME}`, Status: "2XX"})
	ReleaseWatermark = add(Writer, "DELETE /api/watermark/sources/{name}", Doc{Summary: "Withdraw a source's watermark", Status: "2XX"})

	Recipes    = add(Reader, "GET /api/recipes", Doc{Summary: "Every recipe, the oldest first", Reply: of[[]capturedb.Recipe]()})
	Recipe     = add(Reader, "GET /api/recipes/{version}", Doc{Summary: "One recipe", Reply: of[capturedb.Recipe]()})
	TestRecipe = add(Writer, "POST /api/recipes/test", Doc{Summary: "Try a recipe, and store nothing", Request: of[api.Trial](), Reply: of[api.TrialResult]()})
	SetRecipe  = add(Writer, "PUT /api/jobs/{id}/recipe", Doc{Summary: "Give a job another recipe", Request: of[api.RecipeChange](), Reply: of[api.Job]()})
	Replay     = add(Writer, "POST /api/replay", Doc{Summary: "Run kept captures through a recipe again", Request: of[replay.Request](), Reply: of[replay.Event](), Lines: true})

	Load = add(Writer, "POST /api/load", Doc{
		Summary: "Store the body as a document, or each part of a multipart body under its Content-Location",
		Params:  "document time base input-format strict tidy fold-schema fold-schema-to fetch-contexts keep-raw", Reply: of[api.LoadEvent](), Lines: true,
	})
	Compact     = add(Writer, "POST /api/compact", Doc{Summary: "Merge the store's files as far as they go", Reply: of[api.Status]()})
	Reshard     = add(Writer, "POST /api/reshard", Doc{Summary: "Switch a cluster to another number of shards", Params: "shards", Reply: of[api.Resharding](), Lines: true})
	Check       = add(Writer, "POST /api/check", Doc{Summary: "Verify every stored file, and that they all agree", Reply: of[upkeep.Event](), Lines: true})
	Repair      = add(Writer, "POST /api/repair", Doc{Summary: "Mend the catalog and the store from each other and the WARC files", Reply: of[api.Repair]()})
	Expire      = add(Writer, "POST /api/expire", Doc{Summary: "Drop what is old and changes no answer", Request: of[expire.Request](), Reply: of[expire.Result]()})
	Backup      = add(Writer, "POST /api/backup", Doc{Summary: "The archive's files at one moment, as multipart/mixed", Request: of[backup.Request]()})
	Forget      = add(Writer, "POST /api/forgettings", Doc{Summary: "Erase documents or hosts for good", Request: of[upkeep.Request](), Reply: of[upkeep.Forgotten]()})
	Forgettings = add(Writer, "GET /api/forgettings", Doc{Summary: "The record of what was forgotten", Reply: of[[]capturedb.Forgetting]()}) // it names what was to be forgotten
)

// Parameters explains the parameters of paths and queries, by name.
var Parameters = map[string]string{
	"action":         "pause, resume, cancel, or retry for the failed URLs",
	"after":          "The id of the last event that was seen, or latest",
	"all":            "true for every sighting, not only those that changed something",
	"as-of":          `An event time: RFC 3339, a date (its end), or such as "7d ago"`,
	"base":           "The IRI that relative references are resolved against",
	"by":             "host, class or predicate",
	"class":          "Only resources of this class; may be repeated",
	"document":       "A document's IRI",
	"epoch":          "An epoch that a reply reported, such as 1-42",
	"fetch-contexts": "true to fetch remote JSON-LD contexts",
	"fold-schema":    "true to rewrite https://schema.org/ as http://schema.org/",
	"fold-schema-to": "http or https, to give all schema.org IRIs that scheme",
	"follow":         "true to wait for further events",
	"format":         "nquads, ntriples, turtle, trig, rdfxml or jsonld",
	"from":           "The earlier time",
	"graph":          "A graph's IRI",
	"host":           "Only this host",
	"hosts":          "If present, the counts of each host too",
	"id":             "Its number; for a job, also latest",
	"input-format":   "The syntax, if the bytes are not to decide",
	"job":            "Only the documents in which this job found data, by default as they stood at its end",
	"keep-raw":       "true to keep the bytes in WARC",
	"key":            "Only this host, class or predicate",
	"keyed-by":       "A predicate whose value identifies a blank record; may be repeated",
	"language":       "Only literals with this language tag",
	"limit":          "The most events or resources to send",
	"memory":         "A lower limit on memory than the server's, such as 100MiB",
	"offset":         "How many resources to skip",
	"outcome":        "Only these outcomes, with commas between them",
	"q":              "The words to search for",
	"shards":         "The new number of shards",
	"source":         "Only the documents that this named source listed at the time",
	"strict":         "true to store nothing of a file that has a fault",
	"tidy":           "true to also make the repairs that go against a specification",
	"time":           "The version's event time",
	"to":             "The later time",
	"top":            "How many of the busiest hosts, classes and predicates to give series for",
	"union":          "true to check the documents together, as one graph",
	"verb":           "run (without waiting), pause, resume, accept or retire",
	"version":        "A recipe's number",
	"wait":           "true to let the watch catch up first",
	"why":            "true to add lineage",
	"window":         "A duration such as 1h",
}
