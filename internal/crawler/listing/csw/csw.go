// Package csw harvests a catalogue by OGC CSW 2.0.2: GetCapabilities, and then GetRecords by position.
package csw

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/lodestone/lodestone/internal/crawler/listing"
	"github.com/lodestone/lodestone/internal/crawler/listing/xmltree"
)

const (
	// namespace is also the output schema of Dublin Core records, which every catalogue has.
	namespace = "http://www.opengis.net/cat/csw/2.0.2"
	dcat      = "http://www.w3.org/ns/dcat"
	pageSize  = 100
)

type catalogue struct{ base, schema string }

// New returns the catalogue at a URL, which may be that of a request with an outputSchema.
func New(address string) listing.Service {
	base, given := listing.CutQuery(address, "service", "request", "version", "acceptVersions", "outputSchema")
	return &catalogue{listing.WithQuery(base, "service", "CSW", "version", "2.0.2"), given["outputSchema"]}
}

func (c *catalogue) First() string {
	return listing.WithQuery(c.base, "request", "GetCapabilities", "acceptVersions", "2.0.2")
}

func (c *catalogue) Accept(string) string { return "application/xml, text/xml, */*;q=0.1" }

// A run is the state from one request to the next.
type run struct {
	Schema   string `json:"schema"`
	Position int    `json:"position"`
	// Matched is the last page's count of all records, and Page a digest of its records.
	Matched int    `json:"matched"`
	Page    string `json:"page"`
}

func (c *catalogue) Read(reply listing.Reply, out listing.Sink) (result listing.Result, err error) {
	var s run
	_ = json.Unmarshal(reply.State, &s) // the first run has none
	root, err := xmltree.Read(reply)
	switch {
	case err != nil:
		return result, err
	case strings.HasSuffix(root.Name.Local, "ExceptionReport"):
		return result, exception(root)
	case reply.Failure != nil:
		return result, reply.Failure
	case reply.First && root.Name.Local == "Capabilities":
		s = run{Schema: cmp.Or(c.schema, bestSchema(root)), Position: 1}
		result = listing.Result{Summary: "a CSW catalogue, whose records are taken as " + s.Schema, Next: c.page(s)}
	case !reply.First && root.Child("SearchResults") != nil:
		result, err = c.readRecords(&s, root.Child("SearchResults"), out)
	default:
		return result, fmt.Errorf("the reply is not what CSW 2.0.2 prescribes: its root is <%s>", root.Name.Local)
	}
	result.State, _ = json.Marshal(s) // it has nothing that JSON cannot hold
	return result, err
}

func exception(report *xmltree.Element) error {
	e := cmp.Or(report.Child("Exception"), report.Child("ServiceException"))
	code := strings.TrimSpace(cmp.Or(e.Attribute("exceptionCode"), e.Attribute("code")) + " " + e.Attribute("locator"))
	return fmt.Errorf("the service says %s: %s", code, cmp.Or(e.Child("ExceptionText").Text(), e.Text()))
}

// bestSchema returns DCAT's output schema if GetRecords offers it.
func bestSchema(capabilities *xmltree.Element) string {
	operation := capabilities.Find(func(e *xmltree.Element) bool {
		return e.Name.Local == "Operation" && e.Attribute("name") == "GetRecords"
	})
	schemas := operation.Find(func(e *xmltree.Element) bool { return strings.EqualFold(e.Attribute("name"), "outputSchema") })
	return cmp.Or(schemas.Find(func(e *xmltree.Element) bool { return strings.HasPrefix(e.Text(), dcat) }).Text(), namespace)
}

func (c *catalogue) page(s run) string {
	return listing.WithQuery(c.base, "request", "GetRecords", "typeNames", "csw:Record", "namespace", "xmlns(csw="+namespace+")",
		"resultType", "results", "elementSetName", "full", "outputSchema", s.Schema, "constraintLanguage", "CQL_TEXT",
		"maxRecords", strconv.Itoa(pageSize), "startPosition", strconv.Itoa(s.Position))
}

func (c *catalogue) readRecords(s *run, results *xmltree.Element, out listing.Sink) (listing.Result, error) {
	number := func(name string) int {
		n, _ := strconv.Atoi(results.Attribute(name)) // one that is missing counts as 0
		return n
	}
	matched, next, records := number("numberOfRecordsMatched"), number("nextRecord"), results.Children
	// When the catalogue changes between two pages, a record can slip between them.
	result := listing.Result{Summary: fmt.Sprintf("CSW; records: %d", len(records)), Partial: s.Position > 1 && matched != s.Matched}
	names := sha256.New()
	for _, record := range records {
		name := c.nameOf(record)
		names.Write([]byte(name))
		if err := out.Record(xmltree.Record(name, record)); err != nil {
			return result, err
		}
	}
	page, end := fmt.Sprintf("%x", names.Sum(nil)), s.Position+max(len(records), number("numberOfRecordsReturned"))
	if results.Attribute("nextRecord") == "" && len(records) > 0 {
		next = end
	}
	switch {
	case len(records) > 0 && page == s.Page:
		return result, errors.New("the list loops: the service ignores startPosition")
	case len(records) == 0 && s.Position <= matched, next == 0 && end <= matched:
		return result, fmt.Errorf("the list breaks off after %d of %d records", s.Position-1+len(records), matched)
	case next == 0 || end > matched && results.Attribute("numberOfRecordsMatched") != "":
		return result, nil // some catalogues point past their end
	case next <= s.Position:
		return result, fmt.Errorf("the list loops: after position %d, nextRecord is %d", s.Position, next)
	}
	s.Position, s.Matched, s.Page = min(next, end), matched, page
	result.Next = c.page(*s)
	return result, nil
}

var uuid = regexp.MustCompile(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)

func (c *catalogue) nameOf(record *xmltree.Element) string {
	subject := cmp.Or(record.Find(func(e *xmltree.Element) bool { return e.Name.Local == "Dataset" && len(e.Children) > 0 }), record)
	id := cmp.Or(subject.Child("identifier").Text(), subject.Attribute("about"),
		record.Find(func(e *xmltree.Element) bool { return e.Name.Local == "identifier" && e.Text() != "" }).Text(),
		record.Find(func(e *xmltree.Element) bool { return e.Attribute("about") != "" }).Attribute("about"),
		fmt.Sprintf("%x", sha256.Sum256(record.Source())))
	if uuid.MatchString(id) {
		return "urn:uuid:" + strings.ToLower(id)
	}
	return listing.RecordName(c.base, id, listing.WithQuery(c.base, "request", "GetRecordById", "id", id))
}
