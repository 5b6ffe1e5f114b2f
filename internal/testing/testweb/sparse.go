package testweb

import (
	"fmt"
	"strings"
)

// A node is a URL of a sparse web while that is being laid out.
type node struct {
	url        string
	isRDF      bool
	links      []*node
	alternates []*node
	predicates []string // of an RDF document's links
}

// Sparse returns a web of so many hosts and URLs, in which one URL in a hundred is RDF.
//
// Each host is a tree of HTML pages under its home page, which is a seed. One host
// in five publishes RDF. Half of the RDF documents have a telling extension; all
// other names are made-up words. A document hangs off another document or off a
// gateway page, by a hyperlink or as its alternate. A tenth of the gateways are
// reached only through plain HTML. The others are home pages, or are named by a
// sitemap among as many ordinary pages, or by an RDF document, which names ordinary pages too.
func Sparse(seed uint64, hosts, urls int) *Web {
	s := &sparse{Web: newWeb(seed)}
	for i := range hosts {
		robots := ""
		if i%5 == 0 {
			robots = "Sitemap: ORIGIN/sitemap.xml\n"
		}
		s.sites = append(s.sites, &site{origin: s.addHost(new(host), robots)})
		s.growTree(s.sites[i], (urls-urls/100)/hosts)
	}
	for s.RDF < urls/100 {
		s.addDocument(s.sites[5*s.random.IntN((hosts+4)/5)])
	}
	for _, site := range s.sites {
		s.publish(site)
	}
	return s.Web
}

type sparse struct {
	*Web
	sites    []*site
	gateways int
}

type site struct {
	origin                     string
	pages, gateways, documents []*node
	listed                     []string
}

func (s *sparse) pick(nodes []*node) *node { return nodes[s.random.IntN(len(nodes))] }

func (s *sparse) newURL(site *site, extensions ...string) string {
	return fmt.Sprintf("%s/%s/%s%s", site.origin, s.word()[:2], s.word(), extensions[s.random.IntN(len(extensions))])
}

func (s *sparse) growTree(site *site, pages int) {
	const fanOut = 12
	site.pages = []*node{{url: site.origin + "/"}}
	for i := 1; i < pages; i++ {
		page, parent := &node{url: s.newURL(site, "", "", ".html")}, site.pages[(i-1)/fanOut]
		parent.links, site.pages = append(parent.links, page), append(site.pages, page)
		page.links = []*node{site.pages[0], parent}
	}
	s.Seeds = append(s.Seeds, site.pages[0].url)
}

func (s *sparse) addDocument(site *site) {
	document := &node{url: s.newURL(site, ""), isRDF: true}
	s.RDF++
	if s.RDF%2 == 0 {
		document.url = s.newURL(site, ".ttl", ".nt")
	}
	for range 2 {
		document.name(s.pick(site.pages), terms+"page")
	}
	switch way := s.random.IntN(4); {
	case way < 2 && len(site.documents) > 0:
		s.pick(site.documents).name(document, []string{"http://www.w3.org/2000/01/rdf-schema#seeAlso", terms + "related"}[way])
	case way%2 == 0:
		gateway := s.gateway(site)
		gateway.alternates = append(gateway.alternates, document)
	default:
		gateway := s.gateway(site)
		gateway.links = append(gateway.links, document)
	}
	site.documents = append(site.documents, document)
}

func (n *node) name(other *node, predicate string) {
	n.links, n.predicates = append(n.links, other), append(n.predicates, predicate)
}

// gateway returns a page to link to a new document.
func (s *sparse) gateway(site *site) *node {
	if len(site.gateways) > 0 && s.random.IntN(3) == 0 {
		return s.pick(site.gateways)
	}
	page := s.pick(site.pages[1:])
	s.gateways++
	switch {
	case s.gateways%10 == 0: // only plain HTML leads to it
	case len(site.gateways) == 0 && s.random.IntN(2) == 0:
		page = site.pages[0]
	case len(site.documents) > 0 && s.random.IntN(2) == 0:
		s.pick(site.documents).name(page, terms+"page")
	default:
		site.listed = append(site.listed, page.url, s.pick(site.pages).url)
	}
	site.gateways = append(site.gateways, page)
	return page
}

func (s *sparse) publish(site *site) {
	if len(site.listed) > 0 {
		s.pages[site.origin+"/sitemap.xml"] = sitemap(site.listed)
	}
	for _, n := range append(site.pages, site.documents...) {
		var body strings.Builder
		var links []string
		for i, link := range n.links {
			links = append(links, link.url)
			if n.isRDF {
				body.WriteString(s.state(n.url, n.predicates[i], "<"+link.url+">"))
			}
		}
		if n.isRDF {
			s.add(n.url, text("text/turtle", body.String()))
			continue
		}
		for _, alternate := range n.alternates {
			fmt.Fprintf(&body, `<link rel="alternate" type="text/turtle" href="%s">`, alternate.url)
		}
		s.random.Shuffle(len(links), func(i, j int) { links[i], links[j] = links[j], links[i] })
		s.add(n.url, htmlPage(body.String(), links...))
	}
}
