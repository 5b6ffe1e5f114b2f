package datafolder

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// derivedFiles is archive.DerivedData in a folder, which a process that only reads the archive may write too.
type derivedFiles string

func (dir derivedFiles) Load(_ context.Context, name string) ([]byte, error) {
	data, err := os.ReadFile(filepath.Join(string(dir), name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// Save may leave half a file, or a mix of two. Whoever reads it checks it.
func (dir derivedFiles) Save(_ context.Context, name string, data []byte) error {
	if err := os.MkdirAll(string(dir), 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(string(dir), name), data, 0o644)
}

func (dir derivedFiles) Clear(context.Context) error { return os.RemoveAll(string(dir)) }
