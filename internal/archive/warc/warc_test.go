package warc

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/nlnwa/gowarc/v3"

	"github.com/lodestone/lodestone/internal/base/spool"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func capture(t *testing.T, status int, body string) *Capture {
	c := &Capture{URL: "http://a.test/x?y", Time: time.Unix(1e9, 123000).UTC(), Status: status, Header: http.Header{"Content-Type": {"text/turtle"}}, Body: spool.New(t.TempDir())}
	if status != 0 {
		c.Request = http.Header{"Accept": {"*/*"}}
	}
	_, err := io.WriteString(c.Body, body)
	check(t, err)
	t.Cleanup(c.Body.Release)
	return c
}

func read(a *Files, p Place) (*Record, string, error) {
	r, err := a.Open(p)
	if err != nil {
		return nil, "", err
	}
	defer r.Close()
	body, err := io.ReadAll(r.Body)
	return r, string(body), err
}

// bucket is storage that cannot append.
type bucket struct{ Folder }

type object struct{ File }

func (b bucket) Create(name string) (File, error) {
	f, err := b.Folder.Create(name)
	return object{f}, err
}

func (o object) Sync() (bool, error) {
	_, err := o.File.Sync()
	return true, err
}

func TestCapturesReadBackAndPassGowarcsStrictCheck(t *testing.T) {
	for name, storage := range map[string]func(Folder) Storage{"folder": func(f Folder) Storage { return f }, "bucket": func(f Folder) Storage { return bucket{f} }} {
		dir := filepath.Join(t.TempDir(), "captures")
		a := New(storage(Folder(dir)))
		for i, body := range []string{"", "5\r\nlooks\r\n0\r\n\r\n", strings.Repeat("WARC/1.1\r\n\r\n", 1000), strings.Repeat("large ", ownFileFrom/6+1)} {
			c := capture(t, 200*(i%2), body)
			place, err := a.Append(c)
			check(t, errors.Join(err, a.Sync()))
			r, got, err := read(a, place)
			check(t, err)
			if got != body || r.URL != c.URL || !r.Time.Equal(c.Time) || r.Status != c.Status || r.Header.Get("Content-Type") != "text/turtle" {
				t.Errorf("%s: capture %d came back as %+v", name, i, r)
			}
		}
		revisit := capture(t, 304, "")
		revisit.Repeats = &Original{URL: revisit.URL, Time: revisit.Time, Digest: revisit.Body.Digest()}
		_, err := a.Append(revisit)
		check(t, errors.Join(err, a.Close()))

		files, _ := filepath.Glob(filepath.Join(dir, "*"))
		records := 0
		for _, file := range files {
			r, err := gowarc.NewWarcFileReader(file, 0, gowarc.WithStrictValidation())
			check(t, err)
			for record, err := range r.Records() {
				check(t, errors.Join(append(record.Validation, err, record.Close())...))
				records++
			}
			check(t, r.Close())
		}
		if want := 8 + len(files); records != want {
			t.Errorf("%s: %d records, want %d", name, records, want)
		}
	}
}

func TestDamageIsAnError(t *testing.T) {
	dir := t.TempDir()
	a := New(Folder(dir))
	place, err := a.Append(capture(t, 200, "precious"))
	check(t, errors.Join(err, a.Close()))
	path := filepath.Join(dir, place.File)
	whole, err := os.ReadFile(path)
	check(t, err)
	torn, _, _ := bytes.Cut(whole, []byte("cious"))
	for _, damaged := range [][]byte{bytes.Replace(whole, []byte("precious"), []byte("specious"), 1), torn} {
		check(t, os.WriteFile(path, damaged, 0o644))
		if _, body, err := read(a, place); err == nil {
			t.Errorf("read %q with no error", body)
		}
	}
}

func record(fields, block string) string {
	return fmt.Sprintf("WARC/1.0\r\n%s\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n", fields, len(block), block)
}

func TestOtherToolsRecords(t *testing.T) {
	const response = "WARC-Type: response\r\nWARC-Date: 2020-01-02T03:04:05Z\r\nWARC-Target-URI: <http://a.test/>"
	const chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
	file := record(response, chunked+"2\r\nab\r\n1;x=y\r\nc\r\n0\r\n\r\n") + record(response, chunked+"abc") +
		record(response, "HTTP/1.1 100 Continue\r\n\r\nHTTP/2 200\nodd line\nContent-Type: text/plain;\n charset=utf-8\n\nabc")
	r := NewReader(iotest.OneByteReader(strings.NewReader(file + record(response, "no reply") + record(response, chunked+"abc")[:169])))
	for i := range 3 {
		rec, err := r.Next()
		check(t, err)
		body, err := io.ReadAll(rec.Body)
		if err != nil || string(body) != "abc" || rec.URL != "http://a.test/" || rec.Status != 200 || rec.Time.Year() != 2020 {
			t.Errorf("record %d: %+v, %q, %v", i, rec, body, err)
		}
		if got := rec.Header.Get("Content-Type"); i == 2 && got != "text/plain; charset=utf-8" {
			t.Errorf("a folded header: %q", got)
		}
	}
	if rec, err := r.Next(); err != nil || rec.Fault == "" {
		t.Errorf("a record with no reply: %+v, %v", rec, err)
	}
	_, err := r.Next()
	if err == nil {
		_, err = r.Next()
	}
	if !errors.Is(err, ErrCutOff) {
		t.Errorf("a torn tail: %v", err)
	}
}

func FuzzReader(f *testing.F) {
	f.Add(record("WARC-Type: response\r\nWARC-Target-URI: http://a.test/", "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n"))
	f.Fuzz(func(t *testing.T, file string) {
		for r := NewReader(strings.NewReader(file)); ; {
			rec, err := r.Next()
			if err != nil {
				return
			}
			if n, _ := io.Copy(io.Discard, rec.Body); n > int64(len(file)) {
				t.Fatalf("a body of %d bytes", n)
			}
		}
	})
}

func TestErasedRecordsKeepTheirSizes(t *testing.T) {
	dir := t.TempDir()
	a := New(Folder(dir))
	var places []Place
	noise := rand.NewChaCha8([32]byte{})
	for _, size := range []int{0, 600, 65000, 65200, 200_000, 1} {
		body := make([]byte, size)
		_, _ = noise.Read(body)
		place, err := a.Append(capture(t, 200, string(body)))
		check(t, err)
		places = append(places, place)
	}
	check(t, a.Close())
	name := places[0].File
	walk := func() (all []Extent) {
		check(t, a.Walk(name, func(s Extent) error { all = append(all, s); return s.Damage }))
		return all
	}
	before := walk()
	check(t, a.Erase(name, before[1:len(before)-2]))
	for i, s := range walk() {
		if kept := i >= len(before)-2; s.Offset != before[i].Offset || (s.URL != "") != kept {
			t.Errorf("record %d is at %d with the URL %q, and was at %d", i, s.Offset, s.URL, before[i].Offset)
		}
	}
	r, err := gowarc.NewWarcFileReader(filepath.Join(dir, name), 0)
	check(t, err)
	defer r.Close()
	records := 0
	for record, err := range r.Records() {
		check(t, errors.Join(err, record.Close()))
		records++
	}
	if records != len(before) || records != 13 {
		t.Errorf("gowarc reads %d of %d records", records, len(before))
	}
}

func TestBlanksOfEverySize(t *testing.T) {
	for _, around := range []int64{SmallestErasure + 20, 65540 + 18, 2*65540 + 18} {
		for size := around - 20; size < around+20; size++ {
			var member bytes.Buffer
			out := bufio.NewWriter(&member)
			writeBlank(out, size)
			check(t, out.Flush())
			if int64(member.Len()) != size {
				t.Fatalf("a blank of %d bytes has %d", size, member.Len())
			}
			unzipped, err := gzip.NewReader(&member)
			check(t, err)
			records := NewReader(unzipped)
			_, err = records.Next()
			check(t, err)
			if _, err := records.Next(); !errors.Is(err, io.EOF) {
				t.Fatalf("after a blank of %d bytes: %v", size, err)
			}
		}
	}
}
