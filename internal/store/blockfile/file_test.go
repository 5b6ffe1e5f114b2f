package blockfile_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/base/vfs"
	"github.com/lodestone/lodestone/internal/store/blockfile"
)

var format = blockfile.Format{Magic: "LODETEST", Version: 2}

func read(name string, format blockfile.Format) (content []byte, err error) {
	file, err := blockfile.Open(vfs.Disk(), name, format)
	if err != nil {
		return nil, err
	}
	defer blockfile.Catch(&err, file)
	return bytes.Clone(file.Section(1).Bytes(0, file.Section(1).Len())), nil
}

func TestDamageIsAnErrorNeverOtherBytes(t *testing.T) {
	dir := t.TempDir()
	name, content := filepath.Join(dir, "sound"), bytes.Repeat([]byte("0123456789"), 5000)
	w := blockfile.Create(blockfile.Place{FS: vfs.Disk(), Name: name}, format)
	w.Uint64(7)
	w.EndSection()
	w.Append(content)
	w.EndSection()
	if _, err := w.Finish(); err != nil {
		t.Fatal(err)
	}
	if got, err := read(name, format); err != nil || !bytes.Equal(got, content) {
		t.Fatalf("read %d bytes: %v", len(got), err)
	}
	if _, err := read(name, blockfile.Format{Magic: format.Magic, Version: 1}); err == nil || !strings.Contains(err.Error(), "newer") {
		t.Errorf("a newer format gave %v", err)
	}

	sound, _ := os.ReadFile(name)
	damaged := [][]byte{nil, sound[:len(sound)-1], sound[:100], append(bytes.Clone(sound), 0)}
	for at := range sound {
		if at < 30 || at > len(sound)-60 || at%5000 == 0 {
			flipped := bytes.Clone(sound)
			flipped[at] ^= 0x10
			damaged = append(damaged, flipped)
		}
	}
	for i, data := range damaged {
		name := filepath.Join(dir, strings.Repeat("d", i+1))
		if err := os.WriteFile(name, data, 0o644); err != nil {
			t.Fatal(err)
		}
		var damage *blockfile.Damage
		if _, err := read(name, format); !errors.As(err, &damage) {
			t.Errorf("case %d: got %v", i, err)
		}
	}
}
