package cli_test

import (
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/lodestone/lodestone/internal/testing/testenv"
)

// A service tells of a deletion only once, so the hold must outlast a run that hears nothing of it.
func TestAHeldDeletionIsRemembered(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "bash")
	files, err := txtar.ParseFile("testdata/guides/manual.txtar")
	check(t, err)
	follow(t, []step{
		{"cat sources.yaml", []string{"sources:", "- {name: library, oai_pmh: http://library.test/oai, delay: 0, max_removed: 0}"}},
		{"lodestone source apply sources.yaml; lodestone source run", []string{"library: ok. 2 documents; …"}},
		{"! lodestone source run", []string{"library: held. 2 documents; …"}},
		{"touch later; ! lodestone source run", []string{"library: held. 2 documents; …"}},
		{"lodestone source accept library", []string{"library: ok. 1 document; 1 listed, …"}},
		{"lodestone source run", []string{"library: ok. 1 document; 1 listed, … 0 removed, 0 failed."}},
	}, files)
}
