package datafolder

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/lodestone/lodestone/rdfstore"
)

// Reshard divides the store of the archive in dir into another number of shards.
func Reshard(ctx context.Context, dir string, shards int) error {
	a, err := Open(ctx, dir, Options{})
	if err == nil {
		err = a.Close()
	}
	if err != nil {
		return err
	}
	if err := rdfstore.Reshard(ctx, filepath.Join(dir, StoreName), shards); err != nil {
		return fmt.Errorf("resharding %s, which stays as it was: %w", dir, err)
	}
	return nil
}
