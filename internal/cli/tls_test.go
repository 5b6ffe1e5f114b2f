package cli_test

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestServeOverTLSWithPrivateReads(t *testing.T) {
	t.Parallel()
	lender := httptest.NewTLSServer(nil) // of a certificate for loopback, and a client that trusts it
	defer lender.Close()
	dir := t.TempDir()
	write := func(kind string, der []byte) error {
		return os.WriteFile(filepath.Join(dir, kind), pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600)
	}
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	if err := errors.Join(err, write("PRIVATE KEY", key), write("CERTIFICATE", lender.Certificate().Raw)); err != nil {
		t.Fatal(err)
	}
	url := serve(t, "--data", t.TempDir(), "--token", "secret", "--private-reads",
		"--tls-cert", filepath.Join(dir, "CERTIFICATE"), "--tls-key", filepath.Join(dir, "PRIVATE KEY"))
	for target, want := range map[string]string{
		strings.Replace(url, "://", "://any:secret@", 1): url + "/sparql", // it knows its own scheme
		url:                                      "needs the server's token",
		strings.Replace(url, "https", "http", 1): "HTTPS server",
	} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, target+"/sparql", nil)
		reply, err := lender.Client().Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(reply.Body)
		if reply.Body.Close(); !strings.Contains(string(body), want) {
			t.Errorf("%s: %s: %.300s", target, reply.Status, body)
		}
	}
}
