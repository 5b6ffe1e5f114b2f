package guard

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"testing"
)

// No test here opens a connection.

func TestCheckName(t *testing.T) {
	for want, names := range map[string]string{
		"":                  "a.test 192.0.2.1 2001:db8::1 64:ff9b::c000:201 1e100.test localhost.test",
		"loopback":          "127.0.0.1 127.9.9.9 ::1 ::ffff:127.0.0.1 64:ff9b::7f00:1 2002:7f00:1:: localhost app.localhost",
		"private":           "10.1.2.3 172.16.0.1 192.168.1.1 fd12::1",
		"link-local":        "169.254.1.1 fe80::1",
		"reserved":          "0.0.0.0 0.1.2.3 :: 100.64.0.1 224.0.0.1 255.255.255.255 ::7f00:1",
		"disguised numeric": "2130706433 0x7f.1 127.1 0177.0.0.1 0x7f000001",
	} {
		for name := range strings.FieldsSeq(names) {
			got := &Refusal{}
			if errors.As(CheckName(name), &got); got.Kind != want {
				t.Errorf("%s: got %q, want %q", name, got.Kind, want)
			}
		}
	}
}

type answers [][]string

func (a *answers) LookupNetIP(context.Context, string, string) (addrs []netip.Addr, _ error) {
	for _, text := range (*a)[0] {
		addrs = append(addrs, netip.MustParseAddr(text))
	}
	*a = (*a)[1:]
	return addrs, nil
}

func TestEachDialIsCheckedOnItsOwnAnswer(t *testing.T) {
	d := Dialer{
		Resolver: &answers{{"2001:db8::1", "192.0.2.1"}, {"127.0.0.1"}},
		Dial: func(ctx context.Context, _, address string) (net.Conn, error) {
			if address == "192.0.2.1:80" {
				near, _ := net.Pipe()
				return near, nil
			}
			if address != "[2001:db8::1]:80" {
				t.Errorf("dialled %s", address)
				return nil, errors.New("no")
			}
			<-ctx.Done() // an address that never answers must not hide the next
			return nil, ctx.Err()
		},
	}
	conn, err := d.DialContext(t.Context(), "tcp", "a.test:80")
	if err != nil {
		t.Fatal(err)
	}
	conn.Close()
	var refusal *Refusal
	if _, err := d.DialContext(t.Context(), "tcp", "a.test:80"); !errors.As(err, &refusal) {
		t.Errorf("after the name was pointed at loopback: %v", err)
	}
}
