package sqldb

import (
	"errors"
	"fmt"
	"net"

	"github.com/jackc/pgx/v5/pgconn"
	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// WithLikelyCause adds the usual causes to the errors in which a driver does not pass on the system's.
func WithLikelyCause(err error) error {
	if errors.Is(err, pgconn.ErrConnClosed) || errors.Is(err, net.ErrClosed) {
		return fmt.Errorf("%w: Postgres has ended or stopped answering", err)
	}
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

// ErrDatabase is wrapped by every error that comes from the database, such as a lost connection.
var ErrDatabase = errors.New("catalog")

// IsDamaged reports whether SQLite has found its file to be corrupt.
func IsDamaged(err error) bool {
	fault, ok := errors.AsType[*driver.Error](err)
	return ok && (fault.Code()&0xff == codes.SQLITE_CORRUPT || fault.Code()&0xff == codes.SQLITE_NOTADB)
}

// IsOutOfRoom reports whether SQLite has failed to write, as it does on a full disk.
func IsOutOfRoom(err error) bool {
	fault, ok := errors.AsType[*driver.Error](err)
	return ok && (fault.Code()&0xff == codes.SQLITE_FULL || fault.Code()&0xff == codes.SQLITE_IOERR)
}

// Failed marks an error as the database's.
func Failed(err error) error { return fmt.Errorf("%w: %w", ErrDatabase, WithLikelyCause(err)) }

// FailedIf is Failed for an error that may be nil.
func FailedIf(err error) error {
	if err == nil {
		return nil
	}
	return Failed(err)
}

// ErrNotFound is wrapped by the error for a job, URL or capture that does not exist.
var ErrNotFound = errors.New("not found")

// IgnoreNotFound turns ErrNotFound into nil.
func IgnoreNotFound(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// ErrReadOnly is returned by every write to a catalog from OpenReadOnly.
var ErrReadOnly = errors.New("the catalog is open for reading only")

// Named says what it was that was not found.
func Named(err error, what string) error {
	if errors.Is(err, ErrNotFound) {
		return fmt.Errorf("%s: %w", what, err)
	}
	return err
}
