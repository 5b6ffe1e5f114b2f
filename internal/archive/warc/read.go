package warc

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
)

// ErrCutOff says that a WARC file ends in the middle of a record.
var ErrCutOff = errors.New("the WARC file is cut off")

// maxHeader bounds the headers of a record, and those of the reply within it.
const maxHeader = 1 << 20

// A Record is one record of a WARC file.
type Record struct {
	// Type is "response", "resource", "revisit", "request" and so on.
	Type string
	URL  string
	// Time is zero if the record has no date that can be read.
	Time time.Time
	// Status is 0 unless the record holds an HTTP reply.
	Status int
	// Header holds that reply's headers, or else the record's Content-Type.
	Header http.Header
	// Body is free of chunking.
	Body io.Reader
	// Truncated is why Body is not whole, if the record says that it is not.
	Truncated string
	// Fault is why the HTTP reply in the record cannot be read, if it cannot.
	Fault string
	// Repeats is set in a revisit record. It has no Digest, and may have no Time.
	Repeats *Original
	// ID and PayloadDigest are those that the record had in the file that it first came from.
	ID, PayloadDigest string
	// ConcurrentTo and RefersTo hold the ids of other records.
	ConcurrentTo []string
	RefersTo     string
	// Method is that of a request.
	Method string
	// Offset is where the record starts in its stream, and Length the size of its block.
	Offset, Length int64
	// FromARC is set if the file is in the older format ARC.
	FromARC bool

	file io.Closer
}

// Close closes the file of a record that came from Files.Open.
func (r *Record) Close() error { return r.file.Close() }

// A Reader reads the records of an uncompressed WARC or ARC stream, as any tool writes
// it. It hands a body on as it comes, with no copy on disk.
type Reader struct {
	in    *bufio.Reader
	block block
	http  *bufio.Reader
	count int

	source countingReader
	offset int64 // of the latest record, or of the end
	isARC  bool
}

type countingReader struct {
	io.Reader
	count int64
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.count += int64(n)
	return n, err
}

// NewReader returns a Reader of r.
func NewReader(r io.Reader) *Reader {
	reader := &Reader{source: countingReader{Reader: r}, http: bufio.NewReader(nil)}
	reader.in = bufio.NewReader(&reader.source)
	reader.block.in = reader.in
	return reader
}

// Offset returns where the record starts that Next last came to, or the end of the stream.
func (r *Reader) Offset() int64 { return r.offset }

func (r *Reader) position() int64 { return r.source.count - int64(r.in.Buffered()) }

// Next returns the next record, or io.EOF. The last record's Body ends with the call.
func (r *Reader) Next() (*Record, error) {
	if _, err := io.Copy(io.Discard, &r.block); err != nil {
		return nil, fmt.Errorf("record %d: %w", r.count, err)
	}
	end := r.position()
	err := r.skipLineEnds()
	r.offset = r.position()
	if err != nil {
		return nil, err
	}
	if r.count == 0 {
		start, _ := r.in.Peek(len(arcStart)) // reading the record meets any error again
		r.isARC = string(start) == arcStart
	}
	r.count++
	read := r.record
	if r.isARC {
		read = func() (*Record, error) { return r.arcRecord(r.offset > end) }
	}
	record, err := read()
	if err != nil {
		return nil, fmt.Errorf("record %d: %w", r.count, err)
	}
	record.Offset, record.FromARC = r.offset, r.isARC
	return record, nil
}

func (r *Reader) skipLineEnds() error {
	for {
		c, err := r.in.ReadByte()
		if err != nil {
			return err
		}
		if c != '\r' && c != '\n' {
			return r.in.UnreadByte()
		}
	}
}

func (r *Reader) record() (*Record, error) {
	version, fields, err := readHeader(r.in)
	switch {
	case !strings.HasPrefix(version, "WARC/") && version != "":
		return nil, fmt.Errorf("it starts with %.20q, not with WARC/: the length of the record before it may be wrong", version)
	case errors.Is(err, io.EOF):
		return nil, ErrCutOff
	case err != nil:
		return nil, err
	}
	if r.block.left, err = strconv.ParseInt(fields.Get("Content-Length"), 10, 64); err != nil || r.block.left < 0 {
		return nil, errors.New("it has no valid Content-Length")
	}
	record := &Record{
		Type:      strings.ToLower(fields.Get("WARC-Type")),
		URL:       strings.Trim(fields.Get("WARC-Target-URI"), "<>"), // wget follows WARC 1.0's grammar
		Time:      parseDate(fields.Get("WARC-Date")),
		Header:    http.Header{"Content-Type": fields.Values("Content-Type")},
		Body:      &r.block,
		Truncated: fields.Get("WARC-Truncated"),
		Length:    r.block.left,

		ID:            cmp.Or(fields.Get(sourceIDField), fields.Get("WARC-Record-ID")),
		PayloadDigest: cmp.Or(fields.Get(sourceDigestField), fields.Get("WARC-Payload-Digest")),
		ConcurrentTo:  fields.Values("WARC-Concurrent-To"),
		RefersTo:      fields.Get("WARC-Refers-To"),
	}
	if record.Type == "request" {
		start, _ := r.in.Peek(int(min(r.block.left, 32))) // reading the block meets any error again
		if method, _, ok := bytes.Cut(start, []byte(" ")); ok {
			record.Method = strings.ToUpper(string(method))
		}
	}
	if fields.Get("WARC-Segment-Number") != "" {
		record.Truncated = "segmented"
	}
	if record.Type == "revisit" {
		record.Repeats = &Original{URL: strings.Trim(fields.Get("WARC-Refers-To-Target-URI"), "<>"), Time: parseDate(fields.Get("WARC-Refers-To-Date"))}
	}
	isHTTP := strings.HasPrefix(strings.ToLower(record.URL), "http")
	if isHTTP && (record.Type == "response" || record.Type == "revisit" && r.block.left > 0) {
		r.reply(record)
	}
	return record, nil
}

func parseDate(text string) time.Time {
	for _, layout := range []string{time.RFC3339Nano, "2006-01-02T15:04Z07:00", time.DateOnly, "20060102150405"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.UTC()
		}
	}
	return time.Time{}
}

var (
	statusLine = regexp.MustCompile(`^HTTP/[0-9.]+ +([1-9][0-9][0-9])\b`)
	chunkStart = regexp.MustCompile(`^[0-9a-fA-F]{1,16} *(;[^\r\n]*)?\r\n`)
)

// reply reads the head of the HTTP reply in a record's block.
func (r *Reader) reply(record *Record) {
	r.http.Reset(&r.block)
	for record.Status < http.StatusOK {
		line, header, err := readHeader(r.http)
		match := statusLine.FindStringSubmatch(line)
		if match == nil || err != nil && !errors.Is(err, io.EOF) {
			record.Status, record.Fault = 0, "the record holds no HTTP reply that can be read"
			return
		}
		record.Status, _ = strconv.Atoi(match[1])
		record.Header = header
	}
	record.Body = r.http
	// Some tools remove the chunking and leave the header.
	if strings.Contains(strings.ToLower(record.Header.Get("Transfer-Encoding")), "chunked") {
		if start, _ := r.http.Peek(128); chunkStart.Match(start) {
			record.Body = httputil.NewChunkedReader(r.http)
		}
	}
}

// readHeader reads a first line and the fields after it, up to an empty line.
// It passes over a line that is no field, as browsers do.
func readHeader(in *bufio.Reader) (first string, header http.Header, err error) {
	header = http.Header{}
	var line []byte
	var last []string // the values of the field before
	for size := 0; size < maxHeader; {
		part, err := in.ReadSlice('\n')
		line, size = append(line, part...), size+len(part)
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		text := string(bytes.TrimSpace(line))
		name, value, isField := strings.Cut(text, ":")
		switch {
		case text == "":
			return first, header, err
		case first == "":
			first = text
		case (line[0] == ' ' || line[0] == '\t') && last != nil:
			last[len(last)-1] += " " + text
		case isField:
			header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
			last = header.Values(strings.TrimSpace(name))
		}
		if err != nil {
			return first, header, err
		}
		line = line[:0]
	}
	return first, header, errors.New("its headers are longer than 1 MiB")
}

// A block reads the stated length of a record, and fails if that is not there.
type block struct {
	in   io.Reader
	left int64
}

func (b *block) Read(p []byte) (int, error) {
	if b.left <= 0 {
		return 0, io.EOF
	}
	n, err := b.in.Read(p[:min(int64(len(p)), b.left)])
	b.left -= int64(n)
	if errors.Is(err, io.EOF) && b.left > 0 {
		err = ErrCutOff
	}
	return n, err
}

// Decode returns up to limit bytes of a small body, unzipped if it is gzip.
// Servers compress even when they are not asked to.
func Decode(body io.Reader, limit int64) ([]byte, error) {
	buffered := bufio.NewReader(body)
	body = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		var err error
		if body, err = gzip.NewReader(buffered); err != nil {
			return nil, err
		}
	}
	return io.ReadAll(io.LimitReader(body, limit))
}
