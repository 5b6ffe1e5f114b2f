package expire

import (
	"fmt"
	"time"

	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/rdfstore"
)

// A document is all that is known of one document's visits.
type document struct {
	visits   []capturedb.Visit        // by event time
	versions []rdfstore.StoredVersion // likewise
	// current is the capture whose body the next visit is compared with.
	current int64
	// shared has the captures whose bodies other documents' revisit records point at.
	shared map[int64]bool
}

// limits say what is old enough.
type limits struct {
	before time.Time
	// position is the last commit that every watch has dealt with.
	position uint64
}

// A thinning is a visit that expires, and the earlier one that stays in its place.
type thinning struct {
	visit capturedb.Capture
	kept  int64
}

// repeatedVisits picks the old visits that lie between two others which found the same.
func (d document) repeatedVisits(l limits) (expired []thinning) {
	repeats, contents := d.repeatedVersions(l)
	finding := func(i int) string {
		v := d.visits[i]
		switch {
		case contents[v.ID] != "":
			return string(v.Kind) + contents[v.ID]
		case v.Kind == capturedb.Context:
			return v.Digest.String()
		case v.Outcome == "" || v.Outcome.HasData() || v.Committed: // it is on its way to the store
			return fmt.Sprint(v.ID)
		}
		return fmt.Sprint(v.Kind, v.Outcome, v.Status, v.Reason)
	}
	stays, originals := make([]bool, len(d.visits)), map[int64]bool{d.current: true}
	for i, v := range d.visits {
		between := 0 < i && i < len(d.visits)-1 && finding(i-1) == finding(i) && finding(i) == finding(i+1)
		hasNeededVersion := contents[v.ID] != "" && (!repeats[v.ID] || !v.Committed)
		stays[i] = !between || !v.Time.Before(l.before) || hasNeededVersion || v.Kind == capturedb.Derived
		if stays[i] {
			originals[v.Original] = true
		}
	}
	var kept int64
	for i, v := range d.visits {
		if stays[i] || originals[v.ID] || d.shared[v.ID] {
			kept = v.ID
		} else {
			expired = append(expired, thinning{v.Capture, kept})
		}
	}
	return expired
}

// repeatedVersions reports, by capture, whether no answer needs any of its versions, and gives their contents.
//
// A version is not needed if the versions before it have the same content, back to one that
// was committed no later than it. Every epoch that has it then shows that content without it.
func (d document) repeatedVersions(l limits) (repeats map[int64]bool, contents map[int64]string) {
	repeats, contents = map[int64]bool{}, map[int64]string{}
	var first rdfstore.StoredVersion // of those in a row with the same content
	for i, v := range d.versions {
		begins := i == 0 || v.Digest != first.Digest
		if begins {
			first = v
		}
		repeated := !begins && first.Epoch.Position <= v.Epoch.Position && v.Epoch.Position <= l.position
		repeats[v.Capture] = repeated && (contents[v.Capture] == "" || repeats[v.Capture])
		contents[v.Capture] += v.Digest.String()
	}
	return repeats, contents
}

// supersededBodies picks the captures whose WARC records only serve versions that had been replaced before a time.
func (d document) supersededBodies(before time.Time) (captures []int64) {
	var replaced time.Time // when the last change before that time came
	for i, v := range d.versions {
		if i > 0 && v.Digest != d.versions[i-1].Digest && v.Time.Before(before) {
			replaced = v.Time
		}
	}
	superseded := func(v capturedb.Visit) bool { return v.Time.Before(replaced) && v.Committed }
	needed := map[int64]bool{d.current: true}
	for _, v := range d.visits {
		if !superseded(v) {
			needed[v.ID], needed[v.Original] = true, true
		}
	}
	for _, v := range d.visits {
		if !needed[v.ID] && !d.shared[v.ID] && v.File != "" {
			captures = append(captures, v.ID)
		}
	}
	return captures
}
