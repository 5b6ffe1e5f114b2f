package destination_test

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lodestone/lodestone/internal/archive/destination"
	"github.com/lodestone/lodestone/internal/base/spool"
	"github.com/lodestone/lodestone/internal/testing/testenv"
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
`

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startVirtuoso runs a new database on loopback, and returns its HTTP address.
func startVirtuoso(t *testing.T) string {
	program, dir := testenv.Program(t, "virtuoso-t"), t.TempDir()
	var ports [2]net.Listener
	for i := range ports {
		var err error
		ports[i], err = net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
	}
	check(t, os.WriteFile(filepath.Join(dir, "virtuoso.ini"), fmt.Appendf(nil, virtuosoSettings, ports[0].Addr(), ports[1].Addr()), 0o666))
	console, err := os.Create(filepath.Join(dir, "console"))
	check(t, err)
	defer console.Close()
	server := exec.Command(program, "+foreground", "+configfile", "virtuoso.ini")
	server.Dir, server.Stdout, server.Stderr = dir, console, console
	ports[0].Close()
	ports[1].Close()
	check(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	for start := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		said, err := os.ReadFile(console.Name())
		if check(t, err); bytes.Contains(said, []byte("Server online at")) {
			return ports[1].Addr().String()
		}
		if time.Since(start) > 3*time.Minute {
			t.Fatalf("Virtuoso did not start:\n%s", said)
		}
	}
}

func TestVirtuoso(t *testing.T) {
	address, transport := startVirtuoso(t), &http.Transport{}
	defer transport.CloseIdleConnections()
	const document = "http://a.test/d?x=1&y=%20"
	send := func(user, triples string) error {
		var body *spool.Buffer
		if triples != "" {
			body = spool.New(t.TempDir())
			defer body.Release()
			_, _ = io.WriteString(body, triples)
		}
		return destination.Open("http://"+user+"@"+address+"/sparql-graph-crud-auth", transport).Send(t.Context(), document, body)
	}
	expect := func(want string) {
		t.Helper()
		query := url.Values{"format": {"text/csv"}, "query": {"SELECT ?o { GRAPH <" + document + "> { ?s ?p ?o } } ORDER BY ?o"}}
		reply, err := (&http.Client{Transport: transport}).PostForm("http://"+address+"/sparql", query)
		check(t, err)
		defer reply.Body.Close()
		rows, err := io.ReadAll(reply.Body)
		if got := strings.Join(strings.Fields(string(rows)), " "); err != nil || got != want {
			t.Errorf("the graph has %s, want %s (%v)", got, want, err)
		}
	}
	check(t, send("dba:dba", "<x:s> <x:p> \"é\" .\n_:b <x:p> \"a\" .\n"))
	expect(`"o" "a" "é"`)
	check(t, send("dba:dba", strings.Repeat("<x:s> <x:p> \"later\" .\n", 2000)))
	expect(`"o" "later"`)
	if err := send("dba:wrong", ""); err == nil || !strings.Contains(err.Error(), "401") {
		t.Errorf("with a wrong password: %v", err)
	}
	check(t, send("dba:dba", ""))
	expect(`"o"`)
	check(t, send("dba:dba", ""))
}
