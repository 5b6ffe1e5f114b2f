package dataset

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/rdf/nquads"
)

// A Reply is what a crawl got for a URL.
type Reply struct {
	URL    string
	Header http.Header
	Body   []byte
}

// Replies gives the nth reply of a WARC file.
type Replies func(n int64) Reply

// Reply returns a document as N-Triples.
func (w World) Reply(n int64) Reply {
	var body bytes.Buffer
	_, _ = w.Write(&body, n) // a Buffer takes every write
	return Reply{w.Name(n), http.Header{"Content-Type": {"application/n-triples"}}, body.Bytes()}
}

// Under returns the same replies as those of one URL.
func (r Replies) Under(url string) Replies {
	return func(n int64) Reply {
		reply := r(n)
		reply.URL = url
		return reply
	}
}

// Page returns a page of about 300 KB, much of it scripts and styles, as on the web. Each has
// Open Graph and JSON-LD, and every third has Microdata too.
func (w World) Page(n int64) Reply {
	var d dice
	d.Seed(w.Seed, uint64(n))
	var b bytes.Buffer
	word := func() string { return fmt.Sprintf("w%x", mix(uint64(d.popular(20_000)))>>44) }
	fmt.Fprintf(&b, `<!doctype html><html lang="en"><head><title>Page %d</title><meta property="og:title" content="Page %[1]d"><style>`, n)
	for range 1500 {
		fmt.Fprintf(&b, ".%s .%s{margin:%dpx;color:#%03x}", word(), word(), d.below(40), d.below(4096))
	}
	fmt.Fprintf(&b, `</style><script type="application/ld+json">{"@context":"https://schema.org","@type":"Recipe","@id":%q,"recipeInstructions":[`, w.IRI(n))
	for range 30 {
		fmt.Fprintf(&b, `{"@type":"HowToStep","name":"%s","text":"%s %s %s"},`, word(), word(), word(), word())
	}
	b.WriteString(`"Serve."]}</script><script>`)
	for range 2500 {
		fmt.Fprintf(&b, "if(%s<%d){%s.push(%q)}", word(), d.below(100), word(), word())
	}
	b.WriteString("</script></head><body>")
	for i := range 500 {
		item, property := "", ""
		if n%3 == 0 && i%50 == 0 {
			item, property = ` itemscope itemtype="https://schema.org/Comment"`, ` itemprop="text"`
		}
		fmt.Fprintf(&b, `<div class="%s %s" data-id="%d"%s><a class="%s" href="%s"><img src="/%s.jpg" alt="%s" width="300"></a><p%s>%s %s <em>%s</em> %s</p></div>`+"\n",
			word(), word(), i, item, word(), w.Name(d.popular(w.Documents())), word(), word(), property, word(), word(), word(), word())
	}
	return Reply{w.Name(n), http.Header{"Content-Type": {"text/html"}}, b.Bytes()}
}

var errEnough = errors.New("enough")

// ReadReplies reads up to n whole replies with the status 200 from a WARC file, as far as
// they fit in memory. Past the last, it repeats them under other URLs.
func ReadReplies(ctx context.Context, path string, n int64) (Replies, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var replies []Reply
	room := int64(maxOriginals)
	_, err = filters.Read(ctx, filters.Input{Body: file}, filters.Options{}, filters.Sink{WARC: func(stream io.Reader) error {
		for records := warc.NewReader(stream); int64(len(replies)) < n; {
			record, err := records.Next()
			if err != nil {
				return err
			}
			if record.Type != "response" || record.Status != http.StatusOK || record.Truncated != "" || record.Length > room {
				continue
			}
			if body, err := io.ReadAll(record.Body); err == nil {
				record.Header.Del("Transfer-Encoding")
				replies, room = append(replies, Reply{record.URL, record.Header, body}), room-record.Length
			}
		}
		return errEnough
	}})
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, errEnough) {
		return nil, err
	}
	if len(replies) == 0 {
		return nil, errors.New("it is no WARC file with HTTP replies in it")
	}
	return func(i int64) Reply {
		reply := replies[i%int64(len(replies))]
		address, _, _ := strings.Cut(reply.URL, "?")
		reply.URL = fmt.Sprintf("%s?copy=%d", address, i)
		return reply
	}, nil
}

// WriteWARC writes n replies, a second apart and each a gzip member, and returns the size of their bodies.
func WriteWARC(ctx context.Context, path string, n int64, replies Replies) (size int64, err error) {
	err = writeFile(path, func(out io.Writer) error {
		member := gzip.NewWriter(out)
		for i := int64(0); i < n && ctx.Err() == nil; i++ {
			reply, date := replies(i), time.Date(2020, 1, 1, 0, 0, int(i), 0, time.UTC).Format(time.RFC3339)
			block := bytes.NewBufferString("HTTP/1.1 200 OK\r\n")
			_ = reply.Header.Write(block) // a Buffer takes every write
			block.WriteString("\r\n")
			block.Write(reply.Body)
			member.Reset(out)
			_, err := fmt.Fprintf(member, "WARC/1.1\r\nWARC-Type: response\r\nWARC-Record-ID: <urn:lodestone:bench:%d>\r\nWARC-Date: %s\r\n"+
				"WARC-Target-URI: %s\r\nContent-Type: application/http;msgtype=response\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n", i, date, reply.URL, block.Len(), block.Bytes())
			if err := errors.Join(err, member.Close()); err != nil {
				return err
			}
			size += int64(len(reply.Body))
		}
		return ctx.Err()
	})
	return size, err
}

// WriteDump writes the statements of a WARC file as N-Quads.
func WriteDump(ctx context.Context, path, from string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	return writeFile(path, func(out io.Writer) error {
		writer := nquads.NewWriter(out)
		_, err := ingest.Convert(ctx, ingest.Source{Input: filters.Input{Body: file}}, ingest.ParseOptions{}, writer.Write, func(string, filters.Problem) {})
		return errors.Join(err, writer.Close())
	})
}

func writeFile(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	return errors.Join(write(out), out.Flush(), file.Close())
}
