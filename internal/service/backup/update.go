package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"mime/multipart"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/archive/datafolder"
	"github.com/lodestone/lodestone/internal/base/atomicfile"
)

const incomingName = "BACKUP.incoming"

// A Report says what Update did.
type Report struct {
	Summary
	// Copied counts the bytes that the backup did not have.
	Copied int64 `json:"copied"`
}

// Update brings the backup up to date from the stream that ask returns. Until it
// has all of it, the folder holds the earlier backup whole, whatever fails.
func (f *Folder) Update(ctx context.Context, ask func(Request) (*multipart.Reader, error)) (Report, error) {
	old, err := f.manifest()
	if errors.Is(err, fs.ErrNotExist) {
		old = new(manifest)
	} else if err != nil {
		return Report{}, err
	}
	sound, request := make(map[string]entry), Request{Have: make(map[string]string)}
	for _, e := range old.Entries {
		if e.Name != datafolder.CatalogName && ctx.Err() == nil && f.read(e, io.Discard) == nil {
			sound[e.Name], request.Have[e.Name] = e, e.Stamp
		}
	}
	parts, err := ask(request)
	if err != nil {
		return Report{}, err
	}
	next, copied, err := f.receive(parts, old.Archive, sound)
	if err == nil {
		err = f.checkCaptures(old, next)
	}
	if err == nil {
		err = f.fs.SyncDir(f.dir)
	}
	if err != nil {
		_ = f.sweep(old) // to give the room back
		return Report{}, err
	}
	if err := atomicfile.Write(f.fs, f.path(manifestName), manifestVersion, next); err != nil {
		return Report{}, err
	}
	return Report{next.Summary, copied}, f.sweep(next)
}

func (f *Folder) receive(parts *multipart.Reader, archiveID string, sound map[string]entry) (m *manifest, copied int64, err error) {
	head, err := parts.NextRawPart()
	if err != nil {
		return nil, 0, err
	}
	m = &manifest{Summary: Summary{Archive: head.Header.Get(archiveHeader), Epoch: head.Header.Get(epochHeader), Time: time.Now().UTC().Truncate(time.Second)}}
	if archiveID != "" && m.Archive != archiveID {
		return nil, 0, fmt.Errorf("%s is the backup of another archive: give this one a folder of its own", f.dir)
	}
	for {
		part, err := parts.NextRawPart()
		if err != nil {
			return nil, 0, fmt.Errorf("the backup broke off: %w", err)
		}
		if part.Header.Get(endHeader) != "" {
			unused, err := io.ReadAll(part)
			m.unused = strings.Fields(string(unused))
			return m, copied, err
		}
		e := entry{Stamp: part.Header.Get(stampHeader)}
		if e.Name, err = url.PathUnescape(part.Header.Get(nameHeader)); err != nil || !filepath.IsLocal(filepath.FromSlash(e.Name)) {
			return nil, 0, fmt.Errorf("the server sent the file %q, which no archive has", part.Header.Get(nameHeader))
		}
		if had, ok := sound[e.Name]; ok && had.Stamp == e.Stamp {
			e = had
		} else if err := f.write(&e, part); err != nil {
			return nil, 0, fmt.Errorf("copying %s: %w", e.Name, err)
		} else {
			copied += e.Size
		}
		m.Entries, m.Files, m.Bytes = append(m.Entries, e), m.Files+1, m.Bytes+e.Size
	}
}

func (f *Folder) write(e *entry, content io.Reader) error {
	file, err := f.fs.Create(f.path(incomingName))
	if err != nil {
		return err
	}
	if e.Size, e.SHA256, err = f.copy(file, content); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return f.fs.Rename(f.path(incomingName), f.path(e.object()))
}

// checkCaptures keeps the last good copy of a WARC file. Such files never shrink, and go only once expire has emptied them.
func (f *Folder) checkCaptures(old, next *manifest) error {
	sizes := make(map[string]int64)
	for _, e := range next.Entries {
		sizes[e.Name] = e.Size
	}
	for _, name := range next.unused {
		sizes[name] = math.MaxInt64
	}
	for _, e := range old.Entries {
		if strings.HasPrefix(e.Name, datafolder.CapturesName+"/") && sizes[e.Name] < e.Size {
			return fmt.Errorf("the backup in %s stays as it was, since it has more of %s than the archive has: run 'lodestone check', or back up into a new folder", f.dir, e.Name)
		}
	}
	return nil
}

// sweep removes the files that a manifest does not name.
func (f *Folder) sweep(m *manifest) error {
	named := make(map[string]bool)
	for _, e := range m.Entries {
		named[e.object()] = true
	}
	names, err := f.fs.List(f.dir)
	for _, name := range names {
		if name == incomingName || objectName.MatchString(name) && !named[name] {
			err = errors.Join(err, f.fs.Remove(f.path(name)))
		}
	}
	return err
}
