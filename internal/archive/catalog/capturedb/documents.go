package capturedb

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/internal/sqldb"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
)

// A Document is what the next visit to a document needs to know of the last.
type Document struct {
	// Checked is the latest event time at which anything was learned.
	Checked time.Time
	// CurrentDigest is the digest of the content that the store shows, or nil.
	CurrentDigest []byte
	// Rejected counts the statements that CurrentDigest lacks.
	Rejected int64
	// Capture holds the body that was last read to its end, or is 0. The
	// remaining fields describe that body.
	Capture int64
	Digest  []byte
	// ETag and Modified are its HTTP validators, and Accept is the crawler's
	// number for the Accept header that they go with.
	ETag, Modified string
	Accept         int
	// ParseFingerprint stands for the options that the body was parsed with. If it is not 0,
	// parsing the same bytes in the same way is known to give CurrentDigest.
	ParseFingerprint int64
	// HasFreeLinks is set if the body has links that cost no depth.
	HasFreeLinks bool
	// Lastmod is what a sitemap gave as the time of the last change when the body was fetched, in microseconds, or 0.
	Lastmod int64
	// Immutable is set for a page of an event stream that says that it will never change.
	Immutable bool
}

// DocumentColumns are those of a Document, in the table documents under the alias d.
const DocumentColumns = `d.checked, d.standing, d.capture, d.digest, d.etag, d.modified, d.accept, d.method, d.leads, d.rejected, d.lastmod, d.immutable`

// Fields returns where the DocumentColumns are scanned to.
func (d *Document) Fields() []any {
	return []any{sqldb.Time(&d.Checked), &d.CurrentDigest, sqldb.Optional(&d.Capture), &d.Digest, sqldb.Optional(&d.ETag), sqldb.Optional(&d.Modified),
		sqldb.Optional(&d.Accept), sqldb.Optional(&d.ParseFingerprint), sqldb.Optional(&d.HasFreeLinks), sqldb.Optional(&d.Rejected),
		sqldb.Optional(&d.Lastmod), sqldb.Optional(&d.Immutable)}
}

// Document returns what is known of a document, which may be nothing.
func (r Reader) Document(ctx context.Context, name string) (Document, error) {
	d, err := documentByKey.Find(ctx, r.db, keyOf(name)...)
	return d, sqldb.IgnoreNotFound(err)
}

// Documents is Document for several names.
func (r Reader) Documents(ctx context.Context, names []string) ([]Document, error) {
	keys, documents := make([][]any, len(names)), make([]Document, len(names))
	for i, name := range names {
		keys[i] = keyOf(name)
	}
	found, err := documentByKey.FindAll(ctx, r.db, keys)
	for i, d := range found {
		if d != nil {
			documents[i] = *d
		}
	}
	return documents, err
}

var documentByKey = sqldb.NewLookup("host, hash", `SELECT `+DocumentColumns+` FROM documents d WHERE host = @host AND hash = @hash`, (*Document).Fields)

func keyOf(name string) []any {
	host, hash := rowid.Key(name)
	return []any{int64(host), hash}
}

type documentKey struct {
	host rowid.Host
	hash int64
}

// SaveDocument writes what is known of a document, unless something later is. The transaction's own reads do not see it.
func (tx *Tx) SaveDocument(name string, d Document) error {
	host, hash := rowid.Key(name)
	if key := (documentKey{host, hash}); !d.Checked.Before(tx.documents[key].Checked) {
		tx.documents[key] = d
	}
	return nil
}

var upsertDocuments = sqldb.Insert("documents",
	"hash, host, checked, standing bytes, capture, digest bytes, etag text, modified text, accept, method, leads, rejected, lastmod, immutable",
	`ON CONFLICT (host, hash) DO UPDATE SET
	checked = excluded.checked, standing = excluded.standing, capture = excluded.capture, digest = excluded.digest, etag = excluded.etag,
	modified = excluded.modified, accept = excluded.accept, method = excluded.method, leads = excluded.leads, rejected = excluded.rejected,
	lastmod = excluded.lastmod, immutable = excluded.immutable
	WHERE excluded.checked >= documents.checked`)

// writeDocuments goes in the order of the keys, so that a load and a crawl of the same documents cannot deadlock.
func (tx *Tx) writeDocuments() error {
	defer clear(tx.documents)
	number := map[bool]int64{true: 1}
	byKey := func(a, b documentKey) int { return cmp.Or(cmp.Compare(a.host, b.host), cmp.Compare(a.hash, b.hash)) }
	for _, key := range slices.SortedFunc(maps.Keys(tx.documents), byKey) {
		d := tx.documents[key]
		err := tx.db.Add(upsertDocuments, key.hash, int64(key.host), sqldb.Micros(d.Checked), d.CurrentDigest, d.Capture, d.Digest, sqldb.Clean(d.ETag),
			sqldb.Clean(d.Modified), int64(d.Accept), d.ParseFingerprint, number[d.HasFreeLinks], d.Rejected, d.Lastmod, number[d.Immutable])
		if err != nil {
			return err
		}
	}
	return nil
}

// beforeChangingDocuments lets a general transaction change rows of documents in any order.
func (tx *Tx) beforeChangingDocuments() error {
	if err := tx.db.ExcludeWorkers(); err != nil {
		return err
	}
	return tx.writeDocuments()
}

// RemoveDocuments makes the next visit to each captured document a first one.
func (tx *Tx) RemoveDocuments(captures []Capture) error {
	if err := tx.beforeChangingDocuments(); err != nil {
		return err
	}
	for _, c := range captures {
		host, hash := rowid.Key(c.Document)
		if err := tx.db.Exec(`DELETE FROM documents WHERE host = ? AND hash = ?`, int64(host), hash); err != nil {
			return err
		}
	}
	return nil
}
