package listing_test

import (
	"strings"
	"testing"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/crawler/listing"
	"github.com/lodestone/lodestone/internal/crawler/listing/csw"
	"github.com/lodestone/lodestone/internal/crawler/listing/endpoint"
	"github.com/lodestone/lodestone/internal/crawler/listing/linkset"
	"github.com/lodestone/lodestone/internal/crawler/listing/oaipmh"
	"github.com/lodestone/lodestone/internal/crawler/listing/sitemap"
	"github.com/lodestone/lodestone/rdf"
)

const service = "http://a.test/service"

// A watcher fails its test if a record has a name that the service may not give.
type watcher struct{ t *testing.T }

func (watcher) Entry(listing.Entry) error { return nil }
func (watcher) Links([]weburl.Link) error { return nil }
func (watcher) Document() (int, error)    { return 0, nil }

func (w watcher) Record(r listing.Record) error {
	if !rdf.IsAbsolute(r.Name) || strings.HasPrefix(r.Name, "http") && weburl.Host(r.Name) != "a.test" {
		w.t.Errorf("a record is named %q", r.Name)
	}
	return nil
}

func FuzzKinds(f *testing.F) {
	f.Add(`<OAI-PMH xmlns:r="` + rdf.NS + `"><ListRecords><record><header><identifier>http://b.test/</identifier></header><metadata><r:RDF/></metadata></record><resumptionToken>t</resumptionToken></ListRecords></OAI-PMH>`)
	f.Add(`<R xmlns:d="http://purl.org/dc/terms/"><SearchResults nextRecord="2"><Record><d:identifier>x y</d:identifier></Record></SearchResults></R>`)
	f.Add(`{"head": {"vars": ["s", "p", "o"]}, "results": {"bindings": [{"s": {"type": "bnode", "value": "nodeID://1"}}]}}`)
	f.Add(`{"linkset": [{"describedby": [{"href": "d"}]}]}`)
	f.Add(`<rss><channel><item><link>a</link></item></channel></rss>`)
	f.Fuzz(func(t *testing.T, body string) {
		file := filters.File{Kind: filters.KindJSON, Root: "rss"}
		if strings.HasPrefix(body, "<") {
			file.Kind = filters.KindXML
		}
		for state, kind := range map[string]listing.Kind{
			`{"verb": "ListRecords"}`:        oaipmh.New(service, oaipmh.Options{}),
			`{"position": 1}`:                csw.New(service),
			`{"todo": [{"step": "sorted"}]}`: endpoint.New(service, "", 10),
			`{"todo": [{"step": "graphs"}]}`: endpoint.New(service, "", 10),
			"link set":                       linkset.Kind{},
			"sitemap":                        sitemap.Kind{},
		} {
			file.Body = strings.NewReader(body)
			result, err := kind.Read(listing.Reply{URL: service, File: file, State: []byte(state)}, watcher{t})
			if err == nil && result.Next != "" && !strings.HasPrefix(result.Next, service+"?") {
				t.Errorf("the next request goes to %q", result.Next)
			}
		}
	})
}
