package archive

import (
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/catalog/outcome"
	"github.com/lodestone/lodestone/rdfstore"
)

// LastVersionStands ends the reason of a write that leaves a document's data as it was.
const LastVersionStands = "; the last good version stands"

// Withhold takes back the version of a write that has one. before is what the catalog knew of the document.
func (w *Write) Withhold(before capturedb.Document, o outcome.Outcome, reason string) {
	w.content.Discard()
	w.content, w.Result.Content, w.Document = rdfstore.Content{}, nil, before
	w.Decline(o, reason)
}
