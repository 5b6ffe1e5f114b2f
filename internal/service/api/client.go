// Package api holds the shapes that both sides of the HTTP interface share, and the
// transport that reaches an archive in this process, behind a local socket or on a
// server. Package route lists the operations, and package client calls them.
package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// Headers of our own.
const (
	// EpochHeader gives the epoch that a reply was read at.
	EpochHeader = "Lodestone-Epoch"
	// HintHeader gives one reason why an answer is empty. Text beyond ASCII is encoded as in RFC 2047.
	HintHeader = "Lodestone-Hint"
	// ErrorTrailer gives the cause of a failure in mid-reply, to a client that
	// sent it as a header. For any other client the connection is cut.
	ErrorTrailer = "Lodestone-Error"
)

// An Error is a refusal or failure that the server explained.
type Error struct {
	Status  int    `json:"-"`
	Message string `json:"error"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an *Error with an HTTP status.
func Errorf(status int, format string, args ...any) error {
	return &Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

// HasStatus reports whether err is an *Error with an HTTP status.
func HasStatus(err error, status int) bool {
	var e *Error
	return errors.As(err, &e) && e.Status == status
}

// Origin returns the server's root URL as the client named it.
func Origin(r *http.Request) string {
	if r.TLS != nil {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

// ErrUnreachable is wrapped by the error for a request that got no reply.
var ErrUnreachable = errors.New("the server did not answer")

// A Client calls one server.
type Client struct {
	Transport http.RoundTripper
	URL       string // of the server's root
	Token     string
}

// A Request is a call to make.
type Request struct {
	Method string // GET by default
	Path   string
	Params url.Values
	Header http.Header
	Body   io.Reader
}

// Do makes a call. A reply that is not a success becomes an *Error, and so does
// a failure in mid-reply, when the body is read.
func (c *Client) Do(ctx context.Context, call Request) (*http.Response, error) {
	target := strings.TrimRight(c.URL, "/") + call.Path
	if len(call.Params) > 0 {
		target += "?" + call.Params.Encode()
	}
	request, err := http.NewRequestWithContext(ctx, call.Method, target, call.Body)
	if err != nil {
		return nil, err
	}
	if call.Header != nil {
		request.Header = call.Header.Clone()
	}
	request.Header.Set(ErrorTrailer, "wanted")
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	reply, err := c.Transport.RoundTrip(request)
	if ctx.Err() != nil && err != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	if reply.StatusCode >= http.StatusMultipleChoices {
		defer reply.Body.Close()
		return nil, errorOf(reply)
	}
	reply.Body = &checkedBody{reply.Body, reply}
	return reply, nil
}

func errorOf(reply *http.Response) *Error {
	body, _ := io.ReadAll(io.LimitReader(reply.Body, 1<<16))
	e := &Error{Status: reply.StatusCode}
	if json.Unmarshal(body, e) != nil && strings.HasPrefix(reply.Header.Get("Content-Type"), "text/plain") {
		e.Message = strings.TrimSpace(string(body))
	}
	if e.Message == "" {
		e.Message = fmt.Sprintf("the server answered %d %s", reply.StatusCode, http.StatusText(reply.StatusCode))
	}
	return e
}

type checkedBody struct {
	io.ReadCloser
	reply *http.Response
}

func (b *checkedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return n, fmt.Errorf("the server broke off its reply, so the output is incomplete: %w", err)
	}
	if errors.Is(err, io.EOF) {
		if cause, _ := url.PathUnescape(b.reply.Trailer.Get(ErrorTrailer)); cause != "" {
			return n, &Error{Status: http.StatusInternalServerError, Message: cause + " (the output is incomplete)"}
		}
	}
	return n, err
}

// Copy makes a call and copies the reply to w.
func (c *Client) Copy(ctx context.Context, w io.Writer, call Request) (http.Header, error) {
	reply, err := c.Do(ctx, call)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	_, err = io.Copy(w, reply.Body)
	return reply.Header, err
}

// Each makes a call whose reply is a sequence of JSON values, and visits them.
func Each[T any](ctx context.Context, c *Client, call Request, visit func(T) error) error {
	reply, err := c.Do(ctx, call)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	for decoder := json.NewDecoder(reply.Body); ; {
		var value T
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := visit(value); err != nil {
			return err
		}
	}
}

// Call makes a call whose reply is one JSON value.
func Call[T any](ctx context.Context, c *Client, call Request) (result T, err error) {
	err = Each(ctx, c, call, func(value T) error {
		result = value
		return nil
	})
	return result, err
}
