// Package backup copies a live archive into a folder, and makes an archive of
// such a copy. docs/formats/backup.md describes the folder and the stream.
package backup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/textproto"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/datafolder"
	"github.com/lodestone/lodestone/rdfstore"
)

// A Request asks for an archive's files.
type Request struct {
	// Have gives the stamps of the files that the asker has, by name. Those are not sent again.
	Have map[string]string `json:"have,omitempty"`
}

// The headers of a stream's parts. The first part has the first two, and the last part the last.
const (
	archiveHeader = "Lodestone-Archive"
	epochHeader   = "Lodestone-Epoch"
	nameHeader    = "Lodestone-Name"
	stampHeader   = "Lodestone-Stamp"
	endHeader     = "Lodestone-End" // since a multipart stream that is cut within a header looks whole
)

type sender struct {
	*archive.Archive
	Request
	parts *multipart.Writer
}

// Send writes an archive's files as they are at one moment, as a power cut
// would leave them, while the archive goes on. The caller closes parts.
func Send(ctx context.Context, from *archive.Archive, request Request, parts *multipart.Writer) error {
	return from.Catalog.ExcludingExpiry(ctx, (&sender{from, request, parts}).send)
}

func (s *sender) send(ctx context.Context) error {
	forgettings, err := s.forgettings(ctx)
	if err != nil {
		return err
	}
	if err := s.storeAndCatalog(ctx); err != nil {
		return err
	}
	if err := s.captures(ctx, forgettings); err != nil {
		return err
	}
	if now, err := s.forgettings(ctx); err != nil {
		return err
	} else if now != forgettings {
		return errors.New("something was forgotten during the backup: run it again")
	}
	return s.end(ctx)
}

// end writes the last part. It names the WARC files that the asker has and no capture is in any more.
func (s *sender) end(ctx context.Context) error {
	used, err := s.Catalog.Captures.FilesInUse(ctx)
	if err != nil {
		return err
	}
	var unused []string
	for name := range s.Have {
		if path.Dir(name) == datafolder.CapturesName && !used[path.Base(name)] {
			unused = append(unused, name)
		}
	}
	body, err := s.parts.CreatePart(textproto.MIMEHeader{endHeader: {"true"}})
	if err == nil && len(unused) > 0 {
		_, err = io.WriteString(body, strings.Join(unused, "\n"))
	}
	return err
}

// forgettings counts them. Only they change what a WARC file already holds.
func (s *sender) forgettings(ctx context.Context) (int, error) {
	all, err := s.Catalog.Captures.Forgettings(ctx)
	for _, f := range all {
		if f.Finished.IsZero() {
			return 0, fmt.Errorf("the forgetting of %s has not finished: wait for it, or run 'lodestone forget --resume'", f.Selection)
		}
	}
	return len(all), err
}

// begin starts a file's part. It returns nil if the asker has the file.
func (s *sender) begin(name, stamp string) (io.Writer, error) {
	body, err := s.parts.CreatePart(textproto.MIMEHeader{nameHeader: {url.PathEscape(name)}, stampHeader: {stamp}})
	if err != nil || s.Have[name] == stamp {
		return nil, err
	}
	return body, nil
}

// storeAndCatalog takes the store's image while the catalog stands still. So each
// version has its capture, and each committed reading its version.
func (s *sender) storeAndCatalog(ctx context.Context) error {
	if _, err := s.image(ctx); err != nil { // this checkpoint leaves little for the one that holds up writers
		return err
	}
	image, copied, err := s.freeze(ctx, s.TempDir)
	if datafolder.IsOutOfRoom(err) {
		image, copied, err = s.freeze(ctx, os.TempDir())
	}
	if err != nil {
		return err
	}
	defer os.RemoveAll(filepath.Dir(copied))
	if _, err := s.parts.CreatePart(textproto.MIMEHeader{archiveHeader: {s.Store.ID()}, epochHeader: {image.Epoch().String()}}); err != nil {
		return err
	}
	if err := s.store(ctx, image); err != nil {
		return err
	}
	file, err := os.Open(copied)
	if err != nil {
		return err
	}
	defer file.Close()
	body, err := s.begin(datafolder.CatalogName, rand.Text())
	if err == nil {
		_, err = io.Copy(body, file)
	}
	return err
}

func (s *sender) image(ctx context.Context) (*rdfstore.Image, error) {
	image, err := s.Store.Image(ctx)
	if errors.Is(err, rdfstore.ErrReadOnly) || datafolder.IsOutOfRoom(err) || err != nil && s.Store.Err() != nil {
		return s.Store.ImageWithoutWriting()
	}
	return image, err
}

// freeze returns an image of the store, and a copy of the catalog at the same moment, in a new folder within temp.
func (s *sender) freeze(ctx context.Context, temp string) (image *rdfstore.Image, copied string, err error) {
	dir, err := os.MkdirTemp(temp, "backup-")
	if err != nil {
		return nil, "", err
	}
	copied = filepath.Join(dir, datafolder.CatalogName)
	err = s.Catalog.Copy(ctx, copied, func() (err error) {
		image, err = s.image(ctx)
		return err
	})
	if err != nil {
		return nil, "", errors.Join(err, os.RemoveAll(dir))
	}
	return image, copied, nil
}

func (s *sender) store(ctx context.Context, image *rdfstore.Image) error {
	var current string
	var body io.Writer
	return image.Send(ctx, func(name, stamp string, piece []byte) (err error) {
		if name != current {
			current = name
			body, err = s.begin(path.Join(datafolder.StoreName, name), stamp)
		}
		if body != nil {
			_, err = body.Write(piece)
		}
		return errors.Join(err, ctx.Err())
	})
}

// captures comes after the catalog, which names only records that are already in the files.
func (s *sender) captures(ctx context.Context, forgettings int) error {
	files, err := s.Captures.List()
	if err != nil {
		return err
	}
	for _, file := range files {
		body, err := s.begin(path.Join(datafolder.CapturesName, file.Name), fmt.Sprintf("%d-%d", file.Size, forgettings))
		if body != nil {
			err = s.capturesFile(body, file.Name, file.Size)
		}
		if err = errors.Join(err, ctx.Err()); err != nil {
			return fmt.Errorf("copying %s: %w", file.Name, err)
		}
	}
	return nil
}

func (s *sender) capturesFile(to io.Writer, name string, size int64) error {
	file, err := s.Captures.Raw(name)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.CopyN(to, file, size)
	return err
}
