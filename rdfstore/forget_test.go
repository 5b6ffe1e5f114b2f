package rdfstore_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/lodestone/lodestone/internal/testing/storetest"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
)

func (t *trial) forget(document string) {
	t.must(t.store.Forget(t.Context(), []string{document}, nil))
	t.versions = slices.DeleteFunc(t.versions, func(v modelVersion) bool { return v.document == document })
}

func (t *trial) damage() (all []error) {
	t.must(t.store.Verify(t.Context(), func(v rdfstore.Verdict) error {
		if v.Damage != nil {
			all = append(all, v.Damage)
		}
		return nil
	}))
	return all
}

func TestAForgottenDocumentIsGoneFromEveryMoment(t *testing.T) {
	t.Parallel()
	local, remote := newTrial(t, 7, 3, nil), newTrial(t, 8, 2, nil)
	local.open()
	remote.store = storetest.NewRemote(t, 2)
	for _, trial := range []*trial{local, remote} {
		for round := range 5 {
			trial.play(6)
			underWay := trial.randomVersion()
			content, err := trial.draft(underWay)
			trial.must(err)
			if document := string(iri("d", round%4).Value()); document != underWay.document {
				trial.forget(document)
			}
			receipt, err := trial.store.Commit(t.Context(), []rdfstore.Version{{Document: underWay.document, Time: day(underWay.day), Capture: underWay.capture, Content: content}})
			trial.must(err)
			trial.versions, trial.epochs = append(trial.versions, underWay), append(trial.epochs, receipt.Epoch)
			trial.checkEveryMoment()
		}
		trial.must(trial.store.Compact(t.Context()))
		trial.checkEveryMoment()
		if trial.damage() != nil {
			t.Error(trial.damage())
		}
		trial.must(trial.store.Close())
	}
}

func TestAForgottenHostLeavesNoTraceInTheFiles(t *testing.T) {
	t.Parallel()
	trial := newTrial(t, 4, 2, nil)
	trial.open()
	defer trial.store.Close()
	trial.play(5)
	storetest.Put(t, trial.store, "http://qzx.test/a", day(0), []rdf.Quad{{Subject: iri("s", 1), Predicate: iri("p", 1), Object: rdf.String("qzx")}})
	before := trial.store.Now().Epoch()
	trial.must(trial.store.Forget(t.Context(), nil, []string{"qzx.test"}))
	trial.checkEveryMoment()
	if trial.store.Unchanged(before, rdfstore.ReadSet{Pinned: true}) {
		t.Error("an answer at an earlier epoch is taken to hold")
	}
	for _, sh := range trial.store.Now().Shards() {
		source, _ := sh.Local()
		if id, err := source.Lookup(rdf.String("qzx")); id != 0 || err != nil {
			t.Errorf("a dictionary still has its term: %v", err)
		}
	}
	trial.must(filepath.WalkDir(trial.dir, func(path string, _ os.DirEntry, _ error) error {
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte("qzx")) {
			t.Errorf("%s still names it", path)
		}
		return nil
	}))
}
