package exec

import (
	"cmp"
	"crypto/rand"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// createUnnamed creates a file that goes when it is closed.
func createUnnamed(dir string) (*os.File, error) {
	name := filepath.Join(cmp.Or(dir, os.TempDir()), "query-"+rand.Text())
	return os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL|os.O_APPEND|windows.O_FILE_FLAG_DELETE_ON_CLOSE, 0o600)
}
