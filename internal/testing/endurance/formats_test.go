//go:build linux

package endurance_test

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// The commit log's entries and a cluster's roster are tested in rdfstore.
func TestANewerFormatIsRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	run(t, w.flags("crawl", w.crawled[0].name, "--depth", "0", "--delay", "0s")...)
	newer := func(pattern string, change func(path string) error, commands ...[]string) {
		t.Run(pattern, func(t *testing.T) {
			dir := t.TempDir()
			if err := os.CopyFS(dir, os.DirFS(w.data)); err != nil {
				t.Fatal(err)
			}
			paths, _ := filepath.Glob(filepath.Join(dir, pattern))
			if len(paths) == 0 {
				t.Fatal("there is no such file")
			}
			if err := change(paths[0]); err != nil {
				t.Fatal(err)
			}
			for _, command := range commands {
				confines{}.start(t, nil, append(command, "--data", dir)...).fails(t, "format.* [0-9]+,.*use a newer Lodestone")
			}
		})
	}
	replace := func(old, with string) func(string) error {
		return func(path string) error {
			content, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			return os.WriteFile(path, bytes.Replace(content, []byte(old), []byte(with), 1), 0o644)
		}
	}
	readAndWrite := [][]string{{"query", "ASK {}"}, {"load", "-"}}
	newer("LODESTONE", replace("format 1", "format 9"), readAndWrite...)
	newer("store/layout", replace("format 1", "format 9"), readAndWrite...)
	newer("store/shard-*/manifest", replace("format 1", "format 9"), readAndWrite...)
	newer("store/shard-*/*.terms", newerContainer, readAndWrite...)
	newer("store/shard-*/*.segment", newerContainer, readAndWrite...)
	newer("captures/*", newerCaptures, []string{"capture", "1"}, []string{"check"})
	newer("catalog.db", func(path string) error {
		db, err := sql.Open("sqlite", path)
		if err != nil {
			return err
		}
		defer db.Close()
		_, err = db.Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)`)
		return err
	}, readAndWrite...)
}

// newerContainer raises the version of a dictionary or a segment, and mends the checksum that covers it.
func newerContainer(path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	content[8] = 9
	end := len(content) - 4
	offsets := end - 4 - 8*int(binary.LittleEndian.Uint32(content[end-4:]))
	binary.LittleEndian.PutUint32(content[end:], crc32.Checksum(slices.Concat(content[:12], content[offsets:end]), crc32.MakeTable(crc32.Castagnoli)))
	return os.WriteFile(path, content, 0o644)
}

// newerCaptures raises the version in a WARC file's first record, which is not compressed, and mends its checksum.
func newerCaptures(path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	rest := bytes.NewReader(content)
	member, err := gzip.NewReader(rest)
	if err != nil {
		return err
	}
	member.Multistream(false)
	info, err := io.ReadAll(member)
	raise := func(b []byte) []byte { return bytes.Replace(b, []byte("captures: 2"), []byte("captures: 9"), 1) }
	binary.LittleEndian.PutUint32(content[len(content)-rest.Len()-8:], crc32.ChecksumIEEE(raise(info)))
	return errors.Join(err, os.WriteFile(path, raise(content), 0o644))
}
