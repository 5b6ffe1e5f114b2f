package catalog

import (
	"errors"
	"fmt"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// withLikelyCause adds the usual causes to the errors in which SQLite does not pass on the system's.
func withLikelyCause(err error) error {
	if fault := new(driver.Error); errors.As(err, &fault) && !errors.Is(err, ErrDatabase) {
		switch fault.Code() & 0xff {
		case codes.SQLITE_IOERR:
			return fmt.Errorf("%w: the disk is full, or failing", err)
		case codes.SQLITE_CANTOPEN:
			return fmt.Errorf("%w: there are too many open files, or permission is lacking", err)
		}
	}
	return err
}
