package warc_test

import (
	"bytes"
	"io"
	"testing"

	"github.com/lodestone/lodestone/internal/archive/warc"
)

// FuzzReader checks that the records of any WARC or ARC stream lie within it, one after another.
func FuzzReader(f *testing.F) {
	f.Add([]byte("filedesc://x 0 20080101000000 text/plain 2\n1\n\nhttp://a.test/a b 0 20080101000000 text/html 20\nHTTP/1.0 200 OK\r\n\r\nx\n"))
	f.Add([]byte("WARC/1.1\r\nWARC-Type: request\r\nContent-Length: 5\r\n\r\nPOST \r\n\r\n"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		records, end := warc.NewReader(bytes.NewReader(stream)), int64(0)
		for {
			record, err := records.Next()
			if err != nil {
				return
			}
			n, _ := io.Copy(io.Discard, record.Body)
			if record.Offset < end || n > record.Length || record.Offset+n > int64(len(stream)) {
				t.Fatalf("%d bytes in %+v, after offset %d", n, record, end)
			}
			end = record.Offset + n + 1
		}
	})
}
