package programs_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/testing/promises"
)

// session is run in order, each line with --json. Releases are held to these lines, so add to them but change none.
const session = `watch add --name names 'SELECT ?name { ?s <urn:name> ?name }'
watermark set backfill 2026-01-01
watch add --name daily --window 1d 'SELECT (COUNT(*) AS ?n) { ?s ?p ?o }'
load ada1.nt --document http://site.test/ada --time 2026-01-01T12:00:00Z --keep-raw
load ada2.nt --document http://site.test/ada --time 2026-01-02T12:00:00Z --keep-raw
load ada1.nt --document urn:gone --time 2026-01-02T12:00:00Z
watermark set backfill 2026-01-04
watermark
watermark release backfill
crawl http://site.test/ --delay 0s --recipe site.star
jobs
jobs 1
jobs retry 1
log 1
log 1 --rejected
recipe list
recipe show 1
recipe test site.star ada2.nt --link http://site.test/private
replay --job 1
recipe set --job 1 --keyword page
crawl http://site.test/2 --delay 0s --detach
jobs pause 2
jobs cancel 2
query 'SELECT * { ?s ?p ?o }'
query 'ASK {}'
query --why 'SELECT * { ?s <urn:name> ?name }'
history http://site.test/ada --all
when urn:ada
diff http://site.test/ada --from 2026-01-01
diff --from 2026-01-01 --query 'SELECT ?name { <urn:ada> <urn:name> ?name }'
why http://site.test/2
why-not http://site.test/private
capture 2
watch list
watch tail names --exit --why
watch tail daily --exit
trends --from 2026-01-01 --to 2026-01-04 --window 1d
watch remove daily
forget urn:gone --dry-run
forget urn:gone --reason asked
forget --list
reshard --shards 2
compact
status
check
backup saved
check --backup saved
restore saved --data restored
bench ingest --quads 300 --inserts 1 --keep-free 1MiB --dir .
bench history --documents 4 --versions 3 --change 1 --runs 1 --dir .
load absent.nt
crawl --no-such-flag`

// requests are sent to a server on the session's archive. With the API's description, they cover every route.
const requests = `GET /healthz
GET /metrics
GET /.well-known/void
GET /sparql?query=ASK{}
POST /sparql query=SELECT*{?s?p?o}&why=true
OPTIONS /sparql
OPTIONS /store
PUT /store?graph=urn:g <urn:a> <urn:b> 1 .
POST /store?graph=urn:g <urn:a> <urn:b> 2 .
GET /store?graph=urn:g
DELETE /store?graph=urn:g
PUT /store/g <urn:a> <urn:b> 1 .
POST /store/g <urn:a> <urn:b> 2 .
GET /store/g
DELETE /store/g
GET /timegate/http://site.test/ada
GET /timemap/link/http://site.test/ada
GET /memento/2
GET /api/status
GET /api/export
GET /api/jobs
GET /api/jobs/1?hosts
GET /api/jobs/1/log
GET /api/jobs/99
GET /api/history?document=http://site.test/ada
GET /api/facts?subject=urn:ada
GET /api/diff?from=2026-01-01&format=json
GET /api/why?url=http://site.test/2
GET /api/captures/2
GET /api/captures/2/body
GET /api/captures/2/problems
GET /api/recipes
GET /api/recipes/1
GET /api/watches
GET /api/watches/names
GET /api/watches/names/events
GET /api/watermark
GET /api/forgettings
GET /
GET /jobs
GET /jobs/1
POST /jobs
POST /jobs/1
GET /query
POST /query query=ASK{}
POST /query/check query=ASK{
GET /query/vocabulary
GET /query/why
POST /query/why
GET /browse
GET /resource?iri=urn:ada
GET /document?iri=http://site.test/ada
GET /document/diff
GET /captures/2
GET /watches
POST /watches
GET /watches/names
POST /watches/names/remove
GET /trends
GET /status`

var notOnEverySystem = regexp.MustCompile(`^bench .*\.(memory_bytes|cpu_seconds)\t`)

func TestReleasedJSONAndRoutesAreKept(t *testing.T) {
	t.Parallel()
	s := newShell(t, siteFiles).with("LODESTONE_PROXY=" + startWeb(t).proxy)
	var output []string
	for line := range strings.SplitSeq(session, "\n") {
		stdout, _, status := s.try("lodestone " + line + " --json")
		output = append(output, fmt.Sprint(line, "\texit status ", status))
		output = append(output, describeJSON(line, stdout)...)
	}
	output = slices.DeleteFunc(output, notOnEverySystem.MatchString)
	promises.Check(t, "output.txt", func([]string) []string { return output })

	server := serve(s)
	var routes []string
	for line := range strings.SplitSeq(requests, "\n") {
		status, mediaType, body := send(t, server, line)
		routes = append(routes, fmt.Sprintf("%s\t%s", line, strings.TrimSpace(fmt.Sprint(status, " ", mediaType))))
		if strings.HasSuffix(mediaType, "json") {
			routes = append(routes, describeJSON(line, body)...)
		}
	}
	promises.Check(t, "routes.txt", func([]string) []string { return routes })

	_, _, description := send(t, server, "GET /api/openapi.json")
	promises.Check(t, "api.txt", func(released []string) []string { return describeAPI(t, description, released != nil) })
}

// serve starts a server that stops when the test ends, and returns its URL.
func serve(s shell) string {
	server := s.command("lodestone serve --listen 127.0.0.1:0")
	said, into, err := os.Pipe()
	check(s.t, err)
	server.Stderr = into
	check(s.t, server.Start())
	check(s.t, into.Close())
	s.t.Cleanup(func() {
		_ = server.Wait() // the test's context has killed it
		said.Close()
	})
	line, _ := bufio.NewReader(said).ReadString('\n')
	url := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(line)
	if url == "" {
		s.t.Fatalf("serve said %q", line)
	}
	return url
}

// send makes the request "METHOD PATH BODY", whose body is Turtle or a form, and follows no redirect.
func send(t *testing.T, server, line string) (status int, mediaType, body string) {
	method, rest, _ := strings.Cut(line, " ")
	path, content, _ := strings.Cut(rest, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, server+path, strings.NewReader(content))
	check(t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if strings.HasPrefix(content, "<") {
		request.Header.Set("Content-Type", "text/turtle")
	}
	reply, err := http.DefaultTransport.RoundTrip(request)
	check(t, err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	check(t, err)
	mediaType, _, _ = mime.ParseMediaType(reply.Header.Get("Content-Type"))
	return reply.StatusCode, mediaType, string(text)
}

// describeJSON gives the path and type of everything in a series of JSON values.
func describeJSON(name, text string) (lines []string) {
	var walk func(path string, value any)
	walk = func(path string, value any) {
		kind := "string"
		switch value := value.(type) {
		case nil:
			return
		case bool:
			kind = "boolean"
		case float64:
			kind = "number"
		case []any:
			kind = "array"
			for _, item := range value {
				walk(path+"[]", item)
			}
		case map[string]any:
			kind = "object"
			for key, member := range value {
				walk(path+"."+key, member)
			}
		}
		lines = append(lines, path+"\t"+kind)
	}
	for decoder := json.NewDecoder(strings.NewReader(text)); ; {
		var value any
		if decoder.Decode(&value) != nil {
			return lines
		}
		walk(name+" $", value)
	}
}
