package upkeep

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/archive/warc"
)

const (
	fileRepair    = "answers are not affected; copy the file back from a backup"
	captureRepair = fileRepair + ", or give up the damaged records with 'lodestone check --repair'"
)

// captures reads every WARC file, beside what the catalog says is in it.
func (c *check) captures(ctx context.Context) error {
	read := make(map[string]bool)
	err := c.Catalog.Captures.EachWARC(ctx, func(file string, captures []capturedb.Capture) error {
		read[file] = true
		return c.warcFile(ctx, file, captures)
	})
	if err != nil {
		return err
	}
	return c.otherFiles(ctx, read)
}

func (c *check) otherFiles(ctx context.Context, read map[string]bool) error {
	files, err := c.Captures.List()
	for _, file := range files {
		if err == nil && !read[file.Name] {
			err = c.warcFile(ctx, file.Name, nil)
		}
	}
	return err
}

func (c *check) warcFile(ctx context.Context, name string, captures []capturedb.Capture) error {
	c.totals.Files++
	c.totals.Captures += int64(len(captures))
	lost := func(capture capturedb.Capture, why string) {
		if !c.beingForgotten(ctx, capture.Document) {
			c.reportFinding(name, fmt.Sprintf("capture %d of %s, at offset %d: %s", capture.ID, capture.Document, capture.Offset, why), captureRepair)
		}
	}
	requestDue := false // a fetch's request is written and synced with its reply
	err := c.Captures.Walk(name, func(s warc.Extent) error {
		c.totals.Bytes += s.Size
		if (s.Offset+s.Size)>>24 != s.Offset>>24 {
			c.progress()
		}
		wasDue, named := requestDue, false
		for requestDue = false; len(captures) > 0 && captures[0].Offset < s.Offset+s.Size; captures = captures[1:] {
			if why := mismatch(captures[0], s); why != "" {
				lost(captures[0], why)
			}
			named, requestDue = true, captures[0].Kind == capturedb.Fetched
		}
		// Half a record at the end is being written, or was when the power failed.
		if s.Damage != nil && !named && (wasDue || !errors.Is(s.Damage, warc.ErrCutOff)) {
			c.reportFinding(name, fmt.Sprintf("the %d bytes from offset %d: %v", s.Size, s.Offset, s.Damage), fileRepair)
		}
		return ctx.Err()
	})
	why := "the file ends before it"
	if errors.Is(err, fs.ErrNotExist) {
		why, err = "the file is missing", nil
	} else if errors.As(err, new(*fs.PathError)) && !errors.Is(err, warc.ErrUnavailable) {
		c.reportFinding(name, err.Error(), "see to the disk or the file's permissions; "+fileRepair)
		return nil
	}
	if err != nil {
		return err
	}
	for _, capture := range captures {
		lost(capture, why)
	}
	c.progress()
	return nil
}

// mismatch says why an extent is not a capture's record, if it is not.
func mismatch(c capturedb.Capture, s warc.Extent) string {
	switch {
	case s.Damage != nil:
		return s.Damage.Error()
	case s.Offset != c.Offset:
		return "no record starts there"
	case !c.IsOf(s.URL):
		return fmt.Sprintf("the record there is of %q", s.URL)
	case c.Original == 0 && !bytes.Equal(c.Digest, s.Digest):
		return "its body does not have the SHA-256 that the catalog gives"
	}
	return ""
}
