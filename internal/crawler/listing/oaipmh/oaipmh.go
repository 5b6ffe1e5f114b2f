// Package oaipmh harvests a repository by OAI-PMH 2.0: Identify, ListMetadataFormats, and then ListRecords for each set.
package oaipmh

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/crawler/listing"
	"github.com/lodestone/lodestone/internal/crawler/listing/xmltree"
)

// maxRestarts is how often in one run a list is begun again because its token has expired.
const maxRestarts = 3

// Options say what is harvested.
type Options struct {
	// Format is a metadataPrefix. The default is an RDF format if there is one, and else oai_dc.
	Format string
	Sets   []string
	// FullEvery is the time between runs that list everything, where deletions are not kept for good.
	FullEvery time.Duration
	// Full makes every run such a one.
	Full bool
}

type repository struct {
	base string
	Options
}

// New returns the repository at a URL, which may be that of a request with a set or a metadataPrefix.
func New(address string, opts Options) listing.Service {
	base, given := listing.CutQuery(address, "verb", "set", "metadataPrefix")
	opts.Format = cmp.Or(opts.Format, given["metadataPrefix"])
	if len(opts.Sets) == 0 {
		opts.Sets = []string{given["set"]} // "" is the whole repository
	}
	return &repository{base, opts}
}

// First has the sets in its fragment, which is not sent, so that other sets are another listing.
func (r *repository) First() string {
	first := listing.WithQuery(r.base, "verb", "Identify")
	if r.Sets[0] != "" {
		first += "#set=" + url.QueryEscape(strings.Join(r.Sets, ","))
	}
	return first
}

func (r *repository) Accept(string) string { return "text/xml, application/xml, */*;q=0.1" }

// A cursor is what a whole run leaves for the next.
type cursor struct {
	Format string `json:"format"`
	// Began is when that run began by the repository's clock, and Full when the last that listed everything did by ours.
	Began time.Time `json:"began"`
	Full  time.Time `json:"full"`
}

// A run is the state from one request to the next.
type run struct {
	Last cursor `json:"last"`
	This cursor `json:"this"`
	// Verb is that of the request that is under way.
	Verb string `json:"verb"`
	// From is empty if everything is listed.
	From     string `json:"from"`
	Set      int    `json:"set"`
	Restarts int    `json:"restarts"`
	// Pages and Records count those of the present list. Mark is the token of the last page
	// whose number was a power of two, which any loop of tokens must come back to.
	Pages   int    `json:"pages"`
	Records int    `json:"records"`
	Mark    string `json:"mark"`
}

func (r *repository) Read(reply listing.Reply, out listing.Sink) (result listing.Result, err error) {
	var s run
	_ = json.Unmarshal(reply.State, &s) // the first run has none
	if reply.First {
		s = run{Last: s.Last, Verb: "Identify"}
	}
	root, err := xmltree.Read(reply)
	if err != nil {
		return result, err
	}
	fault, answer := root.Child("error"), root.Child(s.Verb)
	switch code := fault.Attribute("code"); {
	case root.Name.Local != "OAI-PMH":
		err = cmp.Or(reply.Failure, fmt.Errorf("the reply is not OAI-PMH 2.0: its root is <%s>", root.Name.Local))
	case code == "noRecordsMatch" && s.Verb == "ListRecords":
		result = listing.Result{Summary: "no records match", Next: r.nextSet(&s)}
	case code == "badResumptionToken" && s.Verb == "ListRecords" && s.Restarts < maxRestarts:
		s.Restarts++
		result = listing.Result{Summary: "the token has expired, so the list is begun again", Next: r.beginList(&s)}
	case fault != nil:
		err = fmt.Errorf("the service says %s: %s", code, fault.Text())
	case reply.Failure != nil || answer == nil:
		err = cmp.Or(reply.Failure, fmt.Errorf("the reply has no %s", s.Verb))
	case s.Verb == "Identify":
		result = r.identified(&s, root, reply.Time)
	case s.Verb == "ListMetadataFormats":
		result, err = r.chooseFormat(&s, answer)
	default:
		result, err = r.readRecords(&s, answer, out)
	}
	result.Partial = s.From != "" && s.Verb == "ListRecords"
	if result.Next == "" {
		s.Last = s.This
	}
	result.State, _ = json.Marshal(s) // it has nothing that JSON cannot hold
	return result, err
}

func (r *repository) identified(s *run, root *xmltree.Element, now time.Time) listing.Result {
	about := root.Child("Identify")
	s.Verb, s.This.Full = "ListMetadataFormats", now
	s.This.Began, _ = time.Parse(time.RFC3339, root.Child("responseDate").Text()) // without it, the next run lists everything
	fullIsDue := about.Child("deletedRecord").Text() != "persistent" && now.Sub(s.Last.Full) >= r.FullEvery
	if !r.Full && !fullIsDue && !s.Last.Began.IsZero() {
		layout := time.DateOnly // every repository has this
		if strings.Contains(about.Child("granularity").Text(), "ss") {
			layout = time.RFC3339
		}
		s.From = s.Last.Began.UTC().Format(layout)
	}
	return listing.Result{Summary: "the OAI-PMH repository " + about.Child("repositoryName").Text(), Next: listing.WithQuery(r.base, "verb", s.Verb)}
}

var rdfFormat = regexp.MustCompile(`(?i)rdf|dcat|(^|\s|_)edm\b`)

func (r *repository) chooseFormat(s *run, formats *xmltree.Element) (listing.Result, error) {
	var offered []string
	s.This.Format = r.Format
	for _, f := range formats.All("metadataFormat") {
		prefix := f.Child("metadataPrefix").Text()
		offered = append(offered, prefix)
		if s.This.Format == "" && rdfFormat.MatchString(prefix+" "+f.Child("metadataNamespace").Text()) {
			s.This.Format = prefix
		}
	}
	s.This.Format = cmp.Or(s.This.Format, "oai_dc")
	if !slices.Contains(offered, s.This.Format) {
		return listing.Result{}, fmt.Errorf("the service does not offer the format %s, only: %s", s.This.Format, strings.Join(offered, ", "))
	}
	if s.This.Format != s.Last.Format {
		s.From = ""
	}
	if s.From != "" {
		s.This.Full = s.Last.Full
	}
	return listing.Result{Summary: "its formats, of which " + s.This.Format + " is taken", Next: r.beginList(s)}, nil
}

func (r *repository) beginList(s *run) string {
	s.Verb, s.Pages, s.Records, s.Mark = "ListRecords", 0, 0, ""
	return listing.WithQuery(r.base, "verb", s.Verb, "metadataPrefix", s.This.Format, "from", s.From, "set", r.Sets[s.Set])
}

func (r *repository) nextSet(s *run) string {
	if s.Set+1 >= len(r.Sets) {
		return ""
	}
	s.Set++
	return r.beginList(s)
}

func (r *repository) readRecords(s *run, list *xmltree.Element, out listing.Sink) (listing.Result, error) {
	records := list.All("record")
	for _, record := range records {
		if err := r.readRecord(record, out); err != nil {
			return listing.Result{}, err
		}
	}
	result, token := listing.Result{Summary: fmt.Sprintf("OAI-PMH; records: %d", len(records))}, list.Child("resumptionToken")
	s.Pages, s.Records = s.Pages+1, s.Records+len(records)
	switch {
	case token.Text() == "":
		// completeListSize may be an estimate, but a list that ends before half of it has broken off.
		if size, _ := strconv.Atoi(token.Attribute("completeListSize")); s.Records < size/2 {
			return result, fmt.Errorf("the list breaks off after %d of %d records", s.Records, size)
		}
		result.Next = r.nextSet(s)
		return result, nil
	case token.Text() == s.Mark:
		return result, fmt.Errorf("the list loops: the resumption token %q has come before", s.Mark)
	case s.Pages&(s.Pages-1) == 0:
		s.Mark = token.Text()
	}
	result.Next = listing.WithQuery(r.base, "verb", s.Verb, "resumptionToken", token.Text())
	return result, nil
}

func (r *repository) readRecord(record *xmltree.Element, out listing.Sink) error {
	header := record.Child("header")
	id := header.Child("identifier").Text()
	if id == "" {
		return errors.New("a record has no identifier")
	}
	name := listing.RecordName(r.base, id, listing.WithQuery(r.base, "verb", "GetRecord", "metadataPrefix", "oai_dc", "identifier", id))
	if header.Attribute("status") == "deleted" {
		return out.Record(listing.Record{Name: name, MediaType: "application/xml", Body: header.Source(), Deleted: true})
	}
	return out.Record(xmltree.Record(name, cmp.Or(record.Child("metadata"), header)))
}
