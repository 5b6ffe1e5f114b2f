// Package atomicfile reads and writes small files that are replaced
// whole: a line with the format version and a checksum, then JSON.
package atomicfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"

	"github.com/lodestone/lodestone/internal/base/vfs"
)

const firstLine = "lodestone format %d crc32 %08x"

// Encode returns the bytes of a file that holds value.
func Encode[T any](version int, value *T) ([]byte, error) {
	body, err := json.Marshal(value)
	body = append(body, '\n')
	return append(fmt.Appendf(nil, firstLine+"\n", version, crc32.ChecksumIEEE(body)), body...), err
}

// Write durably replaces a file with value.
func Write[T any](fs vfs.FS, name string, version int, value *T) error {
	content, err := Encode(version, value)
	if err != nil {
		return err
	}
	return vfs.Replace(fs, name, content)
}

// Read reads what Write wrote.
func Read[T any](fs vfs.FS, name string, version int) (*T, error) {
	content, err := fs.ReadFile(name)
	if err != nil {
		return nil, err
	}
	line, body, _ := bytes.Cut(content, []byte("\n"))
	var found int
	var sum uint32
	if _, err := fmt.Sscanf(string(line), firstLine, &found, &sum); err != nil {
		return nil, fmt.Errorf("%s is damaged: it does not start as such a file does", name)
	}
	if found != version {
		return nil, fmt.Errorf("%s has format version %d, and this program reads version %d: use a newer Lodestone", name, found, version)
	}
	value := new(T)
	if sum != crc32.ChecksumIEEE(body) || json.Unmarshal(body, value) != nil {
		return nil, fmt.Errorf("%s is damaged: it fails its checksum", name)
	}
	return value, nil
}
