package publishers

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
)

// A source is what the model knows of one.
type source struct {
	name  string
	seeds []string
	// listed holds what each sitemap had when it was last read and not empty, and targets what each redirect still keeps.
	listed, targets map[string][]string
}

func (s *source) members() (names []string) {
	for _, entries := range s.listed {
		for _, url := range entries {
			names = append(append(names, url), s.targets[url]...)
		}
	}
	return names
}

// A model is what an archive should hold.
type model struct {
	web     *Web
	sources []*source
	present map[string]int // each document's version
}

// run applies the rules for one run, with all its removals accepted. It returns false if every sitemap is down.
func (m *model) run(s *source) bool {
	if !slices.ContainsFunc(s.seeds, func(url string) bool { return m.web.pages[url].status == http.StatusOK }) {
		return false
	}
	before := s.members()
	maps.DeleteFunc(s.listed, func(url string, _ []string) bool { return !slices.Contains(s.seeds, url) })
	for _, seed := range s.seeds {
		if sitemap := m.web.pages[seed]; sitemap.status == http.StatusOK && len(sitemap.entries) > 0 {
			s.listed[seed] = sitemap.entries
			for _, url := range sitemap.entries {
				m.fetch(s, url)
			}
		}
	}
	m.remove(s, before)
	return true
}

func (m *model) fetch(s *source, url string) {
	switch p := m.web.pages[url]; {
	case p.status == http.StatusNotFound:
		delete(m.present, url)
	case p.status != http.StatusOK:
	case p.target == "":
		m.present[url] = p.version
	case m.web.pages[p.target].status == http.StatusOK:
		s.targets[url] = nil
		fallthrough
	default:
		s.targets[url] = append(s.targets[url], p.target)
		m.fetch(s, p.target)
	}
}

// remove takes out of the present what a source had before, and no source has now.
func (m *model) remove(s *source, before []string) {
	now := s.members()
	maps.DeleteFunc(s.targets, func(url string, _ []string) bool { return !slices.Contains(now, url) })
	for _, url := range before {
		if !slices.ContainsFunc(m.sources, func(other *source) bool { return slices.Contains(other.members(), url) }) {
			delete(m.present, url)
		}
	}
}

func (m *model) retire(s *source) {
	before := s.members()
	clear(s.listed)
	m.remove(s, before)
}

// quads returns what an export should have, for each source and, under "", for the whole archive.
func (m *model) quads() map[string][]string {
	all := map[string][]string{}
	for _, url := range slices.Sorted(maps.Keys(m.present)) {
		quad := fmt.Sprintf("<%s> <urn:version> \"%d\" <%s> .\n", url, m.present[url], url)
		all[""] = append(all[""], quad)
		for _, s := range m.sources {
			if slices.Contains(s.members(), url) {
				all[s.name] = append(all[s.name], quad)
			}
		}
	}
	for _, quads := range all {
		slices.Sort(quads)
	}
	return all
}
