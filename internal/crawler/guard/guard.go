// Package guard keeps a crawl on the public internet, so that a link cannot
// lead it to a service on the machine or network where it runs.
package guard

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"time"
)

// A Resolver looks names up. *net.Resolver is one.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// A DialFunc opens a connection.
type DialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// A Refusal is the error for a host that is not public.
type Refusal struct{ Host, Kind string }

func (r *Refusal) Error() string {
	return fmt.Sprintf("%s is a %s address, which is not crawled without --allow-private", r.Host, r.Kind)
}

var (
	// The ranges that are not globally reachable, beyond those that netip knows.
	reserved = prefixes("0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4",
		"::/96", "::ffff:0:0:0/96", "64:ff9b:1::/48", "100::/64", "2001::/32", "fec0::/10")
	nat64     = netip.MustParsePrefix("64:ff9b::/96")
	sixToFour = netip.MustParsePrefix("2002::/16")
)

func prefixes(texts ...string) (all []netip.Prefix) {
	for _, text := range texts {
		all = append(all, netip.MustParsePrefix(text))
	}
	return all
}

// kind names the sort of address that a is, or returns "" for a public one.
func kind(a netip.Addr) string {
	a = a.WithZone("").Unmap()
	switch b := a.As16(); {
	case nat64.Contains(a):
		return kind(netip.AddrFrom4([4]byte(b[12:])))
	case sixToFour.Contains(a):
		return kind(netip.AddrFrom4([4]byte(b[2:6])))
	case a.IsLoopback():
		return "loopback"
	case a.IsPrivate():
		return "private"
	case a.IsLinkLocalUnicast():
		return "link-local"
	case !a.IsGlobalUnicast():
		return "reserved"
	}
	for _, p := range reserved {
		if p.Contains(a) {
			return "reserved"
		}
	}
	return ""
}

// CheckName refuses a host that is not public on the face of it. That is all
// that can be checked when a proxy resolves the names.
func CheckName(name string) error {
	if a, err := netip.ParseAddr(name); err == nil {
		if k := kind(a); k != "" {
			return &Refusal{name, k}
		}
		return nil
	}
	switch last := name[strings.LastIndexByte(name, '.')+1:]; {
	case last == "localhost":
		return &Refusal{name, "loopback"}
	case strings.Trim(last, "0123456789") == "" || strings.HasPrefix(last, "0x"):
		return &Refusal{name, "disguised numeric"} // such as 2130706433 or 0x7f.1
	}
	return nil
}

// A Dialer resolves a name itself, and dials the very address that it checked.
type Dialer struct {
	Resolver Resolver
	Dial     DialFunc
	// Open turns the check off.
	Open bool
}

// fallbackDelay is how long an address is given before the next is tried as well (RFC 8305).
const fallbackDelay = 300 * time.Millisecond

// DialContext connects to one of the host's public addresses.
func (d Dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	addrs, err := d.permitted(ctx, host)
	if err != nil {
		return nil, err
	}
	return d.race(ctx, network, addrs, port)
}

func (d Dialer) permitted(ctx context.Context, host string) (permitted []netip.Addr, err error) {
	var addrs []netip.Addr
	if a, parseErr := netip.ParseAddr(host); parseErr == nil {
		addrs = []netip.Addr{a}
	} else {
		addrs, err = d.Resolver.LookupNetIP(ctx, "ip", host)
	}
	if err != nil {
		return nil, err
	}
	err = errors.New("the name " + host + " has no address")
	for _, a := range addrs {
		a = a.Unmap()
		switch k := kind(a); {
		case d.Open || k == "":
			permitted = append(permitted, a)
		case a.String() == host:
			err = &Refusal{host, k}
		default:
			err = &Refusal{fmt.Sprintf("%s (%s)", host, a), k}
		}
	}
	if len(permitted) == 0 {
		return nil, err
	}
	return permitted, nil
}

// race dials the addresses in turn without waiting long for any, and returns the first connection.
func (d Dialer) race(ctx context.Context, network string, addrs []netip.Addr, port string) (conn net.Conn, err error) {
	type attempt struct {
		conn net.Conn
		err  error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan attempt)
	for running := 0; running > 0 || conn == nil && len(addrs) > 0; {
		var next <-chan time.Time
		if conn == nil && len(addrs) > 0 {
			go func(address string) {
				c, err := d.Dial(ctx, network, address)
				results <- attempt{c, err}
			}(net.JoinHostPort(addrs[0].String(), port))
			addrs, running, next = addrs[1:], running+1, time.After(fallbackDelay)
		}
		select {
		case <-next:
		case r := <-results:
			running--
			switch {
			case r.err == nil && conn == nil:
				conn, err = r.conn, nil
				cancel()
			case r.err == nil:
				r.conn.Close()
			case conn == nil && err == nil:
				err = r.err
			}
		}
	}
	return conn, err
}
