package ingest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/base/spool"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/rdf"
)

// maxBodyInMemory is the size of the largest record that waits for its turn in memory.
const maxBodyInMemory = 4 << 20

// A warcFault is a fault of a WARC file, and not of the archive that it is loaded into.
type warcFault struct{ error }

// An entry is a record of a WARC file that may be a version of a document, with its body read.
type entry struct {
	*warc.Record
	number int
	// document is its URL, normalised.
	document string
	// end is the offset of the next record.
	end int64
	// cut is set if the body broke off.
	cut bool

	small *bytes.Buffer
	large *spool.Buffer
}

var smallBodies = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// body returns the record's body, which is valid until release.
func (e *entry) body() *spool.Buffer {
	if e.large != nil {
		return e.large
	}
	return spool.Of(e.small.Bytes())
}

func (e *entry) release() {
	e.large.Release()
	if e.small != nil {
		e.small.Reset()
		smallBodies.Put(e.small)
	}
}

func (e *entry) readBody(tempDir string) error {
	var err error
	if e.Length <= maxBodyInMemory {
		e.small = smallBodies.Get().(*bytes.Buffer)
		e.small.Grow(int(e.Length) + bytes.MinRead)
		_, err = e.small.ReadFrom(e.Body)
	} else {
		e.large = spool.New(tempDir)
		_, err = io.Copy(e.large, e.Body)
	}
	if errors.As(err, new(*spool.Error)) {
		return err
	}
	e.cut = err != nil
	return nil
}

// eachEntry visits the records that stand for documents, and visit releases each. Replies to other methods than
// GET do not. Since a request may come after its reply, a record waits for the next.
func eachEntry(stream io.Reader, tempDir string, visit func(*entry) error) error {
	records := warc.NewReader(stream)
	var waiting *entry
	var others otherMethods
	for number := 1; ; number++ {
		record, err := records.Next()
		if err == nil && record.Type == "request" && record.Method != http.MethodGet && record.Method != "" {
			if waiting != nil && follows(record, waiting.Record) {
				waiting.release()
				waiting = nil
			} else {
				others.add(record)
			}
		}
		if waiting != nil {
			waiting.end = records.Offset()
			if err := visit(waiting); err != nil {
				return err
			}
			waiting = nil
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return warcFault{err}
		}
		if document, ok := documentOf(record); ok && !others.answeredBy(record) {
			waiting = &entry{Record: record, number: number, document: document}
			if err := waiting.readBody(tempDir); err != nil {
				waiting.release()
				return err
			}
		}
	}
}

// documentOf returns the document that a record is about, if it is of a kind that holds one.
func documentOf(record *warc.Record) (string, bool) {
	if record.Type != "response" && record.Type != "resource" && record.Type != "revisit" {
		return "", false
	}
	if url, err := weburl.Normalize(record.URL); err == nil {
		return url, true
	}
	// Heritrix's dns: records are responses, and wget's manifest and log are named metadata:.
	return record.URL, record.Type == "resource" && rdf.IsAbsolute(record.URL) && utf8.ValidString(record.URL) && !strings.HasPrefix(record.URL, "metadata:")
}

func (e *entry) fault(err error) error {
	return warcFault{fmt.Errorf("record %d, %s: %w", e.number, e.document, err)}
}

// otherMethods holds the latest requests, of other methods than GET, whose replies are yet to come.
type otherMethods []*warc.Record

func (o *otherMethods) add(request *warc.Record) {
	const most = 256 // tools write a request and its reply close together
	*o = append((*o)[max(0, len(*o)-most):], request)
}

// answeredBy reports whether a record is the reply to one of the requests, and forgets that one.
func (o *otherMethods) answeredBy(reply *warc.Record) bool {
	i := slices.IndexFunc(*o, func(request *warc.Record) bool {
		return areLinked(request, reply) || areUnlinked(request, reply) && reply.Time.Sub(request.Time).Abs() < maxReplyDelay
	})
	if i >= 0 {
		*o = slices.Delete(*o, i, i+1)
	}
	return i >= 0
}

// maxReplyDelay is how far apart the dates of a request and its reply may be, if nothing else pairs them.
const maxReplyDelay = time.Minute

// follows reports whether a request belongs to the reply just before it.
func follows(request, reply *warc.Record) bool {
	return areLinked(request, reply) || areUnlinked(request, reply) && request.Time.Equal(reply.Time)
}

func areLinked(request, reply *warc.Record) bool {
	return slices.Contains(request.ConcurrentTo, reply.ID) || slices.Contains(reply.ConcurrentTo, request.ID)
}

// areUnlinked reports whether two records are of one URL, and name no other record.
func areUnlinked(request, reply *warc.Record) bool {
	return len(request.ConcurrentTo)+len(reply.ConcurrentTo) == 0 && request.URL == reply.URL
}
