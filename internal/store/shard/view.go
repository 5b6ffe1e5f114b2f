package shard

import (
	"math"
	"slices"

	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/store/blockfile"
	"github.com/lodestone/lodestone/internal/store/dictionary"
	"github.com/lodestone/lodestone/internal/store/segment"
	"github.com/lodestone/lodestone/internal/store/wordindex"
)

// A View is a shard as it stood after some commit, with all its history.
// It never changes, and keeps its files mapped for as long as it is in use.
type View struct {
	epoch    uint64
	terms    dictionary.Dictionary
	words    *wordindex.Index
	segments []segment.Current
	settled  settledMoments
}

// A Moment selects versions: of each document, the last whose event time is not
// after Time, among those committed at or before the log position Epoch.
type Moment struct {
	Time  int64
	Epoch uint64
	// Only, if set, hides every other document.
	Only *DocumentSet
}

// Present selects each document's last version.
var Present = Moment{Time: math.MaxInt64, Epoch: math.MaxUint64}

// AtEpoch selects each document's last version among those committed by a position of the log.
func AtEpoch(position uint64) Moment { return Moment{Time: Present.Time, Epoch: position} }

// Epoch returns the log position of the last commit in the view.
func (v *View) Epoch() uint64 { return v.epoch }

// IsPresent reports whether a moment selects what Present does.
func (v *View) IsPresent(at Moment) bool {
	return at.Only == nil && at.Epoch >= v.epoch && !slices.ContainsFunc(v.segments, func(c segment.Current) bool { return c.Latest() > at.Time })
}

// histories calls visit with each document's versions up to an epoch, oldest
// first. They are valid during the call.
func (v *View) histories(epoch uint64, visit func([]segment.Version) error) error {
	segments := make([]*segment.Segment, len(v.segments))
	for i, c := range v.segments {
		segments[i] = c.Segment
	}
	var history []segment.Version
	for walk := segment.WalkVersions(segments); ; {
		version, ok := walk.Next()
		if len(history) > 0 && version.Document != history[0].Document {
			if err := visit(history); err != nil {
				return err
			}
			history = history[:0]
		}
		if !ok {
			return nil
		}
		if version.Commit <= epoch {
			history = append(history, version)
		}
	}
}

// appendVersions appends a document's versions in no particular order.
func appendVersions(dst []segment.Version, segments []segment.Current, document index.ID) []segment.Version {
	for _, s := range segments {
		for i := s.VersionsUpTo(document, math.MaxInt64) - 1; i >= 0; i-- {
			version := s.Version(i)
			if version.Document != document {
				break
			}
			dst = append(dst, version)
		}
	}
	return dst
}

func versionAt(segments []segment.Current, document index.ID, at Moment) (last segment.Version, found bool) {
	for _, s := range segments {
		for i := s.VersionsUpTo(document, at.Time) - 1; i >= 0; i-- {
			version := s.Version(i)
			if version.Document != document {
				break
			}
			if version.Commit <= at.Epoch {
				if !found || segment.CompareVersions(version, last) > 0 {
					last, found = version, true
				}
				break
			}
		}
	}
	return last, found
}

// Files returns the view's files, those in memory too.
func (v *View) Files() []*blockfile.File {
	var files []*blockfile.File
	for _, file := range v.terms.Files() {
		files = append(files, file.File)
	}
	for _, c := range v.segments {
		files = append(files, c.File)
	}
	return files
}
