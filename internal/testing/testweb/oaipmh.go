package testweb

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A Record is one of a Repository's, or of a Catalogue's.
type Record struct {
	Title, Set string
	Changed    time.Time
	Deleted    bool
}

// A Repository is an OAI-PMH 2.0 service. Record i has the identifier oai:a.test:i. Change it only between requests.
type Repository struct {
	Records  []Record
	PageSize int
	// ByDay is for a granularity of days, Forgets for one that keeps no deletions, and RDF offers that format too.
	ByDay, Forgets, RDF bool

	mu   sync.Mutex
	sent int
}

// Sent returns how many records it has sent since the last call.
func (o *Repository) Sent() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	sent := o.sent
	o.sent = 0
	return sent
}

// OAIReply wraps the answer to a request in OAI-PMH's envelope.
func OAIReply(answer string) http.HandlerFunc {
	return text("text/xml", `<?xml version="1.0" encoding="UTF-8"?>
<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/" xmlns:dc="http://purl.org/dc/elements/1.1/">
<responseDate>`+time.Now().UTC().Format(time.RFC3339)+`</responseDate><request>http://a.test/oai</request>`+answer+`</OAI-PMH>`)
}

func (o *Repository) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	o.mu.Lock()
	defer o.mu.Unlock()
	granularity, deletions := "YYYY-MM-DDThh:mm:ssZ", "persistent"
	if o.ByDay {
		granularity = "YYYY-MM-DD"
	}
	if o.Forgets {
		deletions = "no"
	}
	formats := `<metadataFormat><metadataPrefix>oai_dc</metadataPrefix><schema>http://www.openarchives.org/OAI/2.0/oai_dc.xsd</schema>
<metadataNamespace>http://www.openarchives.org/OAI/2.0/oai_dc/</metadataNamespace></metadataFormat>`
	if o.RDF {
		formats += `<metadataFormat><metadataPrefix>rdf</metadataPrefix><schema>http://a.test/rdf.xsd</schema><metadataNamespace>http://a.test/rdf</metadataNamespace></metadataFormat>`
	}
	answer := `<error code="badVerb">Illegal verb</error>`
	switch r.FormValue("verb") {
	case "Identify":
		answer = `<Identify><repositoryName>A library</repositoryName><baseURL>http://a.test/oai</baseURL><protocolVersion>2.0</protocolVersion>
<adminEmail>admin@a.test</adminEmail><earliestDatestamp>2000-01-01</earliestDatestamp><deletedRecord>` + deletions + `</deletedRecord><granularity>` + granularity + `</granularity></Identify>`
	case "ListMetadataFormats":
		answer = "<ListMetadataFormats>" + formats + "</ListMetadataFormats>"
	case "ListRecords":
		answer = o.list(r, len(granularity))
	}
	OAIReply(answer)(w, r)
}

func (o *Repository) list(r *http.Request, dateLength int) string {
	args := []string{r.FormValue("metadataPrefix"), r.FormValue("from"), r.FormValue("set"), "0"}
	if token := r.FormValue("resumptionToken"); token != "" {
		if args = strings.Split(token, "/+"); len(args) != 4 || len(r.Form) != 2 {
			return `<error code="badArgument">A token stands alone</error>`
		}
	}
	if len(args[1]) > dateLength {
		return `<error code="badArgument">The date is too fine</error>`
	}
	var page strings.Builder
	at, _ := strconv.Atoi(args[3])
	for n := 0; at < len(o.Records); at++ {
		record := o.Records[at]
		stamp := record.Changed.UTC().Format(time.RFC3339)[:dateLength]
		if stamp < args[1] || args[2] != "" && record.Set != args[2] || record.Deleted && o.Forgets {
			continue
		}
		if n++; n > o.PageSize {
			fmt.Fprintf(&page, "<resumptionToken>%s/+%d</resumptionToken>", strings.Join(args[:3], "/+"), at)
			break
		}
		o.sent++
		header := fmt.Sprintf("<identifier>oai:a.test:%d</identifier><datestamp>%s</datestamp></header>", at, stamp)
		switch title := `<dc:title xml:lang="en">` + record.Title + `</dc:title>`; {
		case record.Deleted:
			page.WriteString(`<record><header status="deleted">` + header + "</record>\n")
		case args[0] == "rdf":
			fmt.Fprintf(&page, `<record><header>%s<metadata><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description rdf:about="http://a.test/%d">%s</rdf:Description></rdf:RDF></metadata></record>`, header, at, title)
		default:
			fmt.Fprintf(&page, `<record><header>%s<metadata><oai_dc:dc xmlns:oai_dc="http://www.openarchives.org/OAI/2.0/oai_dc/">%s</oai_dc:dc></metadata></record>`, header, title)
		}
	}
	if page.Len() == 0 {
		return `<error code="noRecordsMatch"/>`
	}
	return "<ListRecords>" + page.String() + "</ListRecords>"
}
