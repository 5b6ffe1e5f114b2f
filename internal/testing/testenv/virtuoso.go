package testenv

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

const virtuosoSettings = `[Database]
DatabaseFile = virtuoso.db
TransactionFile = virtuoso.trx
ErrorLogFile = virtuoso.log
LockFile = virtuoso.lck
xa_persistent_file = virtuoso.pxa
TempStorage = TempDatabase
[TempDatabase]
DatabaseFile = temp.db
TransactionFile = temp.trx
[Parameters]
ServerPort = %s
DisableUnixSocket = 1
CaseMode = 2
[HTTPServer]
ServerPort = %s
ServerRoot = .
ServerThreads = 4
HTTPThreadSize = 280000
Charset = UTF-8
[SPARQL]
ResultSetMaxRows = 10000
`

// Virtuoso runs a new database on loopback, and returns its HTTP address. It cuts answers short at 10,000 rows, as public ones do.
func Virtuoso(t *testing.T) string {
	program, dir := Program(t, "virtuoso-t"), t.TempDir()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	var ports [2]net.Listener
	for i := range ports {
		var err error
		ports[i], err = net.Listen("tcp", "127.0.0.1:0")
		check(err)
	}
	check(os.WriteFile(filepath.Join(dir, "virtuoso.ini"), fmt.Appendf(nil, virtuosoSettings, ports[0].Addr(), ports[1].Addr()), 0o666))
	console, err := os.Create(filepath.Join(dir, "console"))
	check(err)
	defer console.Close()
	server := exec.Command(program, "+foreground", "+configfile", "virtuoso.ini")
	server.Dir, server.Stdout, server.Stderr = dir, console, console
	ports[0].Close()
	ports[1].Close()
	check(server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	for start := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		said, err := os.ReadFile(console.Name())
		check(err)
		if bytes.Contains(said, []byte("Server online at")) {
			return ports[1].Addr().String()
		}
		if time.Since(start) > 3*time.Minute {
			t.Fatalf("Virtuoso did not start:\n%s", said)
		}
	}
}
