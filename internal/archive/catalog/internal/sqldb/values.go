package sqldb

import (
	"database/sql"
	"strings"
	"time"
)

// Itself tells Collect that a row is a single value.
func Itself[T any](v *T) []any { return []any{v} }

// Clean makes crawled text fit for Postgres, which refuses NUL and invalid UTF-8.
func Clean(s string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
}

// Micros returns a time as it is stored. The stored 0 means no time, so the
// first instant of 1970 is kept as the one after it.
func Micros(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	if n := t.UnixMicro(); n != 0 {
		return n
	}
	return 1
}

// Time scans a stored time.
func Time(to *time.Time) sql.Scanner { return timeField{to} }

type timeField struct{ *time.Time }

func (f timeField) Scan(value any) error {
	*f.Time = time.Time{}
	if n, _ := value.(int64); n != 0 {
		*f.Time = time.UnixMicro(n).UTC()
	}
	return nil
}

// orZero scans a column of an outer join, in which NULL stands for the zero value.
type orZero[T any] struct{ to *T }

func (f orZero[T]) Scan(value any) error {
	var n sql.Null[T]
	err := n.Scan(value)
	*f.to = n.V
	return err
}

// Optional scans a column that may be NULL.
func Optional[T any](to *T) sql.Scanner { return orZero[T]{to} }
