// Package linkset reads link sets (RFC 9264), in JSON and in the form of a Link header.
package linkset

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/crawler/listing"
	"github.com/lodestone/lodestone/rdf"
)

const maxBytes = 16 << 20

// Kind is the listing.Kind of link sets.
type Kind struct{}

// Read implements listing.Kind.
func (Kind) Read(r listing.Reply, out listing.Sink) (listing.Result, error) {
	if r.Kind == filters.KindHTML {
		return listing.Result{}, listing.ErrOther
	}
	links, err := read(r.URL, r.Body)
	if err != nil {
		return listing.Result{}, fmt.Errorf("a link set that cannot be read: %w", err)
	}
	return listing.Result{Summary: fmt.Sprintf("a link set; links: %d", len(links))}, out.Links(links)
}

// read returns the links of the link set at a URL, whatever their anchors.
func read(url string, r io.Reader) ([]weburl.Link, error) {
	text, err := io.ReadAll(io.LimitReader(r, maxBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(text) > maxBytes:
		return nil, fmt.Errorf("it is larger than %d MiB", maxBytes>>20)
	case !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")):
		return weburl.Links(url, []string{strings.Join(strings.Fields(string(text)), " ")}), nil
	}
	var document struct {
		Linkset []map[string]json.RawMessage `json:"linkset"`
	}
	if err := json.Unmarshal(text, &document); err != nil {
		return nil, err
	}
	if document.Linkset == nil {
		return nil, errors.New(`it has no member "linkset"`)
	}
	var links []weburl.Link
	for _, context := range document.Linkset {
		for _, rel := range slices.Sorted(maps.Keys(context)) {
			var targets []struct{ Href, Type string }
			if json.Unmarshal(context[rel], &targets) != nil {
				continue // the anchor, or an extension
			}
			for _, t := range targets {
				links = append(links, weburl.Link{URL: rdf.Resolve(url, t.Href), Rel: strings.ToLower(rel), Type: t.Type})
			}
		}
	}
	return links, nil
}
