// Package rpc carries requests and replies of any size over NATS, between a client
// and whichever of several servers is alive.
//
// A call is a series of numbered exchanges that the client starts: the first few
// carry the request in pieces, and the rest each fetch a piece of the reply. So a
// server runs only a little ahead of its reader, a lost message is asked for again,
// and a server that dies is noticed within seconds. A handler may await a follow-up to the
// request, which then goes the same way, to the same server.
package rpc

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/lodestone/lodestone/internal/base/retry"
)

const (
	pieceSize = 512 << 10

	callHeader   = "Lodestone-Call"
	turnHeader   = "Lodestone-Turn"
	moreHeader   = "Lodestone-More"   // further pieces follow; from a server, the subject to ask for them on
	serverHeader = "Lodestone-Server" // the subject of the answering server alone
	awaitHeader  = "Lodestone-Await"  // the reply goes on only after a follow-up
	errorHeader  = "Lodestone-Error"  // the data is a message, and the header says whether another server may do better

	// A server answers each exchange within keepAlive, if only to say that it is still working.
	keepAlive    = 500 * time.Millisecond
	turnTimeout  = 3 * time.Second
	turnAttempts = 3
	// readAhead is how much of a reply is fetched before any is used. A server
	// that fails within it is replaced with nothing lost.
	readAhead = 2 << 20
	// preferFor is how long calls go straight to the server that answered when another had failed.
	preferFor = time.Minute
)

// A destination is a subject, as one connection reaches it.
type destination struct {
	conn    *nats.Conn
	subject string
}

// preferred maps a destination to the subject of the one server that its calls should go to.
var preferred sync.Map

// ErrUnavailable is wrapped by the error for a call that no server could answer.
// A server's handler returns it to send the client to another.
var ErrUnavailable = errors.New("unavailable")

// Call sends a request to one of a subject's servers, trying again until retryFor
// has passed, and returns the reply, which the caller must close.
// Requests must be safe to repeat.
func Call(ctx context.Context, conn *nats.Conn, subject string, request []byte, retryFor time.Duration) (io.ReadCloser, error) {
	to := destination{conn, subject}
	var failedAt time.Time
	backoff := retry.Backoff{First: 10 * time.Millisecond, Max: 500 * time.Millisecond}
	for tries := 1; ; tries++ {
		c := &call{ctx: ctx, conn: conn, subject: subject, id: rand.Text()}
		server, isPreferred := preferred.Load(to)
		if isPreferred {
			c.subject = server.(string)
		}
		err := c.begin(request)
		if err == nil {
			if tries > 1 && c.server != "" {
				preferred.Store(to, c.server)
				time.AfterFunc(preferFor, func() { preferred.CompareAndDelete(to, c.server) })
			}
			return c, nil
		}
		_ = c.Close()
		if isPreferred && errors.Is(err, ErrUnavailable) {
			preferred.CompareAndDelete(to, server)
		}
		if failedAt.IsZero() {
			failedAt = time.Now()
		}
		// One frozen server must not use up the tries that would have reached another.
		if !errors.Is(err, ErrUnavailable) || time.Since(failedAt) > retryFor && tries >= 8 {
			return nil, err
		}
		if err := backoff.Wait(ctx); err != nil {
			return nil, err
		}
	}
}

type call struct {
	ctx     context.Context
	conn    *nats.Conn
	subject string // of all servers at first, and then of the one that answered
	server  string // the subject of the one that answered
	id      string
	turn    int
	reply   bytes.Buffer
	done    bool
	awaited bool // the server has sent all that it will without a follow-up
}

func (c *call) hasMore() bool { return !c.done && !c.awaited }

// FollowUp implements index.OpenReply.
func (c *call) FollowUp(request []byte) error {
	if _, err := io.Copy(io.Discard, c); err != nil {
		return err
	}
	if c.done {
		return errors.New("the server has ended the call")
	}
	return c.begin(request)
}

func (c *call) begin(request []byte) error {
	for more := true; more; {
		piece := request[:min(len(request), pieceSize)]
		request = request[len(piece):]
		more = len(request) > 0
		if err := c.exchange(piece, more); err != nil {
			return err
		}
	}
	for c.hasMore() && c.reply.Len() < readAhead {
		if err := c.exchange(nil, false); err != nil {
			return err
		}
	}
	return nil
}

func (c *call) message(data []byte) *nats.Msg {
	return &nats.Msg{Subject: c.subject, Data: data, Header: nats.Header{callHeader: {c.id}, turnHeader: {strconv.Itoa(c.turn)}}}
}

func (c *call) exchange(piece []byte, more bool) error {
	msg := c.message(piece)
	if more {
		msg.Header.Set(moreHeader, "yes")
	}
	var answer *nats.Msg
	for attempt := 1; answer == nil; attempt++ {
		ctx, cancel := context.WithTimeout(c.ctx, turnTimeout)
		var err error
		answer, err = c.conn.RequestMsgWithContext(ctx, msg)
		cancel()
		switch {
		case err == nil:
		case c.ctx.Err() != nil:
			return context.Cause(c.ctx)
		case errors.Is(err, nats.ErrConnectionClosed):
			return err
		case c.turn == 0 || attempt == turnAttempts:
			return fmt.Errorf("%w: %v", ErrUnavailable, err) //nolint:errorlint // a timeout here is not the caller's own
		case errors.Is(err, nats.ErrNoResponders): // the server may be moving to another NATS server
			time.Sleep(100 * time.Millisecond)
		}
	}
	c.turn++
	c.server, c.awaited = answer.Header.Get(serverHeader), answer.Header.Get(awaitHeader) != ""
	if next := answer.Header.Get(moreHeader); next != "" {
		c.subject = next
	} else {
		c.done = true
	}
	switch answer.Header.Get(errorHeader) {
	case "":
		c.reply.Write(answer.Data)
		return nil
	case ErrUnavailable.Error():
		return fmt.Errorf("%w: %s", ErrUnavailable, answer.Data)
	default:
		return errors.New(string(answer.Data))
	}
}

func (c *call) Read(p []byte) (int, error) {
	for c.reply.Len() == 0 && c.hasMore() {
		if err := c.exchange(nil, false); err != nil {
			return 0, err
		}
	}
	return c.reply.Read(p)
}

// Close tells the server to forget the call. If that is lost, it does so in time anyway.
func (c *call) Close() error {
	if c.turn > 1 || c.turn == 1 && !c.done {
		c.turn = -1
		_ = c.conn.PublishMsg(c.message(nil))
	}
	return nil
}
