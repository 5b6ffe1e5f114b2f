package commitlog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// read returns the first n entries after a position as "position address size".
func read(t *testing.T, l *Log, after uint64, only []Address, n int) (got []string, err error) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	err = l.Follow(ctx, after, only, func(e Entry) {
		if len(got) < n {
			got = append(got, fmt.Sprint(e.Position, e.To, len(e.Data)))
		}
		if len(got) == n {
			cancel()
		}
	})
	return got, err
}

func TestEntriesComeBackInOrderAfterARestart(t *testing.T) {
	dir := t.TempDir()
	l, err := Embedded(t.Context(), dir, 0, 0)
	check(t, err)
	last, err := l.Append(t.Context(),
		Entry{To: Address{0, 2}, Data: []byte("a")},
		Entry{To: Address{1, 2}, Data: make([]byte, fragmentSize+1)},
		Entry{To: Everyone, Data: []byte("abc")})
	l.Close()
	if err != nil || last != 4 {
		t.Fatalf("the last position is %d: %v", last, err)
	}
	l, err = Embedded(t.Context(), dir, 0, 0)
	check(t, err)
	defer l.Close()
	first, large, record := "1 {0 2} 1", fmt.Sprint("3 {1 2} ", fragmentSize+1), "4 {0 0} 3"
	for _, c := range []struct {
		after uint64
		only  []Address
		want  []string
	}{
		{0, nil, []string{first, large, record}},
		{3, nil, []string{record}},
		{0, []Address{Everyone, {0, 2}}, []string{first, record}},
		{0, []Address{AllOf(2)}, []string{first, large}},
	} {
		if got, err := read(t, l, c.after, c.only, len(c.want)); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("after %d, for %v: got %q, %v; want %q", c.after, c.only, got, err, c.want)
		}
	}
}

func TestALogThatLacksWhatTheShardsNeedIsRefused(t *testing.T) {
	dir := t.TempDir()
	l, err := Embedded(t.Context(), dir, 0, 0)
	check(t, err)
	_, err = l.Append(t.Context(), Entry{}, Entry{}, Entry{})
	check(t, errors.Join(err, l.Trim(t.Context(), 2)))
	if got, err := read(t, l, 1, nil, 1); !errors.Is(err, ErrDamaged) {
		t.Errorf("following from before the trim gave %q, %v", got, err)
	}
	l.Close()
	for _, shards := range [][2]uint64{{1, 3}, {2, 9}} {
		if _, err := Embedded(t.Context(), dir, shards[0], shards[1]); !strings.Contains(fmt.Sprint(err), "it holds positions 3 to 3") {
			t.Errorf("for shards at %v: %v", shards, err)
		}
	}
}

func TestAnEntryThatWasCutShortIsDropped(t *testing.T) {
	for headers, want := range map[string]string{
		"1/2 2/2":     "ab",
		"1/3 2/3 - -": "c d",
		"1/2 1/2 2/2": "bc",
		"2/2 -":       "b",
		"1/3 3/3 -":   "c",
	} {
		var f fragments
		var got []string
		for i, header := range strings.Fields(headers) {
			if entry, whole := f.add(strings.Trim(header, "-"), []byte{'a' + byte(i)}); whole {
				got = append(got, string(entry))
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %s", headers, got, want)
		}
	}
}
