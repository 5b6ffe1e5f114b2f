package viewer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/lodestone/lodestone/internal/base/memory"
	"github.com/lodestone/lodestone/internal/service/api"
)

const (
	// defaultBufferSize is how many bytes a stream buffers before it starts to send.
	defaultBufferSize = 256 << 10
	// A smaller body is not worth compressing.
	minCompressed = 1 << 10

	jsonLines = "application/x-ndjson"
)

func writeJSON[T any](w http.ResponseWriter, status int, value T) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n')) // a client that has left needs no error
	return nil
}

// A stream writes a reply of any size. It buffers the start, so that an early failure
// gets an error status, and makes sure that the client notices a later one.
type stream struct {
	w          http.ResponseWriter
	r          *http.Request
	bufferSize int
	buffer     []byte
	account    memory.Account // for a buffer above the default size; whoever allows that closes it
	out        io.Writer      // nil until the reply has begun
	zip        *gzip.Writer
	onBegin    func() // if set, called when the buffer overflows or is flushed
}

func newStream(w http.ResponseWriter, r *http.Request, mediaType string) *stream {
	w.Header().Set("Content-Type", mediaType)
	return &stream{w: w, r: r, bufferSize: defaultBufferSize}
}

var gzipWriters = sync.Pool{New: func() any {
	zip, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed)
	return zip
}}

func newGzipWriter(w io.Writer) *gzip.Writer {
	zip := gzipWriters.Get().(*gzip.Writer)
	zip.Reset(w)
	return zip
}

func (s *stream) Write(p []byte) (int, error) {
	if s.out == nil && s.hasRoom(len(p)) {
		s.buffer = append(s.buffer, p...)
		return len(p), nil
	}
	if s.out == nil {
		if err := s.begin(); err != nil {
			return 0, err
		}
	}
	if !isOwner(s.r) {
		_ = http.NewResponseController(s.w).SetWriteDeadline(time.Now().Add(stallTimeout))
		defer func() { _ = http.NewResponseController(s.w).SetWriteDeadline(time.Time{}) }()
	}
	return s.out.Write(p)
}

// hasRoom reports whether the buffer may take more bytes. It is copied as it grows, so it counts twice.
func (s *stream) hasRoom(more int) bool {
	size := len(s.buffer) + more
	return size <= s.bufferSize && (size <= defaultBufferSize || s.account.Resize(2*int64(size)))
}

func (s *stream) begin() error {
	if s.onBegin != nil {
		s.onBegin()
	}
	if s.r.Header.Get(api.ErrorTrailer) != "" {
		s.w.Header().Set("Trailer", api.ErrorTrailer)
	}
	s.out = s.w
	if acceptsGzip(s.r) {
		s.w.Header().Set("Content-Encoding", "gzip")
		s.zip = newGzipWriter(s.w)
		s.out = s.zip
	}
	buffered := s.buffer
	s.buffer = nil
	_, err := s.Write(buffered)
	s.account.Close()
	return err
}

// flush sends what was written so far.
func (s *stream) flush() error {
	if s.out == nil {
		if err := s.begin(); err != nil {
			return err
		}
	}
	if s.zip != nil {
		if err := s.zip.Flush(); err != nil {
			return err
		}
	}
	return http.NewResponseController(s.w).Flush()
}

// buffered returns the body as it will be sent, if all of it is still in the buffer.
func (s *stream) buffered() (body []byte, encoding string, ok bool) {
	if s.out != nil || len(s.buffer) < minCompressed || !acceptsGzip(s.r) {
		return s.buffer, "", s.out == nil
	}
	var packed bytes.Buffer
	zip := newGzipWriter(&packed)
	defer gzipWriters.Put(zip)
	_, _ = zip.Write(s.buffer) // into memory
	_ = zip.Close()
	return packed.Bytes(), "gzip", true
}

// end ends the reply, as a failure if err is not nil. It returns the error if nothing has been sent.
func (s *stream) end(err error) error {
	if s.out == nil {
		if err == nil {
			body, encoding, _ := s.buffered()
			sendWhole(s.w, body, encoding)
		}
		return err
	}
	if err != nil && s.r.Header.Get(api.ErrorTrailer) == "" {
		fmt.Fprintf(s, "\n\nERROR: this result is incomplete: %v\n", toAPIError(err))
		_ = s.flush()
		panic(http.ErrAbortHandler) // cuts the connection, which every HTTP client takes for a failure
	}
	if err != nil {
		s.w.Header().Set(http.TrailerPrefix+api.ErrorTrailer, url.PathEscape(toAPIError(err).Message))
	}
	if s.zip != nil {
		_ = s.zip.Close()
		gzipWriters.Put(s.zip)
	}
	return nil
}

func sendWhole(w http.ResponseWriter, body []byte, encoding string) {
	if encoding != "" {
		w.Header().Set("Content-Encoding", encoding)
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	if len(body) > defaultBufferSize {
		connection := http.NewResponseController(w)
		_ = connection.SetWriteDeadline(time.Now().Add(10 * stallTimeout))
		defer func() { _ = connection.SetWriteDeadline(time.Time{}) }()
	}
	_, _ = w.Write(body) // a client that has left needs no error
}

// An eventWriter streams the events of a long operation as lines of JSON, flushed about once a second.
type eventWriter[T any] struct {
	*stream
	flushed time.Time
}

func newEventWriter[T any](w http.ResponseWriter, r *http.Request) *eventWriter[T] {
	return &eventWriter[T]{newStream(w, r, jsonLines), time.Now()}
}

// send writes an event, but drops one that only reports progress unless a flush is due.
// It ignores errors, since a client that has left ends the request's context.
func (e *eventWriter[T]) send(event T, isProgress bool) {
	due := time.Since(e.flushed) > time.Second
	if (due || !isProgress) && json.NewEncoder(e).Encode(event) == nil && due {
		_, e.flushed = e.flush(), time.Now()
	}
}
