package discover

import (
	"path"
	"regexp"
	"strings"

	"github.com/lodestone/lodestone/internal/archive/catalog/frontierdb"
	"github.com/lodestone/lodestone/internal/base/weburl"
)

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

var (
	rdfExtensions  = setOf(".ttl .turtle .nt .ntriples .nq .nquads .trig .n3 .rdf .rdfs .owl .jsonld .json-ld .foaf .skos")
	packExtensions = setOf(".gz .bz2 .xz .zst .zip .tar .tgz")
	pageExtensions = setOf(".html .htm .xhtml .shtml .php .asp .aspx .jsp .txt .md .csv .tsv")
	// Entities have names like Node.js, so these only count in a hyperlink.
	assetExtensions = setOf(".css .js .mjs .map .exe .msi .dmg .apk .deb .rpm .jar .iso .bin")
	mediaExtensions = map[string]map[string]bool{
		"an image":           setOf(".jpg .jpeg .png .gif .webp .avif .svg .ico .bmp .tif .tiff .heic"),
		"video":              setOf(".mp4 .m4v .mov .avi .mkv .webm .wmv .flv .mpg .mpeg .ogv"),
		"audio":              setOf(".mp3 .wav .flac .ogg .oga .m4a .aac .opus"),
		"a font":             setOf(".woff .woff2 .ttf .otf .eot"),
		"an office document": setOf(".pdf .doc .docx .xls .xlsx .ppt .pptx .odt .ods .odp .epub"),
	}
	rdfFormat   = regexp.MustCompile(`(?i)(^|[^a-z])(rdf|turtle|ttl|n[-_ ]?triples|n[-_ ]?quads|trig|n3|nt|nq|ld\+json|json[-_ ]?ld|owl)($|[^a-z])`)
	vagueFormat = regexp.MustCompile(`(?i)zip|gz|bz2|xz|zstd|tar|octet-stream|xml|plain`)
)

// extension returns a URL's extension in lower case, beneath any for packing.
func extension(url string) (ext string, packed bool) {
	name := strings.ToLower(path.Base(weburl.Path(url) + "\x00"))
	for name = strings.TrimSuffix(name, "\x00"); packExtensions[path.Ext(name)]; packed = true {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return path.Ext(name), packed
}

// HasRDFExtension reports whether a URL ends as an RDF file's name does.
func HasRDFExtension(url string) bool {
	ext, _ := extension(url)
	return rdfExtensions[ext]
}

func namesSitemap(url string) bool {
	ext, _ := extension(url)
	return (ext == ".xml" || ext == ".txt") && strings.Contains(strings.ToLower(path.Base(weburl.Path(url))), "sitemap")
}

// mediaKind says what a link leads to, if its extension shows that it is no data.
func mediaKind(l *frontierdb.Link) string {
	ext, _ := extension(l.URL)
	// A wiki describes an image at a name like File:Etna.jpg.
	if ext == "" || l.Relation == frontierdb.ByAlternate || l.Relation == frontierdb.ByDump || strings.Contains(path.Base(weburl.Path(l.URL)), ":") {
		return ""
	}
	for kind, extensions := range mediaExtensions {
		if extensions[ext] {
			return kind
		}
	}
	if l.Relation == frontierdb.ByAnchor && assetExtensions[ext] {
		return "a script, a style sheet or a program"
	}
	return ""
}

// IsMedia reports whether a Content-Type is one whose body is not worth downloading.
func IsMedia(contentType string) bool {
	t := weburl.MediaType(contentType)
	major, _, _ := strings.Cut(t, "/")
	return major == "image" || major == "video" || major == "audio" || major == "font" || t == "application/pdf" ||
		strings.HasPrefix(t, "application/vnd.openxmlformats") || strings.HasPrefix(t, "application/vnd.ms-")
}

// IsEndless reports whether a Content-Type is that of a stream, which has no end.
func IsEndless(contentType string) bool {
	t := weburl.MediaType(contentType)
	return t == "text/event-stream" || t == "multipart/x-mixed-replace"
}
