package archive

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/gob"
	"errors"
	"io"
)

// DerivedData keeps, by name, what can be worked out again from the archive. Its loss is never damage.
type DerivedData interface {
	// Load returns nil if nothing has that name.
	Load(ctx context.Context, name string) ([]byte, error)
	Save(ctx context.Context, name string, data []byte) error
	// Clear drops it all.
	Clear(ctx context.Context) error
}

// SaveDerived keeps a value as derived data: as gob, in gzip for the sake of its checksum. The name
// should change with the value's format. It may fail, as in a read-only folder, and the caller need not care.
func SaveDerived[T any](ctx context.Context, a *Archive, name string, value *T) {
	var data bytes.Buffer
	packer := gzip.NewWriter(&data)
	if a.Derived != nil && errors.Join(gob.NewEncoder(packer).Encode(value), packer.Close()) == nil {
		_ = a.Derived.Save(ctx, name, data.Bytes())
	}
}

// LoadDerived returns what SaveDerived kept, or nil if that is missing or damaged.
func LoadDerived[T any](ctx context.Context, a *Archive, name string) *T {
	if a.Derived == nil {
		return nil
	}
	packed, err := a.Derived.Load(ctx, name)
	if err != nil {
		return nil
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil
	}
	data, err := io.ReadAll(unpacked)
	value := new(T)
	if err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(value) != nil {
		return nil
	}
	return value
}
