package fetch

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"time"

	"github.com/gocolly/colly/v2"

	"github.com/lodestone/lodestone/internal/base/spool"
	"github.com/lodestone/lodestone/internal/crawler/guard"
)

// A Timeout is a server's silence.
type Timeout struct{ After time.Duration }

func (t *Timeout) Error() string {
	return fmt.Sprintf("timeout: the server sent nothing, or next to nothing, for %v", t.After)
}

// A NetworkError is a failure to reach a server, or to read all of its reply.
type NetworkError struct {
	Reason string
	// Lasting is set if trying again soon would not help.
	Lasting bool
	// Unreachable is set if no connection was made.
	Unreachable bool
}

func (e *NetworkError) Error() string { return e.Reason }

// explain turns an error of colly or net/http into one that names the cause in plain words.
func explain(ctx context.Context, err error) error {
	var (
		refusal     *guard.Refusal
		disk        *spool.Error
		dns         *net.DNSError
		certificate *tls.CertificateVerificationError
		op          *net.OpError
	)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // without the URL, which the caller knows
	}
	errors.As(err, &op)
	switch {
	case errors.Is(err, colly.ErrAbortedAfterHeaders):
		return ErrUnwanted
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, ErrTooLarge), errors.As(err, &disk):
		return err
	case errors.As(err, &refusal):
		return refusal
	case op != nil && op.Op == "proxyconnect":
		return &NetworkError{Reason: "cannot reach the proxy: " + op.Err.Error(), Unreachable: true}
	case errors.As(err, &dns):
		return &NetworkError{Reason: fmt.Sprintf("cannot resolve %s: %s", dns.Name, dns.Err), Lasting: dns.IsNotFound, Unreachable: true}
	case errors.As(err, &certificate):
		return &NetworkError{Reason: "the TLS certificate is not valid: " + certificate.Err.Error(), Lasting: true, Unreachable: true}
	case op != nil && op.Op == "dial":
		return &NetworkError{Reason: "cannot connect: " + op.Error(), Unreachable: true}
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return &NetworkError{Reason: "the server closed the connection early"}
	}
	return &NetworkError{Reason: err.Error()}
}
