package testweb

import (
	"bytes"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const (
	nTriples = "application/n-triples"
	terms    = "http://terms.test/" // not a host of any web
	void     = "http://rdfs.org/ns/void#"
)

// Mixed returns a web in which hosts publish in every way that the crawler knows,
// and some are slow, fail now and then, throttle, ask for a longer delay, or are
// down. Its one seed leads to all of them. Each must be left alone for delay.
func Mixed(seed uint64, hosts int, delay time.Duration) *Web {
	w := newWeb(seed)
	ways := []func(origin string) []string{w.entities, w.dumps, w.embedded, w.endpoint, w.paged}
	var homes []string
	for i := range hosts - 1 {
		h, robots := &host{delay: delay}, "Sitemap: ORIGIN/sitemap.xml\n"
		switch w.random.IntN(12) {
		case 0:
			h.latency = 150 * time.Millisecond
		case 1:
			h.flaky = true
		case 2:
			h.throttles = true
		case 3:
			h.delay += 100 * time.Millisecond
			robots = fmt.Sprintf("Crawl-delay: %g\n", h.delay.Seconds()) + robots
		case 4:
			h.dead = true
		}
		origin, known := w.addHost(h, robots), len(w.Triples)
		links := ways[i%len(ways)](origin)
		if h.dead {
			w.Triples = w.Triples[:known]
		}
		w.add(origin+forbidden+"drafts", text(nTriples, "<"+origin+"/> <"+terms+"secret> \"no\" .\n"))
		w.add(origin+"/drafts", http.RedirectHandler(forbidden+"drafts", http.StatusFound).ServeHTTP)
		w.add(origin+"/", htmlPage("", append(links, "/drafts", forbidden+"more", "/missing", "/photo.jpg")...))
		homes = append(homes, origin+"/")
	}
	hub := w.addHost(&host{delay: delay}, "") + "/"
	w.add(hub, htmlPage("", homes...))
	w.Seeds = []string{hub}
	return w
}

// state returns a triple's line, and notes that it is part of the web.
func (w *Web) state(subject, predicate, object string) string {
	line := fmt.Sprintf("<%s> <%s> %s .", subject, predicate, object)
	w.Triples = append(w.Triples, line)
	return line + "\n"
}

func (w *Web) facts(subject string, n int) (lines []string) {
	for i := range n {
		lines = append(lines, w.state(subject, terms+"p"+strconv.Itoa(i), `"`+w.word()+`"`))
	}
	return lines
}

// entities are linked things whose IRIs redirect to documents, which are data only if that is asked for.
func (w *Web) entities(origin string) []string {
	n := 4 + w.random.IntN(8)
	for i := range n {
		thing, document := fmt.Sprintf("%s/id/%d", origin, i), fmt.Sprintf("%s/doc/%d", origin, i)
		body := strings.Join(w.facts(thing, 3), "") + w.state(thing, terms+"next", fmt.Sprintf("<%s/id/%d>", origin, (i+1)%n))
		w.add(thing, http.RedirectHandler(document, http.StatusSeeOther).ServeHTTP)
		w.add(document, func(out http.ResponseWriter, r *http.Request) {
			out.Header().Set("Vary", "Accept")
			if strings.Contains(r.Header.Get("Accept"), "text/turtle") {
				text("text/turtle", body)(out, r)
			} else {
				htmlPage("")(out, r)
			}
		})
	}
	return []string{"/id/0"}
}

// dumps are compressed files that a VoID description names.
func (w *Web) dumps(origin string) []string {
	var description string
	for _, packing := range []string{"gz", "zst"} {
		url := origin + "/" + w.word() + ".nt." + packing
		plain := []byte(strings.Join(w.facts("urn:test:"+w.word(), 50+w.random.IntN(300)), ""))
		var packed bytes.Buffer
		if packing == "gz" {
			zip := gzip.NewWriter(&packed)
			_, _ = zip.Write(plain) // into memory
			_ = zip.Close()
		} else {
			packed.Write(zstd.EncodeTo(nil, plain))
		}
		w.add(url, text("application/octet-stream", packed.String()))
		description += w.state(origin+"/void#all", void+"dataDump", "<"+url+">")
	}
	w.add(origin+"/void", text("text/plain", description))
	return []string{"/void"}
}

// embedded pages hold JSON-LD, Microdata or RDFa, and only a sitemap lists them.
func (w *Web) embedded(origin string) []string {
	var urls []string
	for i := range 3 + w.random.IntN(9) {
		url, name := origin+"/"+w.word()+strconv.Itoa(i), w.word()
		w.state(url+"#it", "http://schema.org/name", `"`+name+`"`)
		w.state(url+"#it", "http://www.w3.org/1999/02/22-rdf-syntax-ns#type", "<http://schema.org/Thing>")
		w.add(url, htmlPage(fmt.Sprintf([]string{
			`<script type="application/ld+json">{"@context": "https://schema.org", "@id": "#it", "@type": "Thing", "name": "%s"}</script>`,
			`<p itemscope itemid="#it" itemtype="http://schema.org/Thing"><b itemprop="name">%s</b></p>`,
			`<p about="#it" typeof="schema:Thing"><b property="schema:name">%s</b></p>`,
		}[i%3], name)))
		urls = append(urls, url)
	}
	w.add(origin+"/sitemap.xml", sitemap(urls))
	return nil
}

var offsetClause = regexp.MustCompile(`OFFSET (\d+)`)

// endpoint answers paged CONSTRUCT queries, and like many gives fewer rows than were asked for.
func (w *Web) endpoint(origin string) []string {
	const maxRows = 40
	lines := w.facts("urn:test:"+w.word(), 30+w.random.IntN(150))
	w.add(origin+"/sparql", func(out http.ResponseWriter, r *http.Request) {
		clause := offsetClause.FindStringSubmatch(r.FormValue("query"))
		if clause == nil {
			http.Error(out, "no query", http.StatusBadRequest)
			return
		}
		offset, _ := strconv.Atoi(clause[1])
		text(nTriples, strings.Join(lines[min(offset, len(lines)):min(offset+maxRows, len(lines))], ""))(out, r)
	})
	w.add(origin+"/void", text("text/turtle", w.state(origin+"/void#all", void+"sparqlEndpoint", "<"+origin+"/sparql>")))
	return []string{"/void"}
}

// paged is a catalogue in Hydra pages, which a page of HTML names as its alternate.
func (w *Web) paged(origin string) []string {
	n := 2 + w.random.IntN(8)
	for i := range n {
		url := fmt.Sprintf("%s/list/%d", origin, i)
		body := strings.Join(w.facts("urn:test:"+w.word(), 10), "")
		if i+1 < n {
			body += w.state(url, "http://www.w3.org/ns/hydra/core#next", fmt.Sprintf("<%s/list/%d>", origin, i+1))
		}
		w.add(url, text("text/turtle", body))
	}
	w.add(origin+"/about", htmlPage(`<link rel="alternate" type="text/turtle" href="/list/0">`))
	return []string{"/about"}
}
