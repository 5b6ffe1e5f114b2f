package rdfstore_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/store/folder"
	"github.com/lodestone/lodestone/internal/testing/storetest"
	"github.com/lodestone/lodestone/rdfstore"
)

func TestAnImageRestoresItsEpochWhateverCameLater(t *testing.T) {
	t.Parallel()
	local, remote := newTrial(t, 9, 2, nil), newTrial(t, 10, 2, nil)
	local.open()
	remote.store = storetest.NewRemote(t, 2)
	for _, trial := range []*trial{local, remote} {
		trial.play(10)
		image, err := trial.store.Image(t.Context())
		trial.must(err)
		then := trial.model
		trial.play(10)
		lost := trial.store.Now().Epoch()

		files := map[string][]byte{}
		trial.must(image.Send(t.Context(), func(name, _ string, piece []byte) error {
			files[name] = append(files[name], piece...)
			return nil
		}))
		trial.must(trial.store.Close())
		trial.dir, trial.model = t.TempDir(), then
		for name, content := range files {
			path := filepath.Join(trial.dir, name)
			trial.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644)))
		}
		if _, err := rdfstore.Open(t.Context(), trial.dir, trial.opts); err == nil {
			t.Fatal("an image opens as a store")
		}
		trial.must(folder.Restore(t.Context(), trial.dir))
		trial.open()
		trial.checkEveryMoment()
		trial.play(15)
		trial.checkEveryMoment()
		if _, err := trial.store.At(time.Time{}, lost); !errors.Is(err, rdfstore.ErrUnknownEpoch) {
			t.Errorf("an epoch after the image gives %v", err)
		}
		trial.must(trial.store.Close())
	}
}
