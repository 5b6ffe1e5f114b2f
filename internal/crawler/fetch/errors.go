package fetch

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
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

// A Stop is our reason for ending a download that was still going on.
type Stop string

func (s Stop) Error() string { return string(s) }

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
		refusal *guard.Refusal
		disk    *spool.Error
		dns     *net.DNSError
		network *NetworkError
		op      *net.OpError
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
	case errors.Is(err, ErrTooLarge), errors.As(err, &disk), errors.As(err, new(Stop)):
		return err
	case errors.As(err, &network):
		return network
	case errors.As(err, &refusal):
		return refusal
	case errors.As(err, &dns):
		return &NetworkError{Reason: fmt.Sprintf("cannot resolve %s: %s", dns.Name, dns.Err), Lasting: dns.IsNotFound, Unreachable: true}
	case op != nil && op.Op == "dial":
		return &NetworkError{Reason: "cannot connect: " + op.Error(), Unreachable: true}
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return &NetworkError{Reason: "the server closed the connection early"}
	}
	return &NetworkError{Reason: err.Error()}
}

// handshakeFailure names the cause of a TLS handshake that failed.
func handshakeFailure(err error) error {
	if invalid, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return &NetworkError{Reason: "the TLS certificate is not valid: " + certificateFault(invalid), Lasting: true, Unreachable: true}
	}
	if errors.As(err, new(tls.RecordHeaderError)) {
		return &NetworkError{Reason: "the server does not speak TLS on this port", Lasting: true, Unreachable: true}
	}
	return &NetworkError{Reason: "the TLS handshake failed: " + err.Error(), Unreachable: true}
}

func certificateFault(e *tls.CertificateVerificationError) string {
	if !errors.As(e.Err, new(x509.UnknownAuthorityError)) || len(e.UnverifiedCertificates) == 0 {
		return e.Err.Error() // it gives the dates, or the names that the certificate is for
	}
	chain := e.UnverifiedCertificates
	last := chain[len(chain)-1]
	switch selfSigned := bytes.Equal(last.RawIssuer, last.RawSubject); {
	case len(chain) == 1 && selfSigned:
		return "it is self-signed; to trust it, give it with --ca-file"
	case len(chain) == 1:
		return fmt.Sprintf("the server did not send the certificate of its issuer, %q: the chain is incomplete, or the authority is a private one; give that certificate with --ca-file", last.Issuer)
	}
	return fmt.Sprintf("it comes from the unknown authority %q; to trust that, give its certificate with --ca-file", last.Issuer)
}
