package commitlog

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/lodestone/lodestone/internal/base/retry"
)

// Follow calls deliver with each entry after a position, in order and once, until
// ctx ends. Given addresses, it leaves out the parts for others; it is then up to
// the caller that the log is not trimmed ahead of it. Otherwise a gap is an error.
func (l *Log) Follow(ctx context.Context, after uint64, only []Address, deliver func(Entry)) error {
	f := &follower{after: after, deliver: deliver}
	if l.shared {
		// The client's own retries keep the consumer's name, and with it a server that may be dead.
		f.resets = 1
	}
	for _, address := range only {
		f.subjects = append(f.subjects, address.subject())
	}
	working, release := l.untilBroken(ctx)
	defer release()
	for {
		err := f.follow(working, l.stream)
		if ctx.Err() != nil {
			return nil
		}
		if working.Err() != nil {
			return fmt.Errorf("%w: %w", ErrAppend, context.Cause(working))
		}
		if !l.shared || errors.Is(err, ErrDamaged) || errors.Is(err, nats.ErrConnectionClosed) {
			return err
		}
		if retry.Sleep(ctx, retryPause) != nil { // its consumer was on a server that has gone
			return nil
		}
	}
}

type follower struct {
	after    uint64
	subjects []string
	resets   int // tries at replacing a lost consumer; 0 for no limit
	deliver  func(Entry)
	assembly fragments
}

// follow reads through one consumer, until that fails.
func (f *follower) follow(ctx context.Context, stream jetstream.Stream) error {
	const readAhead = 16 << 20
	opening, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	consumer, err := stream.OrderedConsumer(opening, jetstream.OrderedConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: f.after + 1, FilterSubjects: f.subjects, MaxResetAttempts: f.resets,
	})
	if err != nil {
		return err
	}
	messages, err := consumer.Messages(jetstream.PullMaxBytes(readAhead), jetstream.PullExpiry(4*time.Second), jetstream.PullHeartbeat(time.Second))
	if err != nil {
		return err
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()
	for {
		msg, err := messages.Next()
		if err == nil {
			err = f.take(msg)
		}
		if err != nil {
			return err
		}
	}
}

func (f *follower) take(msg jetstream.Msg) error {
	meta, err := msg.Metadata()
	if err != nil || meta.Sequence.Stream <= f.after {
		return err
	}
	if f.subjects == nil && meta.Sequence.Stream != f.after+1 {
		return fmt.Errorf("%w: it lacks position %d", ErrDamaged, f.after+1)
	}
	f.after = meta.Sequence.Stream
	data, whole := f.assembly.add(msg.Headers().Get(fragmentHeader), msg.Data())
	if !whole {
		return nil
	}
	entry := Entry{Data: data, Position: f.after}
	if address, isPart := strings.CutPrefix(msg.Subject(), partSubject); isPart {
		if _, err := fmt.Sscanf(address, "%d.%d", &entry.To.Of, &entry.To.Shard); err != nil {
			return fmt.Errorf("%w: it has an entry for %q", ErrDamaged, msg.Subject())
		}
	}
	f.deliver(entry)
	return nil
}

// fragments joins the messages of an entry. One whose last messages a crash cut
// off was never acknowledged, and is dropped when the next begins.
type fragments struct {
	data []byte
	seen int
}

func (f *fragments) add(header string, data []byte) (entry []byte, whole bool) {
	var number, of int
	if header == "" {
		*f = fragments{}
		return data, true
	}
	if _, err := fmt.Sscanf(header, "%d/%d", &number, &of); err != nil || number != f.seen+1 {
		*f = (fragments{})
		if number != 1 {
			return nil, false
		}
	}
	f.data, f.seen = append(f.data, data...), number
	if number < of {
		return nil, false
	}
	entry, *f = f.data, fragments{}
	return entry, true
}
