package commitlog

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/lodestone/lodestone/internal/base/retry"
)

// A cluster's log has no leader for up to about ten seconds after one dies.
const (
	clusterTimeout  = 4 * time.Second
	clusterRetryFor = time.Minute
	retryPause      = 200 * time.Millisecond
)

// Create makes a cluster's log, with so many copies, if it has none.
// Its first entry will follow the given position.
func Create(ctx context.Context, conn *nats.Conn, copies int, after uint64) error {
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	return Retry(ctx, func(ctx context.Context) error {
		_, err := js.Stream(ctx, streamName)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			_, err = js.CreateStream(ctx, streamConfig(copies, after))
		}
		return err
	})
}

// Join connects to a cluster's log. Closing it leaves conn open.
func Join(ctx context.Context, conn *nats.Conn) (*Log, error) {
	js, err := jetstream.New(conn, jetstream.WithPublishAsyncTimeout(clusterTimeout))
	if err != nil {
		return nil, err
	}
	l := &Log{conn: conn, js: js, stop: js.CleanupPublisher, shared: true}
	return l, Retry(ctx, func(ctx context.Context) (err error) {
		l.stream, err = js.Stream(ctx, streamName)
		return err
	})
}

// Retry tries a request to JetStream again and again, for as long as an
// election or a reconnection may take.
func Retry(ctx context.Context, request func(context.Context) error) error {
	for start := time.Now(); ; {
		attempt, cancel := context.WithTimeout(ctx, clusterTimeout)
		err := request(attempt)
		cancel()
		if err == nil || !isTransient(err) || time.Since(start) > clusterRetryFor {
			return err
		}
		if err := retry.Sleep(ctx, retryPause); err != nil {
			return err
		}
	}
}

// isTransient reports whether an error may go away by itself, as during an election.
func isTransient(err error) bool {
	if refusal := new(jetstream.APIError); errors.As(err, &refusal) {
		return refusal.Code >= 500 || refusal.Code == 429 || refusal.ErrorCode == noSuitablePeers
	}
	return !errors.Is(err, nats.ErrConnectionClosed) && !errors.Is(err, nats.ErrAuthorization) && !errors.Is(err, nats.ErrMaxPayload) &&
		!errors.Is(err, jetstream.ErrKeyNotFound) && !errors.Is(err, jetstream.ErrBucketNotFound) && !errors.Is(err, jetstream.ErrMsgNotFound)
}

// noSuitablePeers is the code for a stream that cannot be placed until more servers are up.
const noSuitablePeers = 10005

// An Extent says what the log holds.
type Extent struct {
	First, Last uint64
	// Fullness is its size as a share of that at which it refuses writes.
	Fullness float64
}

// Extent asks the log's leader what it holds.
func (l *Log) Extent(ctx context.Context) (e Extent, err error) {
	err = Retry(ctx, func(ctx context.Context) error {
		stream, err := l.js.Stream(ctx, streamName)
		if err == nil {
			state := stream.CachedInfo().State
			e = Extent{First: max(state.FirstSeq, 1), Last: state.LastSeq, Fullness: float64(state.Bytes) / maxBytes}
		}
		return err
	})
	return e, err
}

// LastRecord returns the position of the last entry for Everyone, or 0 if the log holds none.
func (l *Log) LastRecord(ctx context.Context) (position uint64, err error) {
	err = Retry(ctx, func(ctx context.Context) error {
		msg, err := l.stream.GetLastMsgForSubject(ctx, recordSubject)
		if err == nil {
			position = msg.Sequence
		}
		return err
	})
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return 0, nil
	}
	return position, err
}
