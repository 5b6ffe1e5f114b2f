package warc_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/testing/testenv"
)

func TestBucket(t *testing.T) {
	location, temp := testenv.Bucket(t), t.TempDir()
	t.Setenv("AWS_ACCESS_KEY_ID", testenv.AccessKey)
	open := func(location, secret string) *warc.Bucket {
		t.Setenv("AWS_SECRET_ACCESS_KEY", secret)
		b, err := warc.OpenBucket(location, temp)
		if err != nil {
			t.Fatal(err)
		}
		return b
	}
	b := open(location, testenv.SecretKey)
	large := strings.Repeat("0123456789abcdef", 20<<16) // more than one part of an upload
	for name, content := range map[string]string{"small": "a few bytes", "large": large, "unsynced": "lost"} {
		f, err := b.Create(name)
		if err != nil {
			t.Fatal(err)
		}
		_, err = io.WriteString(f, content)
		if name != "unsynced" {
			_, err = f.Sync()
		}
		if err := errors.Join(err, f.Close()); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		name   string
		offset int
		want   string
	}{{"small", 0, "a few bytes"}, {"small", 6, "bytes"}, {"small", 99, ""}, {"large", 5, large[5:]}} {
		r, err := b.Open(c.name, int64(c.offset))
		if err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(r)
		if r.Close(); err != nil || string(got) != c.want {
			t.Errorf("%s from %d: %d bytes, want %d: %v", c.name, c.offset, len(got), len(c.want), err)
		}
	}
	if _, err := b.Open("unsynced", 0); !errors.Is(err, fs.ErrNotExist) || errors.Is(err, warc.ErrUnavailable) {
		t.Errorf("a file that was never synced: %v", err)
	}
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("temporary files are left: %v", left)
	}
	if err := open(strings.Replace(location, "captures", "absent", 1), testenv.SecretKey).Check(t.Context()); err == nil || !strings.Contains(err.Error(), "no bucket absent") {
		t.Errorf("a missing bucket: %v", err)
	}
	if _, err := open(location, "wrong").Open("small", 0); !errors.Is(err, warc.ErrUnavailable) {
		t.Errorf("a wrong key: %v", err)
	}
}

func TestBadBucketLocations(t *testing.T) {
	for _, location := range []string{"gs://b", "s3://", "s3://key:hunter2@b", "s3://b?endpont=x", "s3://b?endpoint=ftp://x"} {
		if _, err := warc.OpenBucket(location, ""); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", location, err)
		}
	}
}
