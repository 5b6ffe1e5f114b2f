// Package commitlog is the ordered, durable log that the store's writers append
// to and its shards follow: one JetStream stream that syncs before it acknowledges.
package commitlog

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/lodestone/lodestone/internal/base/retry"
	"github.com/lodestone/lodestone/internal/store/wire"
)

const (
	streamName    = "LODESTONE"
	recordSubject = "lodestone.log.record"
	partSubject   = "lodestone.log.part."

	// maxBytes is the size at which the log refuses writes, rather than drop
	// what a shard has not applied.
	maxBytes = 16 << 30

	// An entry that would not fit in a message of 1 MiB goes as several, in an
	// atomic batch so that nothing comes between them.
	fragmentSize   = 1000 << 10
	fragmentHeader = "Lodestone-Fragment" // "2/3"
)

// An Address says who an entry is for: one Shard Of so many.
type Address struct{ Shard, Of int }

// Everyone is the address of the entries that all shards read.
var Everyone Address

// AllOf stands, for Follow, for every shard of so many.
func AllOf(shards int) Address { return Address{-1, shards} }

func (a Address) subject() string {
	switch {
	case a == Everyone:
		return recordSubject
	case a.Shard < 0:
		return fmt.Sprintf("%s%d.*", partSubject, a.Of)
	}
	return fmt.Sprintf("%s%d.%d", partSubject, a.Of, a.Shard)
}

// An Entry is a message for one shard or for Everyone.
type Entry struct {
	To       Address
	Data     []byte
	Position uint64 // given by the log
}

// A Log is a connection to the log.
type Log struct {
	conn   *nats.Conn
	js     jetstream.JetStream
	stream jetstream.Stream
	stop   func()
	shared bool // it is a cluster's, whose servers come and go
	// broken, if the server is embedded, ends when that can write no more.
	broken context.Context
}

// untilBroken returns a context that also ends if the log breaks, and with that cause.
func (l *Log) untilBroken(ctx context.Context) (_ context.Context, release func()) {
	if l.broken == nil {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(l.broken, func() { cancel(context.Cause(l.broken)) })
	return ctx, func() { stop(); cancel(nil) }
}

func streamConfig(copies int, after uint64) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:               streamName,
		Subjects:           []string{recordSubject, partSubject + "*.*"},
		Storage:            jetstream.FileStorage,
		Replicas:           copies,
		MaxBytes:           maxBytes,
		Discard:            jetstream.DiscardNew,
		FirstSeq:           after + 1,
		AllowAtomicPublish: true,
	}
}

// ErrDamaged is wrapped by the error for a log that lacks entries which the shards need.
var ErrDamaged = errors.New("the commit log is damaged")

// attach finds or makes the stream, for shards that have applied from oldest to newest.
func attach(ctx context.Context, conn *nats.Conn, oldest, newest uint64) (*Log, error) {
	js, err := jetstream.New(conn, jetstream.WithPublishAsyncTimeout(embeddedTimeout), jetstream.WithDefaultTimeout(embeddedTimeout))
	if err != nil {
		return nil, err
	}
	stream, err := js.Stream(ctx, streamName)
	if err == nil && stream.CachedInfo().State.LastSeq < newest && oldest == newest {
		// The log lost its count along with entries that are no longer needed.
		if err = js.DeleteStream(ctx, streamName); err == nil {
			err = jetstream.ErrStreamNotFound
		}
	}
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = js.CreateStream(ctx, streamConfig(1, newest))
	}
	if err != nil {
		return nil, err
	}
	if state := stream.CachedInfo().State; state.FirstSeq > oldest+1 || state.LastSeq < newest {
		return nil, fmt.Errorf("%w: it holds positions %d to %d, and the shards need it from %d and have seen it up to %d",
			ErrDamaged, state.FirstSeq, state.LastSeq, oldest+1, newest)
	}
	return &Log{conn: conn, js: js, stream: stream}, nil
}

// ErrAppend is wrapped by every error of Append.
var ErrAppend = errors.New("writing to the commit log")

// Append appends entries in order, and returns the position of the last once
// all are durable. After an error, any of them may be in the log. In a cluster
// they are sent again until a leader has them all, so they may be there twice.
func (l *Log) Append(ctx context.Context, entries ...Entry) (last uint64, err error) {
	const window = 16 // entries in flight; the server drops what it cannot queue
	ctx, release := l.untilBroken(ctx)
	defer release()
	for some := range slices.Chunk(entries, window) {
		for start := time.Now(); ; {
			if last, err = l.send(ctx, some); err == nil {
				break
			}
			if !l.shared || !isTransient(err) || time.Since(start) > clusterRetryFor || retry.Sleep(ctx, retryPause) != nil {
				return 0, fmt.Errorf("%w: %w", ErrAppend, err)
			}
		}
	}
	return last, nil
}

// AppendRecord stamps a record with the time, and appends it for Everyone.
func (l *Log) AppendRecord(ctx context.Context, record *wire.Record) (position uint64, err error) {
	record.Committed = time.Now().UnixMicro()
	data, err := record.Encode()
	if err != nil {
		return 0, err
	}
	return l.Append(ctx, Entry{To: Everyone, Data: data})
}

func (l *Log) send(ctx context.Context, entries []Entry) (last uint64, err error) {
	acks := make([]jetstream.PubAckFuture, len(entries))
	for i, entry := range entries {
		if acks[i], err = l.publish(entry); err != nil {
			return 0, err
		}
	}
	for _, ack := range acks {
		select {
		case ok := <-ack.Ok():
			if ok.Sequence < last {
				return 0, errors.New("entries overtook one another")
			}
			last = ok.Sequence
		case err := <-ack.Err():
			return 0, err
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		}
	}
	return last, nil
}

func (l *Log) publish(entry Entry) (jetstream.PubAckFuture, error) {
	if len(entry.Data) <= fragmentSize {
		return l.js.PublishAsync(entry.To.subject(), entry.Data)
	}
	batch, fragments := rand.Text(), slices.Collect(slices.Chunk(entry.Data, fragmentSize))
	for i := 0; ; i++ {
		msg := &nats.Msg{Subject: entry.To.subject(), Data: fragments[i], Header: nats.Header{}}
		msg.Header.Set(fragmentHeader, fmt.Sprintf("%d/%d", i+1, len(fragments)))
		msg.Header.Set("Nats-Batch-Id", batch)
		msg.Header.Set("Nats-Batch-Sequence", strconv.Itoa(i+1))
		if i == len(fragments)-1 {
			msg.Header.Set("Nats-Batch-Commit", "1")
			return l.js.PublishMsgAsync(msg)
		}
		if err := l.conn.PublishMsg(msg); err != nil {
			return nil, err
		}
	}
}

// Trim drops the entries up to a position.
func (l *Log) Trim(ctx context.Context, upTo uint64) error {
	ctx, release := l.untilBroken(ctx)
	defer release()
	if err := l.stream.Purge(ctx, jetstream.WithPurgeSequence(upTo+1)); err != nil {
		return fmt.Errorf("trimming the commit log: %w", cmp.Or(context.Cause(ctx), err))
	}
	return nil
}

// Close lets go of the log, and ends its server if that is embedded.
func (l *Log) Close() { l.stop() }
