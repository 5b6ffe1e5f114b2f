package shard_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/base/vfs"
	"github.com/lodestone/lodestone/internal/store/shard"
	"github.com/lodestone/lodestone/internal/store/wire"
	"github.com/lodestone/lodestone/rdf"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A script plays the log to one shard. Each line is a step:
//
//	stage ATTEMPT OBJECT...          the attempt's one part
//	commit DOCUMENT TIME ATTEMPT     a record; the attempt's name is also the content's digest
//	abort ATTEMPT                    for good
//	forget DOCUMENT
//	checkpoint, merge, crash
//	at TIME OBJECT...                what the shard must show; the time may be "now"
var scripts = map[string]string{
	"parts show only with their record": `
		stage a 1 2
		at now
		commit d 10 a
		at now 1 2
		at 9`,
	"a late version takes its place in event time": `
		stage a 1
		commit d 20 a
		stage b 2
		commit d 10 b
		at now 1
		at 15 2`,
	"an earlier content comes back without its parts": `
		stage a 1
		commit d 10 a
		stage b 2
		commit d 20 b
		commit d 30 a
		at now 1
		checkpoint
		merge
		at now 1
		at 25 2`,
	"a crash goes back to the checkpoint, staged parts included": `
		stage a 1
		checkpoint
		commit d 10 a
		crash
		at now
		commit d 10 a
		at now 1`,
	"the record of an aborted attempt is ignored": `
		stage a 1
		abort a
		checkpoint
		crash
		commit d 10 a
		at now`,
	"a forgotten document leaves the past too": `
		stage a 1 2
		commit d 10 a
		stage b 2 3
		commit e 20 b
		forget d
		at now 2 3
		at 15`,
}

func TestScripts(t *testing.T) {
	for name, script := range scripts {
		t.Run(name, func(t *testing.T) {
			p := newPlayer(t)
			for line := range strings.Lines(strings.TrimSpace(script)) {
				words := strings.Fields(line)
				check(t, p.play(words[0], words[1:]))
			}
		})
	}
}

func TestARecordWhosePartsAreMissingIsRefused(t *testing.T) {
	err := newPlayer(t).play("commit", []string{"d", "10", "a"})
	if !strings.Contains(fmt.Sprint(err), "has 0 of the 1 parts") {
		t.Errorf("got %v", err)
	}
}

func TestPlacesOverlapWhereTheyShareSubjects(t *testing.T) {
	for of := 1; of <= 7; of++ {
		shared := map[[2]int]bool{}
		for i := range 4000 {
			subject := rdf.IRI(fmt.Sprint("x:", i))
			shared[[2]int{index.ShardOf(subject, of), index.ShardOf(subject, 5)}] = true
		}
		for i := range of * 5 {
			a, b := shard.Place{Shard: i / 5, Of: of}, shard.Place{Shard: i % 5, Of: 5}
			if a.Overlaps(b) != shared[[2]int{a.Shard, b.Shard}] {
				t.Errorf("%s overlaps %s: %v", a, b, a.Overlaps(b))
			}
		}
	}
}

type player struct {
	t     *testing.T
	dir   string
	shard *shard.Shard
}

var only = shard.Place{Of: 1}

func newPlayer(t *testing.T) *player {
	p := &player{t: t, dir: t.TempDir()}
	check(t, shard.Create(vfs.Disk(), p.dir))
	check(t, p.play("crash", nil))
	return p
}

func (p *player) play(step string, args []string) (err error) {
	if step == "crash" {
		p.shard, err = shard.Open(vfs.Disk(), p.dir, only)
		return err
	}
	position := p.shard.Position() + 1
	defer p.shard.Advance(position)
	switch step {
	case "stage":
		var quads wire.QuadEncoder
		for _, object := range args[1:] {
			quads.Add(&[4]wire.HashedTerm{{Term: rdf.IRI("x:s")}, {Term: rdf.IRI("x:p")}, {Term: rdf.String(object)}, {Term: rdf.IRI("x:g")}})
		}
		return p.shard.Stage(only, &wire.Part{Attempt: wire.Attempt(args[0]), Sections: []wire.Section{{Quads: quads.Take()}}})
	case "commit":
		v := wire.Version{Document: "x:" + args[0], Time: p.time(args[1]), Attempt: wire.Attempt(args[2]), Digest: wire.Digest{args[2][0]}}
		_, err = p.shard.Commit(position, &wire.Record{Parts: map[wire.Attempt][]int{v.Attempt: {1}}, Versions: []wire.Version{v}})
	case "abort":
		record := wire.Abort(wire.Attempt(args[0]))
		record.Final = true
		_, err = p.shard.Commit(position, record)
	case "forget":
		return p.shard.Forget(position, func(document string) bool { return document == "x:"+args[0] })
	case "checkpoint":
		return p.shard.Checkpoint()
	case "merge":
		for m := p.shard.PlanMerge(shard.Thorough); m != nil; m = p.shard.PlanMerge(shard.Thorough) {
			m.Run(p.t.Context())
			check(p.t, p.shard.Install(m))
		}
	case "at":
		var got []string
		err = p.shard.View().At(shard.Moment{Time: p.time(args[0]), Epoch: position}).Export(p.t.Context(), nil, true, func(q rdf.Quad) error {
			got = append(got, string(q.Object.Value()))
			return nil
		})
		slices.Sort(got)
		if !slices.Equal(got, args[1:]) {
			p.t.Errorf("at %s: got %v, want %v", args[0], got, args[1:])
		}
	default:
		p.t.Fatalf("there is no step %q", step)
	}
	return err
}

func (p *player) time(word string) int64 {
	if word == "now" {
		return shard.Present.Time
	}
	n, err := strconv.ParseInt(word, 10, 64)
	check(p.t, err)
	return n
}
