package segment

import (
	"cmp"
	"encoding/binary"
	"sort"

	"github.com/lodestone/lodestone/internal/base/index"
)

const versionSize = 72

// A Version says which content a document had at one event time.
// Times are microseconds from the start of 1970.
type Version struct {
	Document  index.ID
	Time      int64
	Capture   int64
	Commit    uint64 // the position of its record in the log
	Committed int64
	Quads     int64 // in the content, on all shards
	Digest    [16]byte
	Run       uint32
	Content   Content
}

// CompareVersions orders versions by document, and a document's from oldest to newest.
func CompareVersions(a, b Version) int {
	if a.Document != b.Document {
		return cmp.Compare(a.Document, b.Document)
	}
	return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Capture, b.Capture),
		cmp.Compare(a.Commit, b.Commit), cmp.Compare(a.Run, b.Run), cmp.Compare(a.Content, b.Content))
}

func (v *Version) append(b []byte) []byte {
	le := binary.LittleEndian
	for _, word := range [...]uint64{uint64(v.Document), uint64(v.Time), uint64(v.Capture), v.Commit, uint64(v.Committed), uint64(v.Quads)} {
		b = le.AppendUint64(b, word)
	}
	return le.AppendUint32(le.AppendUint32(append(b, v.Digest[:]...), v.Run), uint32(v.Content))
}

// Versions returns the number of versions.
func (s *Segment) Versions() int { return s.versions.Len() / versionSize }

// Latest returns the greatest event time of any version.
func (s *Segment) Latest() int64 { return s.latest }

// LastCommit returns the greatest Commit of any version.
func (s *Segment) LastCommit() uint64 { return s.lastCommit }

// Version returns the i'th version, in the order of CompareVersions.
func (s *Segment) Version(i int) Version {
	b, le := s.versions.Bytes(i*versionSize, (i+1)*versionSize), binary.LittleEndian
	return Version{
		Document:  index.ID(le.Uint64(b)),
		Time:      int64(le.Uint64(b[8:])),
		Capture:   int64(le.Uint64(b[16:])),
		Commit:    le.Uint64(b[24:]),
		Committed: int64(le.Uint64(b[32:])),
		Quads:     int64(le.Uint64(b[40:])),
		Digest:    [16]byte(b[48:]),
		Run:       le.Uint32(b[64:]),
		Content:   Content(le.Uint32(b[68:])),
	}
}

// VersionsUpTo returns how many versions belong to earlier documents, or to this
// one with an event time that is not after the given one.
func (s *Segment) VersionsUpTo(document index.ID, time int64) int {
	const words = versionSize / 8
	return sort.Search(s.Versions(), func(i int) bool {
		other := index.ID(s.versions.Uint64(i * words))
		return other > document || other == document && int64(s.versions.Uint64(i*words+1)) > time
	})
}

// A VersionWalk yields the versions of several segments in order.
type VersionWalk struct {
	segments []*Segment
	heads    []Version
	read     []int
}

// WalkVersions starts a walk.
func WalkVersions(segments []*Segment) *VersionWalk {
	w := new(VersionWalk)
	for _, s := range segments {
		if s.Versions() > 0 {
			w.segments, w.heads, w.read = append(w.segments, s), append(w.heads, s.Version(0)), append(w.read, 1)
		}
	}
	return w
}

// Next returns the next version, if there is one.
func (w *VersionWalk) Next() (Version, bool) {
	if len(w.heads) == 0 {
		return Version{}, false
	}
	least := 0
	for i := 1; i < len(w.heads); i++ {
		if CompareVersions(w.heads[i], w.heads[least]) < 0 {
			least = i
		}
	}
	next := w.heads[least]
	if s := w.segments[least]; w.read[least] < s.Versions() {
		w.heads[least] = s.Version(w.read[least])
		w.read[least]++
		return next, true
	}
	last := len(w.heads) - 1
	w.segments[least], w.heads[least], w.read[least] = w.segments[last], w.heads[last], w.read[last]
	w.segments, w.heads, w.read = w.segments[:last], w.heads[:last], w.read[:last]
	return next, true
}
