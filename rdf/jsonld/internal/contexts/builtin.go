package contexts

import (
	_ "embed"
	"regexp"
	"sync"
)

// The addresses under which the built-in contexts are recorded when a document names none.
const (
	SchemaOrgURL = "https://schema.org/"
	DCATUSURL    = "https://project-open-data.cio.gov/v1.1/schema/catalog.jsonld"
)

// dcatUSText is our own mapping of the fields of DCAT-US 1.1, the format of data.json.
//
//go:embed dcatus.jsonld
var dcatUSText []byte

var dcatUS = sync.OnceValues(func() (*Document, error) { return parseDocument("", dcatUSText) })

var (
	dcatUSAddress = regexp.MustCompile(`^https?://(?:project-open-data\.cio\.gov|resources\.data\.gov/schemas/dcat-us)/v1\.1/schema/(?:catalog|data)\.jsonld$`)
	// schemaOrgAlias matches what people write when they mean schema.org's context: any
	// page of the site or of an extension, or Google's copy, with whatever is left of a scheme.
	schemaOrgAlias = regexp.MustCompile(`(?i)^\s*(?:h?ttps?)?:?/*(?:[a-z-]+\.)?schema\.(?:org|googleapis\.com)(?:[/#?]\S*)?\s*$`)
)

// IsSchemaOrgClass reports whether schema.org has a class of that name.
func IsSchemaOrgClass(name string) bool {
	d, err := schemaOrg()
	return err == nil && name != "" && (name[0] < 'a' || name[0] > 'z') && name[0] != '@' && d.context.Get(name) != nil
}
