package contexts

import (
	_ "embed"
	"strings"
	"sync"
)

// schemaOrgText is written by scripts/schemacontext, and credited in NOTICE.
//
//go:embed schemaorg.jsonld
var schemaOrgText []byte

var schemaOrg = sync.OnceValues(func() (*Document, error) { return parseDocument("", schemaOrgText) })

// isSchemaOrg reports whether url is one of the addresses of schema.org's context.
func isSchemaOrg(url string) bool {
	if !IsWebURL(url) {
		return false
	}
	_, rest, _ := strings.Cut(strings.ToLower(strings.TrimSpace(url)), "://")
	host, path, _ := strings.Cut(strings.TrimSuffix(rest, "#"), "/")
	return strings.TrimPrefix(host, "www.") == "schema.org" &&
		(path == "" || path == "docs/jsonldcontext.json" || path == "docs/jsonldcontext.jsonld" || path == "version/latest/schemaorgcontext.jsonld")
}
