//go:build !windows

package exec

import "os"

// createUnnamed creates a file that goes when it is closed.
func createUnnamed(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "query-*")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}
