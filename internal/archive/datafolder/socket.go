package datafolder

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
)

const (
	socketName = "socket"
	// addressName is the file that says where the socket is.
	addressName = "address"
	// maxSocketPath is just under what macOS allows.
	maxSocketPath = 100
)

// Listen opens the socket on which the holder of a folder serves other processes
// of the same user. It is in the folder, unless that path would be too long.
func (a *Folder) Listen() (net.Listener, error) {
	path, err := filepath.Abs(filepath.Join(a.TempDir, "private", socketName))
	if err != nil {
		return nil, err
	}
	dir := filepath.Dir(path)
	if len(path) <= maxSocketPath {
		if listener, err := a.listenIn(dir, os.Mkdir(dir, 0o700)); err == nil {
			return listener, nil
		}
	}
	dir, err = os.MkdirTemp("", "lodestone-") // some file systems hold no sockets
	return a.listenIn(dir, err)
}

func (a *Folder) listenIn(dir string, err error) (net.Listener, error) {
	if err != nil {
		return nil, err
	}
	path, address := filepath.Join(dir, socketName), filepath.Join(a.TempDir, addressName)
	listener, err := net.Listen("unix", path)
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	s := &socket{listener, dir, address}
	if err := os.WriteFile(address, []byte(path), 0o644); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

type socket struct {
	net.Listener
	dir, address string
}

func (s *socket) Close() error {
	return errors.Join(s.Listener.Close(), os.RemoveAll(s.address), os.RemoveAll(s.dir))
}

// Dial connects to the process that holds the archive in dir.
func Dial(ctx context.Context, dir string) (net.Conn, error) {
	path, err := os.ReadFile(filepath.Join(dir, tempName, addressName))
	if err != nil {
		return nil, err
	}
	return new(net.Dialer).DialContext(ctx, "unix", string(path))
}
