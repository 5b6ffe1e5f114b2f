package viewer

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/lodestone/lodestone/internal/base/rdfio"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/rdf"
)

// A preference is one item of an Accept or Accept-Encoding header.
type preference struct {
	name    string
	quality float64
}

func preferences(r *http.Request, header string) (list []preference) {
	for item := range strings.SplitSeq(strings.Join(r.Header.Values(header), ","), ",") {
		name, params, _ := strings.Cut(item, ";")
		p := preference{strings.ToLower(strings.TrimSpace(name)), 1}
		for param := range strings.SplitSeq(strings.ToLower(params), ";") {
			if text, ok := strings.CutPrefix(strings.TrimSpace(param), "q="); ok {
				if q, err := strconv.ParseFloat(text, 64); err == nil {
					p.quality = q
				}
			}
		}
		if p.name != "" {
			list = append(list, p)
		}
	}
	return list
}

func acceptsGzip(r *http.Request) bool {
	switch header := r.Header.Get("Accept-Encoding"); {
	case !strings.Contains(header, "gzip"):
		return false
	case !strings.Contains(header, ";"):
		return true
	}
	for _, p := range preferences(r, "Accept-Encoding") {
		if p.name == "gzip" {
			return p.quality > 0
		}
	}
	return false
}

// A format is a way of writing a reply.
type format interface {
	~string
	MediaType() string
}

// negotiate picks the offer that the client likes best. Among equals, a type that
// it named goes before one that a wildcard covers, and then our order decides.
func negotiate[F format](r *http.Request, offers []F, byMediaType func(string) (F, bool)) (F, error) {
	accepted := preferences(r, "Accept")
	if len(accepted) == 0 {
		return offers[0], nil
	}
	var best F
	var bestQuality float64
	var bestPrecision int
	var types []string
	for _, offer := range offers {
		mediaType, _, _ := strings.Cut(offer.MediaType(), ";")
		kind, _, _ := strings.Cut(mediaType, "/")
		quality, precision := 0.0, 0
		for _, p := range accepted {
			match := 0
			if named, ok := byMediaType(p.name); ok && named == offer {
				match = 3
			} else if p.name == kind+"/*" {
				match = 2
			} else if p.name == "*/*" || p.name == "*" {
				match = 1
			}
			if match > precision || match == 3 && p.quality > quality {
				quality, precision = p.quality, match
			}
		}
		if quality > bestQuality || quality > 0 && quality == bestQuality && precision > bestPrecision {
			best, bestQuality, bestPrecision = offer, quality, precision
		}
		types = append(types, mediaType)
	}
	if best == "" {
		return best, api.Errorf(http.StatusNotAcceptable, "none of the types in Accept suits this reply, which can be %s", strings.Join(types, ", "))
	}
	return best, nil
}

// syntaxFor picks an RDF syntax by the parameter "format", or else by negotiation.
func syntaxFor(r *http.Request, first rdf.Syntax) (rdf.Syntax, error) {
	if name := r.URL.Query().Get("format"); name != "" {
		syntax, err := rdfio.ParseSyntax(name)
		return syntax, badRequest(err)
	}
	offers := []rdf.Syntax{first}
	for _, syntax := range []rdf.Syntax{rdf.Turtle, rdf.NTriples, rdf.JSONLD, rdf.RDFXML, rdf.NQuads, rdf.TriG} {
		if syntax != first {
			offers = append(offers, syntax)
		}
	}
	return negotiate(r, offers, rdfio.ByMediaType)
}

// contentType adds a charset to the text types, whose default is not UTF-8.
func contentType(mediaType string) string {
	if strings.HasPrefix(mediaType, "text/") && !strings.Contains(mediaType, "charset") {
		return mediaType + "; charset=utf-8"
	}
	return mediaType
}
