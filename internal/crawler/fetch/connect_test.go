package fetch

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func outcomeOf(r *Response, err error) string {
	if err != nil {
		return err.Error()
	}
	defer r.Body.Release()
	return fmt.Sprintf("%d %s %v", r.Status, must(io.ReadAll(r.Body.Reader())), r.Cut)
}

type loopbackNames struct{}

func (loopbackNames) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) {
	return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
}

// tunnelTo is a proxy that connects to one address, whatever it is asked for.
func tunnelTo(address string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Host != "a.test:443" || r.Header.Get("Proxy-Authorization") != "Basic dTpw" {
			http.Error(w, "no", http.StatusForbidden)
			return
		}
		client, _, _ := http.NewResponseController(w).Hijack()
		defer client.Close()
		server := must(net.Dial("tcp", address))
		defer server.Close()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(server, client) }()
		_, _ = io.Copy(client, server)
	}
}

func TestHTTPS(t *testing.T) {
	key := must(rsa.GenerateKey(rand.Reader, 2048))
	issue := func(name string, by *x509.Certificate, life time.Duration) *x509.Certificate {
		c := &x509.Certificate{
			SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, NotBefore: time.Now().Add(-2 * time.Hour),
			NotAfter: time.Now().Add(life), IsCA: !strings.HasSuffix(name, ".test"), BasicConstraintsValid: true,
		}
		return must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, c, cmp.Or(by, c), key.Public(), key))))
	}
	root := issue("root", nil, time.Hour)
	middle := issue("middle", root, time.Hour)
	leaf := issue("a.test", middle, time.Hour)
	type chain = []*x509.Certificate
	for name, c := range map[string]struct {
		chain          chain
		trusted        *x509.Certificate
		http2, onlyRSA bool
		want           string
	}{
		"HTTP/1.1":          {chain: chain{leaf, middle}, trusted: root, want: "200 HTTP/1.1 <nil>"},
		"HTTP/2":            {chain: chain{leaf, middle}, trusted: root, http2: true, want: "200 HTTP/2.0 <nil>"},
		"RSA key exchange":  {chain: chain{leaf, middle}, trusted: root, onlyRSA: true, want: "200 HTTP/1.1 <nil>"},
		"incomplete":        {chain: chain{leaf}, trusted: root, want: `issuer, "CN=middle": the chain is incomplete`},
		"completed by file": {chain: chain{leaf}, trusted: middle, want: "200 HTTP/1.1 <nil>"},
		"unknown authority": {chain: chain{leaf, middle}, trusted: issue("other", nil, time.Hour), want: `unknown authority "CN=root"`},
		"self-signed":       {chain: chain{issue("a.test", nil, time.Hour)}, trusted: root, want: "self-signed"},
		"expired":           {chain: chain{issue("a.test", root, -time.Hour)}, trusted: root, want: "has expired"},
		"another name":      {chain: chain{issue("b.test", root, time.Hour)}, trusted: root, want: "valid for b.test, not a.test"},
	} {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Proto) }))
		server.TLS, server.EnableHTTP2, server.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{{PrivateKey: key}}}, c.http2, log.New(io.Discard, "", 0)
		for _, certificate := range c.chain {
			server.TLS.Certificates[0].Certificate = append(server.TLS.Certificates[0].Certificate, certificate.Raw)
		}
		if c.onlyRSA {
			server.TLS.MaxVersion, server.TLS.CipherSuites = tls.VersionTLS12, []uint16{tls.TLS_RSA_WITH_AES_256_GCM_SHA384}
		}
		server.StartTLS()
		proxy := httptest.NewServer(tunnelTo(server.Listener.Addr().String()))
		file := filepath.Join(t.TempDir(), "ca.pem")
		if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.trusted.Raw}), 0o600); err != nil {
			t.Fatal(err)
		}
		for way, to := range map[*url.URL]net.Addr{nil: server.Listener.Addr(), {Scheme: "http", User: url.UserPassword("u", "p"), Host: "proxy.test"}: proxy.Listener.Addr()} {
			dial := func(context.Context, string, string) (net.Conn, error) { return net.Dial("tcp", to.String()) }
			client := New(Options{Proxy: way, Resolver: loopbackNames{}, Dial: dial, Authorities: must(Authorities(file))})
			if got := outcomeOf(client.Get(t.Context(), Request{URL: "https://a.test/", Private: true, Timeout: time.Minute})); !strings.Contains(got, c.want) {
				t.Errorf("%s, by proxy %v: got %s, want %s", name, way, got, c.want)
			}
			client.Close()
		}
		server.Close()
		proxy.Close()
	}
}

func TestSloppyHeads(t *testing.T) {
	const chunks = "\r\n\r\n2\r\nab\r\n0\r\n\r\n"
	for _, reply := range []string{
		"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nTransfer-Encoding: chunked" + chunks,
		"HTTP/1.1 200 OK\r\nTransfer-Encoding: identity, Chunked\r\nContent-Length: 1" + chunks,
		"HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked" + chunks,
		"HTTP/1.1 200 OK\r\nTransfer-Encoding: identity\r\n\r\nab",
		"HTTP/1.1 200 OK\r\nContent-Length: 2, 2\r\n\r\nabc",
		"HTTP/1.1 200 OK\r\nContent-Length: -1\r\n\r\nab",
		"HTTP/1.1 200 OK\r\nno colon\r\n: no name\r\nBad Name: x\r\nX: a\x00b\r\nContent-Length : 2\r\n\r\nabc",
		"\r\nhttp/1.1  200\n X: y\n\nab",
		"HTTP/2 200OK\r\n\r\nab",
		"HTTP/1.1 103 Hints\r\nodd\r\n\r\nHTTP/1.1 200 OK\r\nodd\r\n\r\nab",
	} {
		_, r, err := get(t, Request{}, reply, false)
		if got := outcomeOf(r, err); got != "200 ab <nil>" {
			t.Errorf("%q: got %s", reply, got)
		}
	}
	if _, r, err := get(t, Request{}, "HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab", false); !strings.Contains(outcomeOf(r, err), "several lengths") {
		t.Errorf("two lengths: got %v", err)
	}
}

func FuzzStrictHead(f *testing.F) {
	f.Add("HTTP/1.1 200 OK\r\nA: b\r\n c\r\nContent-Length: 2\r\n\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		head, status, err := strictHead(bufio.NewReader(strings.NewReader(text)))
		if err != nil {
			return
		}
		again, same, err := strictHead(bufio.NewReader(strings.NewReader(string(head))))
		if err != nil || same != status {
			t.Errorf("%q became %q, and then %q, %v", text, head, again, err)
		}
	})
}

func TestOnlyAStrongValidatorResumes(t *testing.T) {
	const date, old = "Date: Mon, 02 Jan 2006 15:04:05 GMT\r\n", "Last-Modified: Sun, 01 Jan 2006 15:04:05 GMT\r\n"
	for fields, want := range map[string]bool{
		"ETag: \"a\"\r\n": true, date + old: true, old: false, date + old + "ETag: W/\"a\"\r\n": false,
		date + "Last-Modified: Mon, 02 Jan 2006 15:04:05 GMT\r\n": false,
	} {
		_, r, err := get(t, Request{}, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n"+fields+"\r\nabc", false)
		if err != nil || r.Resumable() != want {
			t.Fatalf("%q: %v, want resumable %v", fields, err, want)
		}
		for _, other := range []http.Header{{"Content-Range": {"bytes 3-9/10"}}, {"Content-Range": {"bytes 3-8/9"}, "Last-Modified": {"later"}}} {
			if r.continuesIn(http.StatusPartialContent, other) {
				t.Errorf("%q goes on in %v", fields, other)
			}
		}
	}
}

func TestADownloadLeavesRoomOnTheDisk(t *testing.T) {
	freeSpace = func(string) (int64, error) { return spareRoom + 6<<20, nil }
	defer func() { freeSpace = diskFree }()
	_, r, err := get(t, Request{}, "HTTP/1.1 200 OK\r\n\r\n"+strings.Repeat("x", 9<<20), false)
	if err != nil || !strings.Contains(fmt.Sprint(r.Cut), "would fill the disk") || r.Body.Size() != keptStart {
		t.Errorf("got %+v, %v", r, err)
	}
}
