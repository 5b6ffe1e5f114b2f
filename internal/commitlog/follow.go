package commitlog

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// Follow calls deliver with each entry after a position, in order and once,
// until ctx ends. It returns an error rather than skip an entry.
func (l *Log) Follow(ctx context.Context, after uint64, deliver func(Entry)) error {
	const readAhead = 16 << 20
	consumer, err := l.stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:   after + 1,
	})
	if err != nil {
		return err
	}
	messages, err := consumer.Messages(jetstream.PullMaxBytes(readAhead))
	if err != nil {
		return err
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()

	var assembly fragments
	for {
		msg, err := messages.Next()
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}
		meta, err := msg.Metadata()
		if err != nil {
			return err
		}
		if after++; meta.Sequence.Stream != after {
			return fmt.Errorf("the commit log lacks position %d", after)
		}
		data, whole := assembly.add(msg.Headers().Get(fragmentHeader), msg.Data())
		if !whole {
			continue
		}
		entry := Entry{Shard: Everyone, Data: data, Position: after}
		if shard, isPart := strings.CutPrefix(msg.Subject(), partSubject); isPart {
			if entry.Shard, err = strconv.Atoi(shard); err != nil {
				return fmt.Errorf("the commit log has an entry for %q", msg.Subject())
			}
		}
		deliver(entry)
	}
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
		if *f = (fragments{}); number != 1 {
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
