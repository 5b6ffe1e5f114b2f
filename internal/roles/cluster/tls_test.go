//go:build unix

package cluster_test

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
)

// requireTLS makes a cluster's Postgres and its one NATS server take nothing else.
func (c *cluster) requireTLS() {
	server := httptest.NewTLSServer(nil) // for its certificate, which is good for 127.0.0.1
	server.Close()
	identity := server.TLS.Certificates[0]
	owner := must(os.Stat(c.path("postgres/data"))).Sys().(*syscall.Stat_t)
	cert, key := c.path("postgres/data/server.crt"), c.path("postgres/data/server.key")
	for path, block := range map[string]*pem.Block{
		cert: {Type: "CERTIFICATE", Bytes: identity.Certificate[0]},
		key:  {Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(identity.PrivateKey))},
	} {
		check(c.t, os.WriteFile(path, pem.EncodeToMemory(block), 0o600))
		check(c.t, os.Chown(path, int(owner.Uid), int(owner.Gid)))
	}
	c.edit("postgres/data/postgresql.conf", func(conf string) string { return conf + "ssl = on\n" })
	c.edit("postgres/data/pg_hba.conf", func(string) string { return "hostssl all all 127.0.0.1/32 scram-sha-256\n" })
	c.edit("nats-1.conf", func(conf string) string {
		return conf + fmt.Sprintf("tls { cert_file: %q, key_file: %q }\n", cert, key)
	})
	c.edit("env", func(env string) string {
		return strings.Replace(env, "sslmode=disable", "sslmode=verify-full", 1) + fmt.Sprintf("export PGSSLROOTCERT=%s LODESTONE_NATS_CA=%[1]s\n", cert)
	})
}
