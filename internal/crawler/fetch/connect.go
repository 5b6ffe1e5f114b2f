package fetch

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/net/proxy"

	"github.com/lodestone/lodestone/internal/crawler/guard"
)

// connectTime bounds the making of a connection, which net/http lets outlive its request.
const connectTime = time.Minute

// Authorities returns the system's certificate authorities and those of a PEM file, or nil if file is "".
func Authorities(file string) (*x509.CertPool, error) {
	if file == "" {
		return nil, nil
	}
	pem, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("read the certificate authorities: %w", err)
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	if certificate, err := x509.ParseCertificate(pem); err == nil { // a .cer file is often DER
		pool.AddCert(certificate)
	} else if !pool.AppendCertsFromPEM([]byte(strings.TrimPrefix(string(pem), "\uFEFF"))) {
		return nil, fmt.Errorf("%s holds no certificate in PEM or DER", file)
	}
	return pool, nil
}

// tlsConfig adds RSA key exchange to Go's defaults, since some old servers have no other.
func (o Options) tlsConfig() *tls.Config {
	c := &tls.Config{RootCAs: o.Authorities}
	for _, suite := range tls.CipherSuites() {
		c.CipherSuites = append(c.CipherSuites, suite.ID)
	}
	c.CipherSuites = append(c.CipherSuites, tls.TLS_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_RSA_WITH_AES_256_GCM_SHA384,
		tls.TLS_RSA_WITH_AES_128_CBC_SHA, tls.TLS_RSA_WITH_AES_256_CBC_SHA)
	return c
}

// A connector opens the connections of a crawl. It makes tunnels and TLS sessions
// itself, because a reply's head can only be mended above them.
type connector struct {
	proxy *url.URL
	dial  guard.DialFunc
	tls   *tls.Config
}

// crawlTransport is like Transport, but keeps bodies as they are sent, and reads sloppy heads.
func (o Options) crawlTransport(private bool) *http.Transport {
	t := o.Transport(private)
	c := connector{proxy: o.Proxy, dial: t.DialContext, tls: o.tlsConfig()}
	t.DisableCompression, t.DialContext, t.DialTLSContext = true, c.plain, c.secure
	t.Proxy = func(r *http.Request) (*url.URL, error) {
		if c.proxy == nil || c.isSOCKS() || r.URL.Scheme == "https" {
			return nil, nil
		}
		return &url.URL{Scheme: "http", User: c.proxy.User, Host: c.proxyAddress()}, nil // plain adds TLS if the proxy has it
	}
	return t
}

func (c connector) isSOCKS() bool {
	return c.proxy != nil && strings.HasPrefix(c.proxy.Scheme, "socks")
}

func (c connector) proxyAddress() string {
	usual := map[string]string{"http": "80", "https": "443"}
	return net.JoinHostPort(c.proxy.Hostname(), cmp.Or(c.proxy.Port(), usual[c.proxy.Scheme], "1080"))
}

// plain opens a connection for http URLs: to their host, or to an HTTP proxy.
func (c connector) plain(ctx context.Context, _, address string) (conn net.Conn, err error) {
	ctx, cancel := context.WithTimeout(ctx, connectTime)
	defer cancel()
	if c.proxy != nil && !c.isSOCKS() {
		conn, err = c.toProxy(ctx)
	} else {
		conn, err = c.toHost(ctx, address)
	}
	if err != nil {
		return nil, err
	}
	return newLenientConn(conn), nil
}

// secure opens a connection for https URLs.
func (c connector) secure(ctx context.Context, _, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTime)
	defer cancel()
	conn, err := c.toHost(ctx, address)
	if err != nil {
		return nil, err
	}
	session, err := c.handshake(ctx, conn, address, "h2", "http/1.1")
	switch {
	case err != nil:
		return nil, err
	case session.ConnectionState().NegotiatedProtocol == "h2":
		return session, nil
	}
	return newLenientConn(session), nil
}

func (c connector) handshake(ctx context.Context, conn net.Conn, address string, protocols ...string) (*tls.Conn, error) {
	config := c.tls.Clone()
	config.ServerName, _, _ = net.SplitHostPort(address) // it has been dialled
	config.NextProtos = protocols
	session := tls.Client(conn, config)
	if err := session.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, handshakeFailure(err)
	}
	return session, nil
}

func (c connector) toProxy(ctx context.Context) (net.Conn, error) {
	conn, err := c.dial(ctx, "tcp", c.proxyAddress())
	if err == nil && c.proxy.Scheme == "https" {
		conn, err = c.handshake(ctx, conn, c.proxyAddress())
	}
	if err != nil {
		return nil, &NetworkError{Reason: "cannot reach the proxy: " + err.Error(), Unreachable: true}
	}
	return conn, nil
}

// toHost opens a stream of bytes to an address, through the proxy if there is one.
func (c connector) toHost(ctx context.Context, address string) (net.Conn, error) {
	if c.proxy == nil {
		return c.dial(ctx, "tcp", address)
	}
	conn, err := c.toProxy(ctx)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	tunnel := c.askToConnect
	if c.isSOCKS() {
		tunnel = c.askSOCKS
	}
	if err := tunnel(conn, address); err != nil {
		conn.Close()
		return nil, &NetworkError{Reason: fmt.Sprintf("the proxy does not connect to %s: %v", address, err), Unreachable: true}
	}
	return conn, nil
}

func (c connector) askToConnect(conn net.Conn, address string) error {
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user := c.proxy.User; user != nil {
		password, _ := user.Password()
		req.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := req.Write(conn); err != nil {
		return err
	}
	// The buffer loses nothing, since in TLS the client speaks first.
	_, status, err := strictHead(bufio.NewReader(conn))
	if err == nil && status/100 != 2 {
		return fmt.Errorf("HTTP %d %s", status, http.StatusText(status))
	}
	return err
}

func (c connector) askSOCKS(conn net.Conn, address string) error {
	var auth *proxy.Auth
	if user := c.proxy.User; user != nil {
		auth = &proxy.Auth{User: user.Username()}
		auth.Password, _ = user.Password()
	}
	dialer, err := proxy.SOCKS5("tcp", c.proxyAddress(), auth, opened{conn})
	if err == nil {
		_, err = dialer.Dial("tcp", address)
	}
	return err
}

// opened is a dialer whose connection is open already.
type opened struct{ conn net.Conn }

func (o opened) Dial(string, string) (net.Conn, error) { return o.conn, nil }
