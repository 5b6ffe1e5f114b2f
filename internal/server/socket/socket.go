// Package socket lets the process that holds a data folder serve the other commands of the same user.
package socket

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"

	"github.com/lodestone/lodestone/internal/archive/datafolder"
)

const (
	socketName = "socket"
	// addressName is the file that says where the socket is.
	addressName = "address"
	// maxSocketPath is just under what macOS allows.
	maxSocketPath = 100
)

// listen opens the socket. It is in the folder's tempDir, unless that path would be too long.
func listen(tempDir string) (net.Listener, error) {
	path, err := filepath.Abs(filepath.Join(tempDir, "private", socketName))
	if err != nil {
		return nil, err
	}
	dir := filepath.Dir(path)
	if len(path) <= maxSocketPath {
		if listener, err := listenIn(tempDir, dir, os.Mkdir(dir, 0o700)); err == nil {
			return listener, nil
		}
	}
	dir, err = os.MkdirTemp("", "lodestone-") // some file systems hold no sockets
	return listenIn(tempDir, dir, err)
}

func listenIn(tempDir, dir string, err error) (net.Listener, error) {
	if err != nil {
		return nil, err
	}
	path, address := filepath.Join(dir, socketName), filepath.Join(tempDir, addressName)
	listener, err := net.Listen("unix", path)
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	s := &listenerWithFiles{listener, dir, address}
	if err := os.WriteFile(address, []byte(path), 0o644); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// listenerWithFiles removes its files when it is closed.
type listenerWithFiles struct {
	net.Listener
	dir, address string
}

func (s *listenerWithFiles) Close() error {
	return errors.Join(s.Listener.Close(), os.RemoveAll(s.address), os.RemoveAll(s.dir))
}

// Dial connects to the process that holds the archive in dir, and returns once that has promised to answer.
func Dial(ctx context.Context, dir string) (net.Conn, error) {
	path, err := os.ReadFile(filepath.Join(datafolder.TempDir(dir), addressName))
	if err != nil {
		return nil, err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", string(path))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if _, err := conn.Read(make([]byte, 1)); err != nil { // the greeting
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}
