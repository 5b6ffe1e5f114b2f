package rpc

import (
	"context"
	"errors"
	"io"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// idleTimeout is how long a call is kept for a client that has gone quiet.
const idleTimeout = 2 * time.Minute

// A Handler answers a request. Its writes block while the client is behind, and
// ctx ends when the client leaves.
type Handler func(ctx context.Context, request []byte, reply io.Writer) error

type server struct {
	ctx     context.Context
	handler Handler
	own     string // the subject of this server alone
	running sync.WaitGroup

	mu     sync.Mutex
	calls  map[string]*session
	closed bool
}

// Serve answers a subject's calls, in turn with its other servers, until ctx ends.
// It calls ready once calls can reach it.
func Serve(ctx context.Context, conn *nats.Conn, subject string, handler Handler, ready func()) error {
	s := &server{ctx: ctx, handler: handler, own: conn.NewInbox(), calls: make(map[string]*session)}
	defer s.close()
	own, err := conn.Subscribe(s.own, s.receive)
	if err != nil {
		return err
	}
	defer func() { _ = own.Unsubscribe() }()
	shared, err := conn.QueueSubscribe(subject, "servers", s.receive)
	if err != nil {
		return err
	}
	defer func() { _ = shared.Unsubscribe() }()
	_ = conn.FlushTimeout(turnTimeout) // while disconnected, it subscribes on reconnecting
	ready()
	<-ctx.Done()
	return nil
}

func (s *server) close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.running.Wait()
}

func (s *server) receive(msg *nats.Msg) {
	id := msg.Header.Get(callHeader)
	turn, err := strconv.Atoi(msg.Header.Get(turnHeader))
	s.mu.Lock()
	defer s.mu.Unlock()
	switch c := s.calls[id]; {
	case err != nil || s.closed:
	case c != nil && turn < 0:
		c.cancel()
	case c != nil:
		select {
		case c.turns <- turnRequest{turn, msg}:
		default: // the client will ask again
		}
	case turn == 0:
		c = &session{server: s, turns: make(chan turnRequest, turnAttempts), pieces: make(chan piece, 1), requests: make(chan []byte, 1)}
		c.ctx, c.cancel = context.WithCancel(s.ctx)
		c.turns <- turnRequest{turn, msg}
		s.calls[id] = c
		s.running.Go(func() {
			c.run()
			s.mu.Lock()
			defer s.mu.Unlock()
			delete(s.calls, id)
		})
	case turn > 0:
		_ = msg.RespondMsg(failure(errors.Join(ErrUnavailable, errors.New("the server has forgotten the call"))))
	}
}

func failure(err error) *nats.Msg {
	kind := "failed"
	if errors.Is(err, ErrUnavailable) {
		kind = ErrUnavailable.Error()
	}
	return &nats.Msg{Header: nats.Header{errorHeader: {kind}}, Data: []byte(err.Error())}
}

// A session is the server's side of one call.
type session struct {
	server   *server
	ctx      context.Context
	cancel   context.CancelFunc
	turns    chan turnRequest
	request  []byte // what has come of it, or of a follow-up
	started  bool
	replying bool // the request, or the follow-up, is whole
	requests chan []byte
	pieces   chan piece // closed once last and err are set
	last     []byte
	err      error
}

// A piece of a reply is full, or is the last before a follow-up.
type piece struct {
	data   []byte
	awaits bool
}

type turnRequest struct {
	number int
	msg    *nats.Msg
}

func (c *session) run() {
	defer c.cancel()
	var answer *nats.Msg
	for next := 0; ; {
		select {
		case turn := <-c.turns:
			if turn.number == next {
				answer, next = c.answer(turn.msg), next+1
			}
			if turn.number == next-1 { // also if it is asked again
				_ = turn.msg.RespondMsg(answer)
			}
			if next == 1 && answer.Header.Get(moreHeader) == "" {
				return // if this only answer is lost, the client starts a new call
			}
		case <-time.After(idleTimeout):
			return
		case <-c.ctx.Done():
			return
		}
	}
}

func (c *session) answer(msg *nats.Msg) *nats.Msg {
	more := &nats.Msg{Header: nats.Header{moreHeader: {c.server.own}, serverHeader: {c.server.own}}}
	if !c.replying {
		c.request = append(c.request, msg.Data...)
		if msg.Header.Get(moreHeader) != "" {
			return more
		}
		c.requests <- c.request
		c.request, c.replying = nil, true
	}
	if !c.started {
		c.started = true
		c.server.running.Go(func() {
			defer close(c.pieces)
			c.err = c.server.handler(c.ctx, <-c.requests, c)
			if c.err != nil && c.server.ctx.Err() != nil {
				c.err = errors.Join(ErrUnavailable, errors.New("the server is stopping"))
			}
		})
	}
	select {
	case piece, open := <-c.pieces:
		more.Data, c.replying = piece.data, !piece.awaits
		if piece.awaits {
			more.Header.Set(awaitHeader, "yes")
		}
		if open {
			return more
		}
		if c.err != nil {
			return failure(c.err)
		}
		return &nats.Msg{Data: c.last, Header: nats.Header{serverHeader: {c.server.own}}}
	case <-time.After(keepAlive):
		return more
	}
}

// Write gathers the reply into pieces.
func (c *session) Write(p []byte) (int, error) {
	written := 0
	for len(c.last)+len(p) > pieceSize {
		room := pieceSize - len(c.last)
		select {
		case c.pieces <- piece{data: append(c.last, p[:room]...)}:
		case <-c.ctx.Done():
			return written, c.ctx.Err()
		}
		c.last, p, written = make([]byte, 0, pieceSize), p[room:], written+room
	}
	c.last = append(c.last, p...)
	return written + len(p), nil
}

// AwaitFollowUp implements index.OpenRequest.
func (c *session) AwaitFollowUp() ([]byte, error) {
	select {
	case c.pieces <- piece{c.last, true}:
		c.last = nil
	case <-c.ctx.Done():
		return nil, c.ctx.Err()
	}
	select {
	case request := <-c.requests:
		return request, nil
	case <-c.ctx.Done():
		return nil, c.ctx.Err()
	}
}
