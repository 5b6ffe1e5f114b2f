package backup

import (
	"bytes"
	"math/rand/v2"
	"mime/multipart"
	"slices"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/archive/datafolder"
	"github.com/lodestone/lodestone/internal/archive/ingest"
	"github.com/lodestone/lodestone/internal/testing/vfstest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A recording is what Send wrote for an asker that had nothing.
type recording struct {
	stream   []byte
	boundary string
	epoch    string
}

func (r recording) ask(Request) (*multipart.Reader, error) {
	return multipart.NewReader(bytes.NewReader(r.stream), r.boundary), nil
}

func record(t *testing.T) (recordings []recording) {
	a, err := datafolder.Open(t.Context(), t.TempDir(), datafolder.Options{Shards: 2})
	check(t, err)
	defer a.Close()
	for _, name := range []string{"urn:first", "urn:second"} {
		_, err := ingest.Load(t.Context(), &a.Archive, ingest.File{Document: name, Body: strings.NewReader("<" + name + "> <urn:b> <urn:c> .")}, ingest.LoadOptions{KeepRaw: true})
		check(t, err)
		var stream bytes.Buffer
		parts := multipart.NewWriter(&stream)
		check(t, Send(t.Context(), &a.Archive, Request{}, parts))
		check(t, parts.Close())
		recordings = append(recordings, recording{stream.Bytes(), parts.Boundary(), a.Store.Now().Epoch().String()})
	}
	return recordings
}

// whole returns the epoch of a backup, which must have no damage.
func whole(t *testing.T, f *Folder) string {
	t.Helper()
	summary, err := f.Verify(t.Context(), func(_ string, damage error) { t.Fatal(damage) })
	check(t, err)
	return summary.Epoch
}

func TestACrashAtAnyStepLeavesAWholeBackup(t *testing.T) {
	recordings := record(t)
	old, next := recordings[0], recordings[1]
	r := rand.New(rand.NewPCG(1, 2))
	for steps, acknowledged := 0, false; !acknowledged; steps++ {
		for range 3 {
			disk := vfstest.New()
			f := &Folder{fs: disk, dir: "backup"}
			_, err := f.Update(t.Context(), old.ask)
			check(t, err)
			disk.FailAfter(steps)
			_, err = f.Update(t.Context(), next.ask)
			acknowledged = err == nil
			disk.Crash(r)
			if epoch := whole(t, f); epoch != next.epoch && (acknowledged || epoch != old.epoch) {
				t.Fatalf("after %d steps and the error %v, the backup is of epoch %s", steps, err, epoch)
			}
			report, err := f.Update(t.Context(), next.ask)
			check(t, err)
			names, _ := disk.List("backup")
			if whole(t, f) != next.epoch || int64(len(slices.DeleteFunc(names, func(n string) bool { return n == manifestName }))) > report.Files {
				t.Fatalf("after %d steps, the next backup left %v", steps, names)
			}
		}
		if acknowledged && steps < 20 {
			t.Fatalf("a backup took only %d steps", steps)
		}
	}
}

func TestAStreamThatIsCutOffChangesNothing(t *testing.T) {
	recordings := record(t)
	f := &Folder{fs: vfstest.New(), dir: "backup"}
	_, err := f.Update(t.Context(), recordings[0].ask)
	check(t, err)
	next := recordings[1]
	for end := 0; end < bytes.LastIndex(next.stream, []byte(endHeader)); end++ {
		// Densely about a boundary, and here and there between.
		if near := next.stream[max(0, end-220):min(end+64, len(next.stream))]; end%4999 != 0 && (end%3 != 0 || !bytes.Contains(near, []byte(next.boundary))) {
			continue
		}
		cut := recording{stream: next.stream[:end], boundary: next.boundary}
		for _, into := range []*Folder{f, {fs: vfstest.New(), dir: "new"}} {
			if _, err := into.Update(t.Context(), cut.ask); err == nil {
				t.Fatalf("%d of %d bytes passed for a whole stream", end, len(next.stream))
			}
		}
	}
	if epoch := whole(t, f); epoch != recordings[0].epoch {
		t.Errorf("the backup is of epoch %s", epoch)
	}
}
