package sqldb

import (
	"context"
	"database/sql"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// A Set is a statement that is written for one row, and run for many. Postgres gets all
// the rows at once, as an array for each column. SQLite, which has no round trips, gets them one by one.
//
// Columns are declared as in "id, url text, digest bytes, due optional". One with no type
// is an integer, and an optional one is an integer or nil. A statement names them as @id.
type Set struct {
	table    string
	names    []string
	types    []string
	postgres string
	sqlite   string
	// order has the column for each of SQLite's placeholders.
	order []int
	// once is set if Postgres must not get the same row twice. Rows that differ in their first column are not the same.
	once bool
}

var columnName = regexp.MustCompile(`@\w+`)

// newSet makes a Set of its two statements. In the one for Postgres, {rows} stands for the table of all rows.
func newSet(table, columns, sqlite, postgres string) *Set {
	s := &Set{table: table}
	var arrays []string
	for i, column := range strings.Split(columns, ",") {
		name, kind, _ := strings.Cut(strings.TrimSpace(column), " ")
		s.names, s.types = append(s.names, name), append(s.types, kind)
		arrays = append(arrays, fmt.Sprintf("$%d::%s[]", i+1, postgresTypes[kind]))
	}
	s.sqlite = columnName.ReplaceAllStringFunc(sqlite, func(name string) string {
		s.order = append(s.order, slices.Index(s.names, name[1:]))
		return "?"
	})
	rows := "unnest(" + strings.Join(arrays, ", ") + ") WITH ORDINALITY AS given (" + strings.Join(s.names, ", ") + ", ordinal)"
	s.postgres = strings.NewReplacer("{rows}", rows, "@", "given.").Replace(postgres)
	return s
}

var postgresTypes = map[string]string{"": "bigint", "optional": "bigint", "text": "text", "bytes": "bytea"}

// Insert returns a Set that adds rows to a table, in the order in which they are given.
func Insert(table, columns, onConflict string) *Set {
	names := newSet(table, columns, "", "").names
	into, values := "INSERT INTO "+table+" ("+strings.Join(names, ", ")+") ", "@"+strings.Join(names, ", @")
	s := newSet(table, columns, into+"VALUES ("+values+") "+onConflict, into+"SELECT "+values+" FROM {rows} "+onConflict)
	s.once = strings.Contains(onConflict, "DO UPDATE")
	return s
}

// Update returns a Set that changes the rows whose key is the first column, if they meet a condition, which may be empty.
func Update(table, columns, assignments, condition string) *Set {
	key, _, _ := strings.Cut(columns, ",")
	if condition != "" {
		condition = " AND " + condition
	}
	// With a plain "=", a plan that was made while the table was small would go on reading all of it.
	s := newSet(table, columns, fmt.Sprintf("UPDATE %s SET %s WHERE %s = @%[3]s%s", table, assignments, key, condition),
		fmt.Sprintf("UPDATE %s SET %s FROM {rows} WHERE %[1]s.%[3]s = ANY(ARRAY[@%[3]s])%s", table, assignments, key, condition))
	s.once = true
	return s
}

// Delete returns a Set that deletes the rows with the given values of an integer key.
func Delete(table, key string) *Set {
	return newSet(table, key, "DELETE FROM "+table+" WHERE "+key+" = @"+key, "DELETE FROM "+table+" WHERE "+key+" = ANY($1::bigint[])")
}

// Select returns a Set for Find. A locking clause at the query's end is left out on SQLite.
func Select(columns, query string) *Set {
	unlocked, _, _ := strings.Cut(query, " FOR UPDATE")
	return newSet("", columns, unlocked, "SELECT given.ordinal, found.* FROM {rows}, LATERAL (SELECT * FROM ("+query+") one OFFSET 0) found")
}

// arguments returns a row as SQLite's statement takes it.
func (s *Set) arguments(row []any) []any {
	args := make([]any, len(s.order))
	for i, column := range s.order {
		args[i] = row[column]
	}
	return args
}

// arrays returns rows as the statement for Postgres takes them.
func (s *Set) arrays(rows [][]any) []any {
	arrays := make([]any, len(s.types))
	for i, kind := range s.types {
		switch kind {
		case "text":
			arrays[i] = column(rows, i, reflect.Value.String)
		case "bytes":
			arrays[i] = column(rows, i, reflect.Value.Bytes)
		case "optional":
			arrays[i] = column(rows, i, func(v reflect.Value) pgtype.Int8 {
				if !v.IsValid() {
					return pgtype.Int8{}
				}
				return pgtype.Int8{Int64: v.Int(), Valid: true}
			})
		default:
			arrays[i] = column(rows, i, reflect.Value.Int)
		}
	}
	return arrays
}

func column[T any](rows [][]any, i int, value func(reflect.Value) T) []T {
	values := make([]T, len(rows))
	for n, row := range rows {
		values[n] = value(reflect.ValueOf(row[i]))
	}
	return values
}

// Add runs a Set for a row. On Postgres the row waits for more of its Set, until
// a statement of another kind is run, and a failure may be reported by a later one.
func (tx *Tx) Add(s *Set, row ...any) error {
	if tx.pipeline == nil {
		return tx.Exec(s.sqlite, s.arguments(row)...)
	}
	return tx.pipeline.gather(s, row)
}

// Change runs a Set from Update, and tells changed of each row that met the condition, by the time of the next Flush.
func (tx *Tx) Change(s *Set, rows [][]any, changed func(i int)) error {
	if tx.pipeline != nil {
		return tx.pipeline.addQuery(s.postgres+" RETURNING given.ordinal", s, rows, nil, changed)
	}
	for i, row := range rows {
		n, err := tx.Affect(s.sqlite, s.arguments(row)...)
		if err != nil {
			return err
		}
		if n > 0 {
			changed(i)
		}
	}
	return nil
}

// FindLater is Find, but may call found as late as the next Flush, so that several queries share a round trip.
func (tx *Tx) FindLater(s *Set, rows [][]any, fields []any, found func(i int)) error {
	if tx.pipeline != nil {
		return tx.pipeline.addQuery(s.postgres, s, rows, fields, found)
	}
	return tx.Find(tx.ctx, s, rows, fields, found)
}

// Find runs a Set from Select. It scans each result into fields, and tells found which of the rows it is for.
func (r *Reader) Find(ctx context.Context, s *Set, rows [][]any, fields []any, found func(i int)) error {
	if len(rows) == 0 {
		return nil
	}
	if r.dialect == Postgres {
		var ordinal int
		return r.Each(ctx, s.postgres, s.arrays(rows), append([]any{&ordinal}, fields...), func() { found(ordinal - 1) })
	}
	stmt, err := r.prepare(s.sqlite)
	if err != nil {
		return err
	}
	if pool, ok := r.on.(*sql.DB); ok && len(rows) > 1 { // SQLite then locks its file, and checks its cache, only once
		snapshot, err := pool.Begin()
		if err != nil {
			return Failed(err)
		}
		defer func() { _ = snapshot.Rollback() }()
		stmt = snapshot.Stmt(stmt)
	}
	for i, row := range rows {
		results, err := stmt.Query(s.arguments(row)...)
		if err != nil {
			return Failed(err)
		}
		if err := scanAll(results, fields, func() { found(i) }); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// addQuery holds back a statement on a Set, whose results begin with the number of their row.
func (p *pipeline) addQuery(query string, s *Set, rows [][]any, fields []any, found func(i int)) error {
	if len(rows) == 0 {
		return nil
	}
	return p.add(query, s.arrays(rows), func(q *pgx.QueuedQuery) {
		q.Query(func(results pgx.Rows) error {
			var ordinal int
			_, err := pgx.ForEachRow(results, append([]any{&ordinal}, fields...), func() error {
				found(ordinal - 1)
				return nil
			})
			return err
		})
	})
}
