package fetch

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/net/http/httpguts"
)

// maxHead bounds the head of a reply.
const maxHead = 256 << 10

// A lenientConn rewrites the head of each HTTP/1 reply in the strict form that
// net/http demands, so that what browsers and curl read is read here too.
type lenientConn struct {
	net.Conn
	in *bufio.Reader
	// asked is set from a request until the head of its last reply.
	asked atomic.Bool
	head  []byte // what is left to hand on
}

func newLenientConn(conn net.Conn) *lenientConn {
	return &lenientConn{Conn: conn, in: bufio.NewReader(conn)}
}

func (c *lenientConn) Write(p []byte) (int, error) {
	c.asked.Store(true)
	return c.Conn.Write(p)
}

func (c *lenientConn) Read(p []byte) (int, error) {
	if len(c.head) == 0 {
		// net/http starts to read before it sends a request, so asked is only known once there are bytes.
		if _, err := c.in.Peek(1); err != nil {
			return 0, err
		}
		if !c.asked.Swap(false) {
			return c.in.Read(p)
		}
		head, status, err := strictHead(c.in)
		if err != nil {
			return 0, err
		}
		c.head = head
		if status < http.StatusOK {
			c.asked.Store(true)
		}
	}
	n := copy(p, c.head)
	c.head = c.head[n:]
	return n, nil
}

// headLines reads up to the empty line that ends a head, and joins folded lines.
func headLines(in *bufio.Reader) (lines []string, err error) {
	var line []byte
	for size := 0; size < maxHead; {
		part, err := in.ReadSlice('\n')
		line, size = append(line, part...), size+len(part)
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if err != nil {
			return nil, io.ErrUnexpectedEOF
		}
		text := strings.Trim(string(line), " \t\r\n")
		switch {
		case text == "" && len(lines) > 0:
			return lines, nil
		case text == "":
		case len(lines) == 0 && !strings.HasPrefix(strings.ToUpper(text), "HTTP/"):
			return nil, &NetworkError{Reason: "the reply is not HTTP: it starts with " + strconv.Quote(text[:min(len(text), 40)])}
		case len(lines) > 1 && (line[0] == ' ' || line[0] == '\t'):
			lines[len(lines)-1] += " " + text
		default:
			lines = append(lines, text)
		}
		line = line[:0]
	}
	return nil, &NetworkError{Reason: "the reply's headers are longer than 256 KiB", Lasting: true}
}

// strictHead reads a head, and writes it anew. Lines that are no field are left out.
func strictHead(in *bufio.Reader) (head []byte, status int, err error) {
	lines, err := headLines(in)
	if err != nil {
		return nil, 0, err
	}
	words := append(strings.Fields(lines[0]), "")
	status, _ = strconv.Atoi(words[1][:min(3, len(words[1]))])
	if status < 100 {
		return nil, 0, &NetworkError{Reason: "the reply has no HTTP status"}
	}
	version := "HTTP/1.0"
	if strings.EqualFold(words[0], "HTTP/1.1") || isChunked(lines) {
		version = "HTTP/1.1"
	}
	out := bytes.NewBufferString(version + " " + strconv.Itoa(status) + " \r\n")
	var lengths []string
	for _, line := range lines[1:] {
		name, value, isField := cutField(line)
		switch {
		case !isField || strings.EqualFold(name, "Transfer-Encoding") || strings.EqualFold(name, "Trailer"):
		case strings.EqualFold(name, "Content-Length"):
			lengths = append(lengths, strings.FieldsFunc(value, func(c rune) bool { return c == ',' || c == ' ' })...)
		default:
			out.WriteString(name + ": " + value + "\r\n")
		}
	}
	lengths = slices.Compact(lengths)
	switch {
	case isChunked(lines):
		out.WriteString("Transfer-Encoding: chunked\r\n")
	case len(lengths) > 1: // either could cut the body short
		return nil, 0, &NetworkError{Reason: "the reply gives several lengths: " + strings.Join(lengths, ", "), Lasting: true}
	case len(lengths) == 1 && strings.Trim(lengths[0], "0123456789") == "":
		out.WriteString("Content-Length: " + lengths[0] + "\r\n")
	}
	out.WriteString("\r\n")
	return out.Bytes(), status, nil
}

func cutField(line string) (name, value string, ok bool) {
	name, value, ok = strings.Cut(line, ":")
	name = strings.TrimSpace(name)
	if !httpguts.ValidHeaderFieldValue(value) {
		value = string(slices.DeleteFunc([]byte(value), func(c byte) bool { return c < ' ' || c == 0x7f }))
	}
	return name, strings.TrimSpace(value), ok && httpguts.ValidHeaderFieldName(name)
}

func isChunked(lines []string) bool {
	return slices.ContainsFunc(lines, func(line string) bool {
		const field = "Transfer-Encoding"
		return len(line) > len(field) && strings.EqualFold(line[:len(field)], field) && strings.Contains(strings.ToLower(line), "chunked")
	})
}
