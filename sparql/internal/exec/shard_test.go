package exec_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/testing/storetest"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/sparql/internal/exec"
	"github.com/lodestone/lodestone/sparql/internal/syntax"
)

// encodedShard passes each request and reply through bytes, as a network would.
type encodedShard struct {
	index.Shard
	calls   *atomic.Int32
	failure error
	planned *bool // calls count, and fail, only from then on
}

func (s encodedShard) Do(ctx context.Context, request index.Request) error {
	source, _ := s.Local()
	encoded, err := request.Encode()
	var reply bytes.Buffer
	if err := errors.Join(err, exec.Answer(ctx, source, encoded, &reply), request.ReadReply(&reply)); err != nil || !*s.planned {
		return err
	}
	s.calls.Add(1)
	return s.failure
}

func TestFragmentsSurviveEncodingAndAFailedShardFailsTheQuery(t *testing.T) {
	var data strings.Builder
	for i := range 30 {
		fmt.Fprintf(&data, "<x:%d> <x:next> <x:%d> .\n<x:%d> <x:name> \"%d\" .\n", i, i+1, i, i%4)
	}
	store := storetest.New(t, 3)
	storetest.Put(t, store, "x:g", time.Now(), storetest.Parse(t, data.String()))

	for _, text := range []string{
		`SELECT * { ?a <x:next> ?b ; <x:name> ?m . ?b <x:name> ?n FILTER(?n > "1") }`,
		`SELECT ?n (COUNT(*) AS ?c) FROM <x:g> { ?a <x:name> ?n FILTER EXISTS { ?a <x:next> [] } } GROUP BY ?n`,
		`SELECT * { GRAPH ?g { ?a <x:next> ?b OPTIONAL { ?a <x:name> ?n FILTER(?n = "2") } } } ORDER BY ?b LIMIT 5`,
	} {
		var calls atomic.Int32
		answer := func(encode bool, failure error) (lines []string, err error) {
			query, err := syntax.Parse(text, "")
			if err != nil {
				t.Fatal(err)
			}
			shards, planned := store.Now().Shards(), false
			for i := 0; i < len(shards) && encode; i++ {
				shards[i], failure = encodedShard{shards[i], &calls, failure, &planned}, nil
			}
			run, err := exec.Prepare(t.Context(), query, shards, exec.Options{Dataset: query.Dataset, Budget: &exec.Budget{Limit: 1 << 30}, Why: true})
			if err != nil {
				t.Fatal(err)
			}
			planned = true
			err = run.Rows(func(row []rdf.Term) bool {
				lines = append(lines, fmt.Sprint(row, len(run.Sources())))
				return true
			})
			slices.Sort(lines)
			return lines, err
		}
		want, _ := answer(false, nil)
		if got, err := answer(true, nil); err != nil || len(got) == 0 || calls.Load() == 0 || !slices.Equal(got, want) {
			t.Errorf("%s\n got %q, %v\nwant %q", text, got, err, want)
		}
		lost := errors.New("shard 0 is gone")
		if _, err := answer(true, lost); !errors.Is(err, lost) {
			t.Errorf("%s: with a failed shard, got %v", text, err)
		}
	}
}
