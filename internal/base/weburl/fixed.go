package weburl

import (
	"net"
	"net/netip"
	"strings"
)

// HostName returns the name or address in a Host header, in lower case and without its port.
func HostName(host string) string {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return strings.ToLower(strings.Trim(host, "[]."))
}

// IsFixed reports whether a HostName is an address or localhost, which nobody can point elsewhere through DNS.
func IsFixed(name string) bool {
	_, err := netip.ParseAddr(name)
	return err == nil || name == "localhost" || strings.HasSuffix(name, ".localhost")
}
