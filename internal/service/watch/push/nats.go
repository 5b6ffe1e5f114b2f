package push

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// A Subject publishes messages on NATS. If a JetStream stream holds the subject,
// a message counts as sent once the stream has it; otherwise once the server has.
type Subject struct {
	Name string
	Conn *nats.Conn
	// Shorten returns what to send in place of a message that is larger than the server or the stream takes.
	Shorten func(body []byte) ([]byte, error)

	mayAskStreams bool
	asked         time.Time // when that was last found out
}

var subjectName = regexp.MustCompile(`^[A-Za-z0-9][\w-]*(\.[\w-]+)*$`)

// CheckSubject refuses a name that is no plain subject, or that belongs to NATS or to a cluster.
func CheckSubject(name string) error {
	if len(name) > 255 || !subjectName.MatchString(name) {
		return fmt.Errorf("%q is not a subject such as alerts.datasets", name)
	}
	if strings.HasPrefix(name, "lodestone.") {
		return errors.New("the subjects under lodestone. are the archive's own")
	}
	return nil
}

// Send implements Receiver.
func (s *Subject) Send(ctx context.Context, id string, body []byte) error {
	if s.Conn == nil {
		return errors.New("this process has no NATS connection for watches: start the server with --watch-nats URL")
	}
	const streamLimitExceeded jetstream.ErrorCode = 10054
	err := s.publish(ctx, id, body)
	if refusal, ok := errors.AsType[*jetstream.APIError](err); errors.Is(err, nats.ErrMaxPayload) || ok && refusal.ErrorCode == streamLimitExceeded {
		if body, err = s.Shorten(body); err == nil {
			err = s.publish(ctx, id, body)
		}
	}
	return err
}

func (s *Subject) publish(ctx context.Context, id string, body []byte) error {
	js, err := jetstream.New(s.Conn)
	if err != nil {
		return err
	}
	hasStream, err := s.hasStream(ctx, js)
	if err != nil {
		return err
	}
	message := &nats.Msg{Subject: s.Name, Data: body, Header: nats.Header{nats.MsgIdHdr: {id}}}
	if !hasStream {
		return s.confirm(ctx, func() error { return s.Conn.PublishMsg(message) })
	}
	var ack jetstream.PubAckFuture
	err = s.confirm(ctx, func() (err error) {
		ack, err = js.PublishMsgAsync(message)
		return err
	})
	defer js.CleanupPublisher()
	if err != nil {
		return err
	}
	select {
	case <-ack.Ok():
		return nil
	case err := <-ack.Err():
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// hasStream reports whether a stream holds the subject, as far as this user may find out.
func (s *Subject) hasStream(ctx context.Context, js jetstream.JetStream) (bool, error) {
	if time.Since(s.asked) > time.Minute { // a request that is denied would only time out
		err := s.confirm(ctx, func() error {
			inbox, err := s.Conn.SubscribeSync(s.Conn.NewInbox())
			if err != nil {
				return err
			}
			return errors.Join(s.Conn.Publish("$JS.API.STREAM.NAMES", nil), inbox.Unsubscribe())
		})
		if err != nil && !errors.Is(err, nats.ErrPermissionViolation) {
			return false, err
		}
		s.mayAskStreams, s.asked = err == nil, time.Now()
	}
	if !s.mayAskStreams {
		return false, nil
	}
	_, err := js.StreamNameBySubject(ctx, s.Name)
	for _, none := range []error{jetstream.ErrStreamNotFound, nats.ErrNoResponders, jetstream.ErrJetStreamNotEnabled, jetstream.ErrJetStreamNotEnabledForAccount} {
		if errors.Is(err, none) {
			return false, nil
		}
	}
	return err == nil, err
}

// confirming has senders take turns, since a connection remembers only its last denial.
var confirming sync.Mutex

// confirm runs send, waits until the server has dealt with it, and fails if its permissions denied it.
func (s *Subject) confirm(ctx context.Context, send func() error) error {
	confirming.Lock()
	defer confirming.Unlock()
	before := s.Conn.LastError()
	if err := send(); err != nil {
		return err
	}
	if err := s.Conn.FlushWithContext(ctx); err != nil {
		return err
	}
	if err := s.Conn.LastError(); err != before && errors.Is(err, nats.ErrPermissionViolation) { //nolint:errorlint // each denial is a new value
		return err
	}
	return nil
}
