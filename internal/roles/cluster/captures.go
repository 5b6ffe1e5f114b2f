package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/lodestone/lodestone/internal/archive/warc"
)

const capturesSetting = "captures"

// ErrNoCaptures means that no member has yet said where captures go.
var ErrNoCaptures = errors.New("the cluster has no place for captures yet: start a crawler or a controller with --captures")

// OpenCaptures opens the storage for captures, and checks that it is there. The
// first location that any member was given is the one of those that were given none.
func (m *Member) OpenCaptures(ctx context.Context, tempDir string) (warc.Storage, error) {
	location, err := m.Captures, error(nil)
	if location == "" {
		if location, err = m.Catalog.Members.Setting(ctx, capturesSetting); err == nil && location == "" {
			err = ErrNoCaptures
		}
	} else if !isBucket(location) {
		if location, err = filepath.Abs(location); err == nil {
			err = os.MkdirAll(location, 0o755)
		}
	}
	if err != nil {
		return nil, err
	}
	storage, err := openStorage(ctx, location, tempDir)
	if err != nil {
		return nil, err
	}
	return storage, m.Catalog.Members.SetIfAbsent(ctx, capturesSetting, location)
}

func isBucket(location string) bool { return strings.Contains(location, "://") }

func openStorage(ctx context.Context, location, tempDir string) (warc.Storage, error) {
	if isBucket(location) {
		bucket, err := warc.OpenBucket(location, tempDir)
		if err != nil {
			return nil, err
		}
		return bucket, bucket.Check(ctx)
	}
	if _, err := os.Stat(location); err != nil {
		return nil, fmt.Errorf("this machine does not have the cluster's folder of captures: mount it, or name it with --captures: %w", err)
	}
	return warc.Folder(location), nil
}

// lazyStorage opens the storage when it is first used, so that a viewer can start before any crawler.
type lazyStorage struct {
	open func() (warc.Storage, error)

	mu      sync.Mutex
	storage warc.Storage
}

func (l *lazyStorage) get() (warc.Storage, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.storage == nil {
		storage, err := l.open()
		if err != nil {
			return nil, fmt.Errorf("%w: %w", warc.ErrUnavailable, err)
		}
		l.storage = storage
	}
	return l.storage, nil
}

func (l *lazyStorage) Create(name string) (warc.File, error) {
	storage, err := l.get()
	if err != nil {
		return nil, err
	}
	return storage.Create(name)
}

func (l *lazyStorage) Open(name string, offset int64) (io.ReadCloser, error) {
	storage, err := l.get()
	if err != nil {
		return nil, err
	}
	return storage.Open(name, offset)
}

func (l *lazyStorage) List() ([]warc.FileInfo, error) {
	storage, err := l.get()
	if errors.Is(err, ErrNoCaptures) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return storage.List()
}

func (l *lazyStorage) Edit(name string, edit func(io.WriterAt) error) error {
	storage, err := l.get()
	if err != nil {
		return err
	}
	return storage.Edit(name, edit)
}

func (l *lazyStorage) Remove(name string) error {
	storage, err := l.get()
	if err != nil {
		return err
	}
	return storage.Remove(name)
}
