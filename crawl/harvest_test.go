package crawl_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/internal/service/replay"
	"github.com/lodestone/lodestone/internal/testing/testweb"
)

func records(n int) (all []testweb.Record) {
	for i := range n {
		all = append(all, testweb.Record{Title: fmt.Sprint("Title &amp; ", i), Set: fmt.Sprint("s", i%3), Changed: time.Now().AddDate(0, 0, -9)})
	}
	return all
}

func oaiSpec() crawl.Spec {
	s := spec(1)
	s.OAIPMH = "http://a.test/oai"
	return s
}

// inTurn answers the requests whose URL holds a text with each of the handlers in turn, and all others with usual.
func inTurn(text string, usual http.Handler, handlers ...http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		h := usual.ServeHTTP
		if len(handlers) > 0 && strings.Contains(r.URL.String(), text) {
			h, handlers = handlers[0], handlers[1:]
		}
		h(w, r)
	}
}

func (a *fixture) replayChangesNothing(documents int64) {
	a.t.Helper()
	var result replay.Result
	check(a.t, replay.Run(a.t.Context(), a.Archive, replay.Request{}, func(e replay.Event) {
		if e.Result != nil {
			result = *e.Result
		}
	}))
	equal(a.t, "documents, changes and failures in a replay", fmt.Sprint(result.Documents, result.Changed, result.Failed), fmt.Sprint(documents, 0, 0))
}

func TestOAIPMHIsIncremental(t *testing.T) {
	for name, repository := range map[string]*testweb.Repository{"by second": {}, "by day": {ByDay: true}, "redirected": {}} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T) {
				a := newArchive(t)
				repository.Records, repository.PageSize = records(25), 10
				a.handle("http://a.test/oai?*", inTurn("resumptionToken", repository,
					reply(503, "", "Retry-After", "5"), testweb.OAIReply(`<error code="badResumptionToken">expired</error>`)))
				if name == "redirected" {
					a.handle("http://b.test/oai?*", a.pages["http://a.test/oai?*"])
					a.handle("http://a.test/oai?*", func(w http.ResponseWriter, r *http.Request) { redirect(302, "http://b.test"+r.URL.RequestURI())(w, r) })
				}
				equal(t, "the state", a.crawl(oaiSpec()).State, crawl.Done)
				equal(t, "quads, and records sent with one restart", fmt.Sprint(len(a.quads()), repository.Sent()), "25 35")
				a.holds(`<oai:a.test:7> <http://purl.org/dc/elements/1.1/title> "Title & 7"@en <oai:a.test:7> .`, true)

				time.Sleep(time.Second)
				repository.Records[3] = testweb.Record{Title: "New", Changed: time.Now()}
				repository.Records[4] = testweb.Record{Deleted: true, Changed: time.Now()}
				time.Sleep(time.Second)
				status := a.crawl(oaiSpec())
				equal(t, "changed, quads and records sent", fmt.Sprint(status.Changed, len(a.quads()), repository.Sent(), status.Reason), "2 24 2")
				a.expect("oai:a.test:3 stored", "oai:a.test:4 gone deleted")
				status = a.crawl(oaiSpec())
				resent := map[bool]int{true: 2}[repository.ByDay] // the day's changes come until it is over
				equal(t, "with no change", fmt.Sprintln(status.State, status.Changed, len(a.quads()), repository.Sent()), fmt.Sprintln("done 0 24", resent))
				a.replayChangesNothing(26)
			})
		})
	}
}

func TestARecordThatComesTwiceCountsOnce(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a, repository := newArchive(t), &testweb.Repository{Records: records(6), PageSize: 4}
		expire := func(meanwhile func()) {
			a.handle("http://a.test/oai?*", inTurn("resumptionToken", repository, func(w http.ResponseWriter, r *http.Request) {
				meanwhile()
				testweb.OAIReply(`<error code="badResumptionToken">expired</error>`)(w, r)
			}))
		}
		s := oaiSpec()
		s.Refetch = true
		counts := func() string {
			status := a.crawl(s)
			return fmt.Sprint(status.Documents, status.Quads, status.Changed, len(a.quads()))
		}
		expire(func() { repository.Records[1].Title, repository.Records[2].Deleted = "New", true })
		equal(t, "documents, quads, changed and quads in the store", counts(), "5 5 6 5")
		a.expect("oai:a.test:0 stored", "oai:a.test:1 stored", "oai:a.test:2 gone deleted")
		expire(func() {})
		equal(t, "the same in a run with no change", counts(), "5 5 0 5")
	})
}

func TestOAIPMHFindsForgottenDeletionsInAFullRun(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a, repository := newArchive(t), &testweb.Repository{Records: records(9), PageSize: 2, Forgets: true, RDF: true}
		a.handle("http://a.test/oai?*", repository.ServeHTTP)
		s := oaiSpec()
		s.OAISets, s.Every, s.FullEvery = []string{"s0", "s1"}, crawl.Duration(time.Minute), crawl.Duration(150*time.Second)
		id := a.submit(s)
		a.serve()
		for round, want := range []int{6, 6, 6, 5, 5} {
			await(t, "the round ends", func() bool { s := a.status(id); return s.Round == round+1 && !s.NextRound.IsZero() })
			equal(t, fmt.Sprint("quads after round ", round+1), len(a.quads()), want)
			repository.Records[1].Deleted = true
		}
		a.holds(`<http://a.test/3> <http://purl.org/dc/elements/1.1/title> "Title & 3"@en <oai:a.test:3> .`, true)
	})
}

func TestABrokenListingFailsAndRemovesNothing(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		repository, catalogue := &testweb.Repository{Records: records(4), PageSize: 2}, &testweb.Catalogue{Records: records(4), PageSize: 2}
		oai, csw := oaiSpec(), spec(0)
		oai.Refetch, csw.CSW = true, "http://a.test/csw"
		a.handle("http://a.test/oai?*", repository.ServeHTTP)
		a.handle("http://a.test/csw?*", catalogue.ServeHTTP)
		a.crawl(oai)
		a.crawl(csw)
		breaks := func(s crawl.Spec, words string) {
			t.Helper()
			if status := a.crawl(s); status.State != crawl.Failed || !strings.Contains(status.Reason, words) || len(a.quads()) != 12 {
				t.Errorf("%s: %s (%s), with %d quads", words, status.State, status.Reason, len(a.quads()))
			}
		}
		for words, h := range map[string]http.HandlerFunc{
			"badArgument: Out of order": testweb.OAIReply(`<error code="badArgument">Out of order</error>`),
			"has expired|":              testweb.OAIReply(`<error code="badResumptionToken">has expired|</error>`),
			"loops":                     testweb.OAIReply(`<ListRecords><resumptionToken>same</resumptionToken></ListRecords>`),
			"after 2 of 400":            testweb.OAIReply(`<ListRecords><resumptionToken completeListSize="400"/></ListRecords>`),
			"breaks off":                reply(200, `<?xml version="1.0"?><OAI-PMH><ListRecords><record>`),
			"not XML":                   page(),
			"404":                       http.NotFound,
		} {
			a.handle("http://a.test/oai?verb=ListRecords&resumptionToken=*", h)
			breaks(oai, words)
		}
		results := func(attributes string) http.HandlerFunc {
			return reply(200, `<?xml version="1.0"?><GetRecordsResponse><SearchResults `+attributes+`/></GetRecordsResponse>`)
		}
		for words, h := range map[string]http.HandlerFunc{
			"The index is closed": testweb.CSWException("The index is closed"),
			"after 2 of 4":        results(`numberOfRecordsMatched="4" nextRecord="0"`),
			"ignores startPosition": func(w http.ResponseWriter, r *http.Request) {
				r.URL.RawQuery = strings.Replace(r.URL.RawQuery, "startPosition=3", "startPosition=1", 1)
				catalogue.ServeHTTP(w, r)
			},
		} {
			a.handle("http://a.test/csw?*", inTurn("startPosition=3", catalogue, h))
			breaks(csw, words)
		}
	})
}

func TestCSW(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a, catalogue := newArchive(t), &testweb.Catalogue{Records: records(7), PageSize: 3}
		a.handle("http://a.test/csw?*", catalogue.ServeHTTP)
		s := spec(1)
		s.CSW = "http://a.test/csw?SERVICE=CSW&REQUEST=GetCapabilities"
		const name = "urn:uuid:00000000-0000-0000-0000-00000000000"
		equal(t, "documents", a.crawl(s).Documents, 7)
		a.holds(`<`+name+`6> <http://purl.org/dc/elements/1.1/title> "Title & 6" <`+name+`6> .`, true)
		catalogue.Records[0].Deleted, catalogue.Records[5].Title = true, "New"
		equal(t, "changed", a.crawl(s).Changed, 2)
		a.expect(name+"0 gone", name+"1 unchanged", name+"5 stored")
		catalogue.DCAT = true
		equal(t, "quads in DCAT", fmt.Sprint(a.crawl(s).Quads, len(a.quads())), "18 18")
		a.holds(`<http://a.test/5> <http://purl.org/dc/terms/title> "New" <`+name+`5> .`, true)
	})
}

func TestARecordCannotTakeAnotherHostsName(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		list := "<ListRecords>"
		for _, id := range []string{"http://b.test/d", "file:///d.ttl", "no IRI", "http://a.test/own"} {
			list += "<record><header><identifier>" + id + "</identifier></header><metadata><dc><dc:title>a\x0bb</dc:title></dc></metadata></record>"
		}
		a.handle("http://a.test/oai?*", inTurn("ListRecords", &testweb.Repository{}, testweb.OAIReply(list+"</ListRecords>")))
		equal(t, "documents", a.crawl(oaiSpec()).Documents, 4)
		for _, q := range a.quads() {
			equal(t, q, strings.Contains(q, `"a b" <http://a.test/`), true)
		}
		a.expect("http://a.test/own stored")
	})
}

func TestMarkupInADublinCoreValueKeepsItsText(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		a.handle("http://a.test/oai?*", inTurn("ListRecords", &testweb.Repository{}, testweb.OAIReply(
			`<ListRecords><record><header><identifier>oai:a.test:1</identifier></header><metadata><dc>
			<dc:title>CO<sub>2</sub> and <i>Salmo <b>trutta</b></i> eggs</dc:title>
			<dc:description><p>One.</p><p>Two.</p></dc:description></dc></metadata></record></ListRecords>`)))
		a.crawl(oaiSpec())
		a.holds(`<oai:a.test:1> <http://purl.org/dc/elements/1.1/title> "CO2 and Salmo trutta eggs" <oai:a.test:1> .`, true)
		a.holds(`<oai:a.test:1> <http://purl.org/dc/elements/1.1/description> "One. Two." <oai:a.test:1> .`, true)
	})
}

func TestImmutablePagesOfAStreamAreFetchedOnce(t *testing.T) {
	simulate(t, func(t *testing.T) {
		a := newArchive(t)
		const relation = `<> <https://w3id.org/tree#relation> [ <https://w3id.org/tree#node> <%d> ] .`
		a.handle("http://a.test/1", turtle(fmt.Sprintf(relation, 2), "Cache-Control", "public, max-age=604800, immutable"))
		a.handle("http://a.test/2", turtle(fmt.Sprintf(relation, 3)+`<> <https://w3id.org/ldes#immutable> true .`))
		a.data("http://a.test/3", "http://a.test/4")
		a.handle("http://a.test/plain", turtle(`<> :n 1 .`, "Cache-Control", "immutable"))
		s := spec(0, "a.test/1", "a.test/plain")
		s.Prune = true
		a.crawl(s)
		a.handle("http://a.test/3", turtle(fmt.Sprintf(relation, 4)))
		equal(t, "documents", a.crawl(s).Documents, 5)
		equal(t, "requests", fmt.Sprint(a.hits("http://a.test/1"), a.hits("http://a.test/2"), a.hits("http://a.test/3"), a.hits("http://a.test/plain")), "1 1 2 2")
	})
}
