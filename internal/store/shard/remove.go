package shard

import (
	"context"

	"github.com/lodestone/lodestone/internal/store/blockfile"
	"github.com/lodestone/lodestone/internal/store/segment"
)

// RemoveVersions applies a record that drops the versions of some captures. Each
// must repeat the content of an earlier version, so that no row is shown or hidden.
func (s *Shard) RemoveVersions(captures map[int64]bool) (err error) {
	defer blockfile.Catch(&err, s)
	if err := s.Checkpoint(); err != nil { // so that all versions are in files
		return err
	}
	hasOne := func(c segment.Current) bool {
		for i := range c.Versions() {
			if captures[c.Version(i).Capture] {
				return true
			}
		}
		return false
	}
	for _, c := range s.segmentsWhere(hasOne) {
		input := []segment.Current{c}
		outputs, err := segment.MergeWithout(context.Background(), input, segment.Omission{Captures: captures}, s.placesFor(input)...)
		if err != nil {
			return err
		}
		for _, m := range s.merges {
			m.outdated = m.outdated || includes(m.inputs, c)
		}
		s.replace(input, outputs)
		s.dirty = true
	}
	return nil
}
