package catalog

import (
	"context"
	"time"
)

// A Document is what the next visit to a document needs to know of the last.
type Document struct {
	// Checked is the latest event time at which anything was learned.
	Checked time.Time
	// CurrentDigest is the digest of the content that the store shows, or nil.
	CurrentDigest []byte
	// Rejected counts the statements that Standing lacks.
	Rejected int64
	// Capture holds the body that was last read to its end, or is 0. The
	// remaining fields describe that body.
	Capture int64
	Digest  []byte
	// ETag and Modified are its HTTP validators, and Accept is the crawler's
	// number for the Accept header that they go with.
	ETag, Modified string
	Accept         int
	// ParseFingerprint fingerprints how the body was read. If it is not 0, reading the
	// same bytes by the same method is known to give Standing.
	ParseFingerprint int64
	// HasFreeLinks is set if the body has links that cost no depth.
	HasFreeLinks bool
}

const documentColumns = `d.checked, d.standing, d.capture, d.digest, d.etag, d.modified, d.accept, d.method, d.leads, d.rejected`

func (d *Document) fields() []any {
	return []any{timeField{&d.Checked}, &d.CurrentDigest, optional(&d.Capture), &d.Digest, optional(&d.ETag), optional(&d.Modified),
		optional(&d.Accept), optional(&d.ParseFingerprint), optional(&d.HasFreeLinks), optional(&d.Rejected)}
}

// Document returns what is known of a document, which may be nothing.
func (r reader) Document(ctx context.Context, name string) (Document, error) {
	var d Document
	host, hash := keyOf(name)
	err := r.one(ctx, `SELECT `+documentColumns+` FROM documents d WHERE host = ? AND hash = ?`, []any{host, hash}, d.fields()...)
	return d, ignoreNotFound(err)
}

// SaveDocument writes what is known of a document, unless something later is.
func (tx *Tx) SaveDocument(name string, d Document) error {
	host, hash := keyOf(name)
	leads := 0
	if d.HasFreeLinks {
		leads = 1
	}
	return tx.exec(`INSERT INTO documents VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (host, hash) DO UPDATE SET
		checked = excluded.checked, standing = excluded.standing, capture = excluded.capture, digest = excluded.digest, etag = excluded.etag,
		modified = excluded.modified, accept = excluded.accept, method = excluded.method, leads = excluded.leads, rejected = excluded.rejected
		WHERE excluded.checked >= documents.checked`,
		int64(host), hash, micros(d.Checked), d.CurrentDigest, d.Capture, d.Digest, clean(d.ETag), clean(d.Modified), d.Accept, d.ParseFingerprint, leads, d.Rejected)
}
