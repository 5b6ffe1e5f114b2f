package dictionary

import (
	"slices"

	"github.com/lodestone/lodestone/internal/store/blockfile"
)

// Scrub erases the terms of a flushed dictionary that are not used. The others
// keep their numbers, so an erased term stays as an empty one that no lookup finds.
// It returns the files that it has replaced.
func (d *Dictionary) Scrub(used func(number uint64) bool, newPlace func() blockfile.Place) (replaced []*File, err error) {
	defer blockfile.Catch(&err, d)
	for _, f := range d.files {
		dirty := f.pagesToScrub(used)
		if !slices.Contains(dirty, true) {
			continue
		}
		scrubbed, err := f.scrub(newPlace(), dirty, used)
		if err != nil {
			return replaced, err
		}
		d.Replace(scrubbed)
		replaced = append(replaced, f)
	}
	return replaced, nil
}

func (f *File) pagesToScrub(used func(uint64) bool) []bool {
	dirty := make([]bool, len(f.bounds)-1)
	for i := range dirty {
		for number := f.bounds[i]; number < f.bounds[i+1] && !dirty[i]; number++ {
			dirty[i] = !used(number) && len(f.appendTerm(nil, number)) > 0
		}
	}
	return dirty
}

// scrub codes the dirty pages afresh, since their symbols are pieces of their terms.
func (f *File) scrub(place blockfile.Place, dirty []bool, used func(uint64) bool) (*File, error) {
	w := newWriter(place, f.first, f.Terms())
	defer w.out.Abandon()
	for i := range dirty {
		if !dirty[i] {
			w.copyPage(f, i)
			continue
		}
		var kept tail
		for number := f.bounds[i]; number < f.bounds[i+1]; number++ {
			if used(number) {
				kept.text = f.appendTerm(kept.text, number)
			}
			kept.ends = append(kept.ends, uint32(len(kept.text)))
		}
		w.addPage(&kept, 0, len(kept.ends))
	}
	for i := range f.entries.Len() / 8 {
		if entry := f.entries.Uint64(i); used(f.first + uint64(uint32(entry))) {
			w.addEntry(entry)
		}
	}
	return w.finish()
}
