package kept_test

import (
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lodestone/lodestone/internal/service/query/kept"
	"github.com/lodestone/lodestone/rdf"
)

func TestRowsComeBackFromAnyPlace(t *testing.T) {
	const room = 1 << 20
	row := func(i int64) []rdf.Term {
		return []rdf.Term{rdf.String(strconv.FormatInt(i, 10)), nil, rdf.String(strings.Repeat("x", int(i%500)))}
	}
	rows := kept.NewRows(t.TempDir(), room)
	defer rows.Release()
	for rows.Add(row(rows.Len())) {
		continue
	}
	if size := rows.Size(); !rows.Full() || size < room || size > room+600 {
		t.Fatalf("it stopped at %d bytes", size)
	}
	for from := int64(0); from < rows.Len(); from += 331 {
		next := from
		for got, err := range rows.Range(from, from+400) {
			if want := row(next); err != nil || !got[0].Equal(want[0]) || len(got[1]) > 0 || !got[2].Equal(want[2]) {
				t.Fatalf("row %d is %v, %v", next, got, err)
			}
			next++
		}
		if next != min(from+400, rows.Len()) {
			t.Errorf("the range from %d ends at %d", from, next)
		}
	}
}

type value struct{ released bool }

func (*value) Size() int64 { return 10 }
func (v *value) Release()  { v.released = true }

func TestAStoreStaysWithinItsLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := kept.NewStore[*value](kept.Limits{Bytes: 25, Values: 5, Idle: time.Hour})
		add := func(key string) (*value, func()) {
			return store.FindOrAdd(key, func(*value) bool { return true }, new(value))
		}
		inUse, doneWithIt := add("a")
		oldest, done := add("b")
		done()
		if again, done := add("b"); again != oldest {
			t.Error("a value was not found again")
		} else {
			done()
		}
		_, done = add("c")
		done()
		newest, done := add("d")
		done()
		if inUse.released || !oldest.released || newest.released {
			t.Errorf("released: in use %t, oldest %t, newest %t", inUse.released, oldest.released, newest.released)
		}
		doneWithIt()
		time.Sleep(2 * time.Hour)
		synctest.Wait()
		if !inUse.released || !newest.released {
			t.Errorf("released in the end: in use %t, idle %t", inUse.released, newest.released)
		}
	})
}
