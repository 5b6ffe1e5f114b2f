package push

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// A Subject publishes messages on NATS. If a JetStream stream holds the subject,
// a message counts as sent once the stream has it; otherwise once the server has.
type Subject struct {
	Name string
	Conn *nats.Conn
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
func (s Subject) Send(ctx context.Context, id string, body []byte) error {
	if s.Conn == nil {
		return errors.New("this process has no NATS connection for watches: start the server with --watch-nats URL")
	}
	message := &nats.Msg{Subject: s.Name, Data: body, Header: nats.Header{nats.MsgIdHdr: {id}}}
	js, err := jetstream.New(s.Conn)
	if err != nil {
		return err
	}
	_, err = js.StreamNameBySubject(ctx, s.Name)
	switch {
	case err == nil:
		_, err = js.PublishMsg(ctx, message)
		return err
	case errors.Is(err, jetstream.ErrStreamNotFound), errors.Is(err, nats.ErrNoResponders),
		errors.Is(err, jetstream.ErrJetStreamNotEnabled), errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
		if err := s.Conn.PublishMsg(message); err != nil {
			return err
		}
		return s.Conn.FlushWithContext(ctx)
	}
	return err
}
