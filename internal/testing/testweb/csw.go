package testweb

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

// A Catalogue is a CSW 2.0.2 service. Record i has the identifier 00000000-0000-0000-0000-i, filled with zeros.
type Catalogue struct {
	Records  []Record
	PageSize int
	// DCAT offers that output schema too.
	DCAT bool
}

const (
	cswNamespaces = ` xmlns:csw="http://www.opengis.net/cat/csw/2.0.2" xmlns:ows="http://www.opengis.net/ows" xmlns:dc="http://purl.org/dc/elements/1.1/"
 xmlns:dct="http://purl.org/dc/terms/" xmlns:dcat="http://www.w3.org/ns/dcat#" xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
 xmlns:xlink="http://www.w3.org/1999/xlink" version="2.0.2"`
	dcatSchema = "http://www.w3.org/ns/dcat#"
)

// CSWException returns a handler that reports an exception, with status 200 as many catalogues do.
func CSWException(words string) http.HandlerFunc {
	return text("application/xml", `<ows:ExceptionReport`+cswNamespaces+`><ows:Exception exceptionCode="NoApplicableCode"><ows:ExceptionText>`+
		words+`</ows:ExceptionText></ows:Exception></ows:ExceptionReport>`)
}

func (c *Catalogue) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	start, _ := strconv.Atoi(r.FormValue("startPosition"))
	switch {
	case r.FormValue("request") == "GetCapabilities":
		schemas := "<ows:Value>http://www.opengis.net/cat/csw/2.0.2</ows:Value>"
		if c.DCAT {
			schemas += "<ows:Value>" + dcatSchema + "</ows:Value>"
		}
		text("application/xml", `<csw:Capabilities`+cswNamespaces+`><ows:OperationsMetadata><ows:Operation name="GetRecords"><ows:DCP><ows:HTTP>
<ows:Get xlink:href="http://`+r.Host+r.URL.Path+`"/></ows:HTTP></ows:DCP><ows:Parameter name="outputSchema">`+schemas+`</ows:Parameter></ows:Operation></ows:OperationsMetadata></csw:Capabilities>`)(w, r)
	case r.FormValue("request") != "GetRecords" || r.FormValue("service") != "CSW" || r.FormValue("resultType") != "results" || start < 1:
		CSWException("A parameter is missing")(w, r)
	default:
		text("application/xml", c.page(start, r.FormValue("outputSchema") == dcatSchema))(w, r)
	}
}

func (c *Catalogue) page(start int, asDCAT bool) string {
	var all []string
	for i, record := range c.Records {
		form := `<csw:Record><dc:identifier>00000000-0000-0000-0000-%012[1]d</dc:identifier><dc:title>%[2]s</dc:title></csw:Record>`
		if asDCAT {
			form = `<rdf:RDF><dcat:Dataset rdf:about="http://a.test/%[1]d"><dct:identifier>00000000-0000-0000-0000-%012[1]d</dct:identifier><dct:title>%[2]s</dct:title></dcat:Dataset></rdf:RDF>`
		}
		if !record.Deleted {
			all = append(all, fmt.Sprintf(form, i, record.Title))
		}
	}
	some, next := all[min(start-1, len(all)):min(start-1+c.PageSize, len(all))], start+c.PageSize
	if next > len(all) {
		next = 0
	}
	return fmt.Sprintf(`<csw:GetRecordsResponse%s><csw:SearchStatus timestamp="2026-01-01T00:00:00Z"/>
<csw:SearchResults numberOfRecordsMatched="%d" numberOfRecordsReturned="%d" nextRecord="%d" elementSet="full">%s</csw:SearchResults></csw:GetRecordsResponse>`,
		cswNamespaces, len(all), len(some), next, strings.Join(some, "\n"))
}
