package warc

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/klauspost/compress/gzip"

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
	// SourceID and SourceDigest are the WARC-Record-ID and WARC-Payload-Digest of a record that
	// was loaded, by which revisit records of its tool may name it.
	SourceID, SourceDigest string
	// Packed, if set, is a gzip member that holds the record, and is written as it is.
	Packed []byte
}

// The fields that hold a Capture's SourceID and SourceDigest.
const (
	sourceIDField     = "Lodestone-Source-Record-ID"
	sourceDigestField = "Lodestone-Source-Payload-Digest"
)

// Pack sets Packed, unless the body is large, so that appending the capture takes no time.
func (c *Capture) Pack() error {
	if c.Packed != nil || c.bodySize() >= ownFileFrom {
		return nil
	}
	records := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(records)
	records.Reset()
	err := c.write(records)
	c.Packed = bytes.Clone(records.Bytes())
	return err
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
	if c.Packed != nil {
		_, err := w.Write(c.Packed)
		return err
	}
	kind, mediaType := "response", "application/http;msgtype=response"
	var head bytes.Buffer
	if c.Status == 0 {
		kind, mediaType = "resource", c.Header.Get("Content-Type")
	} else {
		fmt.Fprintf(&head, "HTTP/1.1 %03d %s\r\n", c.Status, http.StatusText(c.Status))
		writeHeader(&head, c.Header)
	}
	digest, body := c.Body.Digest(), c.Body.Reader()
	if c.Repeats != nil {
		kind, digest, body = "revisit", c.Repeats.Digest, nil
	}
	fields := newRecordHeader(kind, c.Time, mediaType)
	fields.add("WARC-Target-URI", c.URL)
	fields.add("WARC-Payload-Digest", "sha256:"+hex.EncodeToString(digest))
	if c.SourceID != "" {
		fields.add(sourceIDField, c.SourceID)
	}
	if c.SourceDigest != "" {
		fields.add(sourceDigestField, c.SourceDigest)
	}
	if c.Truncated != "" {
		fields.add("WARC-Truncated", c.Truncated)
	}
	if c.Repeats != nil {
		profile := "http://netpreserve.org/warc/1.1/revisit/identical-payload-digest"
		if c.Status == http.StatusNotModified {
			profile = "http://netpreserve.org/warc/1.1/revisit/server-not-modified"
		}
		fields.add("WARC-Profile", profile)
		fields.add("WARC-Refers-To-Target-URI", c.Repeats.URL)
		fields.add("WARC-Refers-To-Date", c.Repeats.Time.UTC().Format(time.RFC3339Nano))
	}
	level := gzip.BestSpeed
	if int64(head.Len())+c.bodySize() < minCompressedSize {
		level = gzip.NoCompression
	}
	if err := writeRecord(w, level, fields, head.Bytes(), body, c.bodySize()); err != nil || c.Request == nil {
		return err
	}

	request := newRecordHeader("request", c.Time, "application/http;msgtype=request")
	request.add("WARC-Target-URI", c.URL)
	request.add("WARC-Concurrent-To", fields.id)
	head.Reset()
	fmt.Fprintf(&head, "GET %s HTTP/1.1\r\nHost: %s\r\n", weburl.Target(c.URL), weburl.Host(c.URL))
	writeHeader(&head, c.Request)
	return writeRecord(w, gzip.NoCompression, request, head.Bytes(), nil, 0)
}

// minCompressedSize is the size of block below which deflate's tables cost more time
// than the few bytes that it saves are worth. Requests are always below it.
const minCompressedSize = 512

func writeHeader(b *bytes.Buffer, h http.Header) {
	_ = h.WriteSubset(b, map[string]bool{"Transfer-Encoding": true}) // a Buffer takes every write
	b.WriteString("\r\n")
}

func writeInfo(w io.Writer, name string, now time.Time) error {
	fields := newRecordHeader("warcinfo", now, "application/warc-fields")
	fields.add("WARC-Filename", name)
	info := fmt.Sprintf("software: Lodestone\r\nformat: WARC File Format 1.1\r\n%s%d\r\n", formatField, formatVersion)
	return writeRecord(w, gzip.NoCompression, fields, []byte(info), nil, 0)
}

// A recordHeader is the start of a record, as it is written.
type recordHeader struct {
	id   string
	text []byte
}

func newRecordHeader(kind string, date time.Time, mediaType string) *recordHeader {
	h := &recordHeader{id: newRecordID(), text: append(make([]byte, 0, 1024), "WARC/1.1\r\n"...)}
	h.add("WARC-Type", kind)
	h.add("WARC-Record-ID", h.id)
	// The catalog keeps microseconds, and a revisit must name its original by the very same date.
	h.add("WARC-Date", date.UTC().Truncate(time.Microsecond).Format(time.RFC3339Nano))
	h.add("Content-Type", cmp.Or(mediaType, "application/octet-stream"))
	return h
}

func newRecordID() string { return "<" + uuid.New().URN() + ">" }

func (h *recordHeader) add(name, value string) {
	h.text = append(h.text, name+": "+oneLine(value)+"\r\n"...)
}

var oneLine = strings.NewReplacer("\r", "%0D", "\n", "%0A").Replace

// compressors holds gzip writers by level.
var compressors [gzip.BestSpeed + 1]sync.Pool

// writeRecord writes one record as one gzip member. Its block is head, then size
// bytes of body.
func writeRecord(w io.Writer, level int, fields *recordHeader, head []byte, body io.Reader, size int64) error {
	z, ok := compressors[level].Get().(*gzip.Writer)
	if !ok {
		z, _ = gzip.NewWriterLevel(nil, level) // the level is valid
	}
	defer compressors[level].Put(z)
	z.Reset(w)

	fields.add("Content-Length", strconv.FormatInt(int64(len(head))+size, 10))
	if _, err := z.Write(append(append(fields.text, "\r\n"...), head...)); err != nil {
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
