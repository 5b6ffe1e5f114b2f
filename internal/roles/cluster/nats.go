package cluster

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// NATS says how to reach the NATS servers.
type NATS struct {
	// URL lists servers, with commas between. Each may hold a user and password, or a token.
	URL string `json:"url"`
	// The rest are files: a user's credentials, the authority that signed the
	// servers' certificates, and this client's certificate and key.
	Credentials string `json:"credentials"`
	CA          string `json:"ca"`
	Certificate string `json:"certificate"`
	Key         string `json:"key"`
}

// DialNATS connects, waiting for the servers if it must. The connection then mends itself for ever.
func (m *Member) DialNATS(ctx context.Context) (conn *nats.Conn, err error) {
	options := []nats.Option{
		nats.Name(m.Name), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(), nats.ReconnectWait(250 * time.Millisecond),
		nats.Timeout(5 * time.Second), nats.PingInterval(3 * time.Second), nats.MaxPingsOutstanding(3), nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { m.Log.Warn("lost a NATS server", "error", err) }),
		nats.ReconnectHandler(func(c *nats.Conn) { m.Log.Info("reached a NATS server", "server", c.ConnectedAddr()) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { m.Log.Warn("NATS reports a fault", "error", err) }),
	}
	n := m.NATS
	for _, file := range []string{n.Credentials, n.CA, n.Certificate, n.Key} {
		if _, err := os.Stat(file); file != "" && err != nil {
			return nil, fmt.Errorf("connecting to NATS: %w", err)
		}
	}
	if n.Credentials != "" {
		options = append(options, nats.UserCredentials(n.Credentials))
	}
	if n.CA != "" {
		options = append(options, nats.RootCAs(n.CA))
	}
	if n.Certificate != "" {
		options = append(options, nats.ClientCert(n.Certificate, n.Key))
	}
	err = Retry(ctx, m.Log, "waiting for NATS", func() error {
		if conn, err = nats.Connect(n.URL, options...); isRefusal(err) {
			return Permanent(fmt.Errorf("connecting to NATS: %w", err))
		}
		return err
	})
	return conn, err
}

// isRefusal reports whether a server was there, and one side would not have the other.
func isRefusal(err error) bool {
	return errors.Is(err, nats.ErrAuthorization) || errors.Is(err, nats.ErrSecureConnWanted) ||
		errors.As(err, new(x509.UnknownAuthorityError)) || errors.As(err, new(x509.HostnameError)) ||
		err != nil && strings.Contains(strings.ToLower(err.Error()), nats.AUTHORIZATION_ERR) // the client does not type this one when it connects
}

// NATSHealth fails while a connection has no server.
func NATSHealth(conn *nats.Conn) error {
	if !conn.IsConnected() {
		return errors.New("no NATS server can be reached")
	}
	return nil
}
