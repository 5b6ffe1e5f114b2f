package archive

import "context"

// DerivedData keeps, by name, what can be worked out again from the archive. Its loss is never damage.
type DerivedData interface {
	// Load returns nil if nothing has that name.
	Load(ctx context.Context, name string) ([]byte, error)
	Save(ctx context.Context, name string, data []byte) error
	// Clear drops it all.
	Clear(ctx context.Context) error
}
