package unpack

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/lodestone/lodestone/filters/internal/bzip2"
	"github.com/lodestone/lodestone/filters/internal/peek"
)

// isTar checks the first header's checksum, since old archives have no magic.
func isTar(head []byte) bool {
	if len(head) < 512 {
		return len(head) > 262 && string(head[257:263]) == "ustar\x00"
	}
	if bytes.IndexByte(head[:512], 0) < 0 {
		return false
	}
	want, err := strconv.ParseUint(strings.Trim(string(head[148:156]), " \x00"), 8, 32)
	sum := uint64(8 * ' ')
	for i, c := range head[:512] {
		if i < 148 || i >= 156 {
			sum += uint64(c)
		}
	}
	return err == nil && sum == want
}

func (w *walker) tar(r *peek.Reader, outer string, depth int) error {
	archive := tar.NewReader(r)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// What follows holds the checksums of the layers around the archive.
			_, err = io.Copy(io.Discard, r)
			return err
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return explain("tar", err)
		}
		packing := "tar"
		if header.Typeflag == tar.TypeGNUSparse || header.PAXRecords["GNU.sparse.major"] != "" || header.PAXRecords["GNU.sparse.size"] != "" {
			packing = "sparse tar" // its holes are bytes that the archive does not hold
		} else if header.Typeflag != tar.TypeReg {
			continue
		}
		if err := w.member(&layerReader{w: w, r: archive, packing: packing}, outer, header.Name, depth); err != nil {
			return err
		}
	}
}

func (w *walker) member(body io.Reader, outer, name string, depth int) error {
	w.members++
	if w.members > w.opts.Members {
		return fmt.Errorf("%w: more than %d archive members", ErrLimit, w.opts.Members)
	}
	name = cmp.Or(strings.ToValidUTF8(strings.TrimPrefix(name, "./"), "\uFFFD"), "unnamed")
	if outer != "" {
		name = outer + "/" + name
	}
	return w.walk(body, name, depth+1)
}

// section returns what is left of a regular file, or nil for a pipe or a device.
func section(file *os.File) *io.SectionReader {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	at, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil
	}
	return io.NewSectionReader(file, at, info.Size()-at)
}

// zip needs the directory at the archive's end, so a long stream goes to a file first.
func (w *walker) zip(r *peek.Reader, outer string, depth int) error {
	if depth == 0 && w.file != nil {
		w.packed = w.file.Size()
		return w.zipMembers(w.file, w.file.Size(), outer, depth)
	}
	if r.Whole() {
		return w.zipMembers(bytes.NewReader(r.Head()), int64(len(r.Head())), outer, depth)
	}
	spool, err := os.CreateTemp(w.opts.TempDir, "lodestone-zip-")
	if err != nil {
		return err
	}
	if os.Remove(spool.Name()) != nil { // where an open file can go at once, a crash leaves nothing behind
		defer os.Remove(spool.Name())
	}
	defer spool.Close()
	size, err := io.Copy(spool, r)
	if err != nil {
		return err
	}
	return w.zipMembers(spool, size, outer, depth)
}

func (w *walker) zipMembers(file io.ReaderAt, size int64, outer string, depth int) error {
	archive, err := zip.NewReader(file, size)
	if errors.Is(err, zip.ErrFormat) {
		return fmt.Errorf("the zip archive has no directory: it is damaged or %w", ErrCutOff)
	}
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return explain("zip", err)
	}
	archive.RegisterDecompressor(12, func(r io.Reader) io.ReadCloser { return bzip2.NewReader(r) })
	archive.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor())
	archive.RegisterDecompressor(95, func(r io.Reader) io.ReadCloser { return openXZ(bufio.NewReader(r)) })
	for _, entry := range archive.File {
		if !entry.Mode().IsRegular() {
			continue
		}
		if entry.Flags&1 != 0 {
			return fmt.Errorf("%s is encrypted: unpack the zip archive first", entry.Name)
		}
		body, err := entry.Open()
		if errors.Is(err, zip.ErrAlgorithm) {
			return fmt.Errorf("%s is packed with zip method %d, which is not supported: unpack the archive first", entry.Name, entry.Method)
		}
		if err != nil {
			return explain("zip", err)
		}
		err = w.member(&layerReader{w: w, r: body, packing: "zip"}, outer, entry.Name, depth)
		body.Close()
		if err != nil {
			return err
		}
	}
	return nil
}
