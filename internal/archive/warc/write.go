package warc

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/nlnwa/gowarc/v3"

	"github.com/lodestone/lodestone/internal/base/spool"
	"github.com/lodestone/lodestone/internal/base/weburl"
)

// A Capture is an HTTP exchange or, if its Status is 0, a file.
type Capture struct {
	URL  string
	Time time.Time
	// Request, if set, holds the request's headers. Credentials must not be among them.
	Request http.Header
	Status  int
	// Header holds the response's headers, or a file's Content-Type.
	Header http.Header
	// Body is free of chunking, and otherwise as it was sent.
	Body *spool.Buffer
	// Truncated says why Body is not whole: "length", "time", "disconnect" or "unspecified".
	Truncated string
	// Repeats, if set, is an earlier capture with the same body, which is then not written again.
	Repeats *Original
}

// An Original is the capture that a revisit record points at.
type Original struct {
	URL    string
	Time   time.Time
	Digest []byte
}

func (c *Capture) bodySize() int64 {
	if c.Repeats != nil {
		return 0
	}
	return c.Body.Size()
}

// write writes the capture's own record, and then that of its request.
func (c *Capture) write(w io.Writer) error {
	kind, mediaType := gowarc.Response, "application/http;msgtype=response"
	var head bytes.Buffer
	if c.Status == 0 {
		kind, mediaType = gowarc.Resource, c.Header.Get("Content-Type")
	} else {
		fmt.Fprintf(&head, "HTTP/1.1 %03d %s\r\n", c.Status, http.StatusText(c.Status))
		writeHeader(&head, c.Header)
	}
	digest, body := c.Body.Digest(), c.Body.Reader()
	if c.Repeats != nil {
		kind, digest, body = gowarc.Revisit, c.Repeats.Digest, nil
	}
	fields := newFields(kind, c.Time, mediaType)
	fields.Add(gowarc.WarcTargetURI, oneLine(c.URL))
	fields.Add(gowarc.WarcPayloadDigest, "sha256:"+hex.EncodeToString(digest))
	if c.Truncated != "" {
		fields.Add(gowarc.WarcTruncated, oneLine(c.Truncated))
	}
	if c.Repeats != nil {
		profile := gowarc.ProfileIdenticalPayloadDigestV1_1
		if c.Status == http.StatusNotModified {
			profile = gowarc.ProfileServerNotModifiedV1_1
		}
		fields.Add(gowarc.WarcProfile, profile)
		fields.Add(gowarc.WarcRefersToTargetURI, oneLine(c.Repeats.URL))
		fields.Add(gowarc.WarcRefersToDate, c.Repeats.Time.UTC().Format(time.RFC3339Nano))
	}
	level := gzip.BestSpeed
	if int64(head.Len())+c.bodySize() < worthPacking {
		level = gzip.NoCompression
	}
	if err := writeRecord(w, level, fields, head.Bytes(), body, c.bodySize()); err != nil || c.Request == nil {
		return err
	}

	request := newFields(gowarc.Request, c.Time, "application/http;msgtype=request")
	request.Add(gowarc.WarcTargetURI, oneLine(c.URL))
	request.Add(gowarc.WarcConcurrentTo, fields.Get(gowarc.WarcRecordID))
	head.Reset()
	fmt.Fprintf(&head, "GET %s HTTP/1.1\r\nHost: %s\r\n", weburl.Target(c.URL), weburl.Host(c.URL))
	writeHeader(&head, c.Request)
	return writeRecord(w, gzip.NoCompression, request, head.Bytes(), nil, 0)
}

// worthPacking is the size of block below which deflate's tables cost more time
// than the few bytes that it saves are worth. Requests are always below it.
const worthPacking = 512

func writeHeader(b *bytes.Buffer, h http.Header) {
	_ = h.WriteSubset(b, map[string]bool{"Transfer-Encoding": true}) // a Buffer takes every write
	b.WriteString("\r\n")
}

func writeInfo(w io.Writer, name string, now time.Time) error {
	fields := newFields(gowarc.Warcinfo, now, gowarc.ApplicationWarcFields)
	fields.Add(gowarc.WarcFilename, name)
	info := fmt.Sprintf("software: Lodestone\r\nformat: WARC File Format 1.1\r\n%s%d\r\n", formatField, formatVersion)
	return writeRecord(w, gzip.NoCompression, fields, []byte(info), nil, 0)
}

func newFields(kind gowarc.RecordType, date time.Time, mediaType string) *gowarc.WarcFields {
	var id [16]byte
	_, _ = rand.Read(id[:]) // it never fails
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	if mediaType == "" {
		mediaType = "application/octet-stream"
	}
	fields := &gowarc.WarcFields{}
	fields.Add(gowarc.WarcType, kind.String())
	fields.Add(gowarc.WarcRecordID, fmt.Sprintf("<urn:uuid:%x-%x-%x-%x-%x>", id[:4], id[4:6], id[6:8], id[8:10], id[10:]))
	// The catalog keeps microseconds, and a revisit must name its original by the very same date.
	fields.Add(gowarc.WarcDate, date.UTC().Truncate(time.Microsecond).Format(time.RFC3339Nano))
	fields.Add(gowarc.ContentType, oneLine(mediaType))
	return fields
}

var oneLine = strings.NewReplacer("\r", "%0D", "\n", "%0A").Replace

// compressors holds gzip writers by level.
var compressors [gzip.BestSpeed + 1]sync.Pool

// writeRecord writes one record as one gzip member. Its block is head, then size
// bytes of body. gowarc's record builder would first copy the body to a file.
func writeRecord(w io.Writer, level int, fields *gowarc.WarcFields, head []byte, body io.Reader, size int64) error {
	z, ok := compressors[level].Get().(*gzip.Writer)
	if !ok {
		z, _ = gzip.NewWriterLevel(nil, level) // the level is valid
	}
	defer compressors[level].Put(z)
	z.Reset(w)

	fields.AddInt64(gowarc.ContentLength, int64(len(head))+size)
	start := bytes.NewBuffer(make([]byte, 0, 512+len(head)))
	start.WriteString("WARC/1.1\r\n")
	_, _ = fields.Write(start)
	start.WriteString("\r\n")
	start.Write(head)
	if _, err := z.Write(start.Bytes()); err != nil {
		return err
	}
	if body != nil {
		if _, err := io.Copy(z, body); err != nil {
			return err
		}
	}
	if _, err := io.WriteString(z, "\r\n\r\n"); err != nil {
		return err
	}
	return z.Close()
}
