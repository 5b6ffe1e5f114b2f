package rpc_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/lodestone/lodestone/internal/store/replicated"
	"github.com/lodestone/lodestone/internal/store/rpc"
	"github.com/lodestone/lodestone/internal/testing/storetest"
)

// serve runs a server for each handler, on a NATS server of the test's own.
func serve(t *testing.T, handlers ...rpc.Handler) *nats.Conn {
	t.Parallel()
	cluster := storetest.NewCluster(t, replicated.ClusterOptions{})
	for _, handler := range handlers {
		ready := make(chan struct{})
		cluster.Run(func(ctx context.Context) error {
			return rpc.Serve(ctx, cluster.Conn, "test", handler, func() { close(ready) })
		})
		<-ready
	}
	return cluster.Conn
}

func call(t *testing.T, conn *nats.Conn, request []byte, retryFor time.Duration) ([]byte, error) {
	reply, err := rpc.Call(t.Context(), conn, "test", request, retryFor)
	if err != nil {
		return nil, err
	}
	defer reply.Close()
	return io.ReadAll(reply)
}

func echo(_ context.Context, request []byte, reply io.Writer) error {
	_, err := reply.Write(request)
	return err
}

func TestRequestsAndRepliesOfAnySizeArriveWhole(t *testing.T) {
	conn := serve(t, echo)
	for _, size := range []int{0, 1, 512 << 10, 512<<10 + 1, 3 << 20} {
		request := bytes.Repeat([]byte("abcdefg"), size/7+1)[:size]
		if got, err := call(t, conn, request, time.Minute); err != nil || !bytes.Equal(got, request) {
			t.Errorf("%d bytes came back as %d: %v", size, len(got), err)
		}
	}
}

func TestAFailureIsReportedHoweverMuchCameBeforeIt(t *testing.T) {
	conn := serve(t, func(ctx context.Context, request []byte, reply io.Writer) error {
		return errors.Join(echo(ctx, request, reply), errors.New("the disk is damaged"))
	})
	for _, size := range []int{1, 3 << 20} {
		if _, err := call(t, conn, make([]byte, size), time.Minute); fmt.Sprint(err) != "the disk is damaged" {
			t.Errorf("after %d bytes: %v", size, err)
		}
	}
}

func TestAnUnavailableServerSendsTheCallToAnother(t *testing.T) {
	var calls atomic.Int32
	firstRefuses := func(ctx context.Context, request []byte, reply io.Writer) error {
		if calls.Add(1) == 1 {
			return errors.Join(echo(ctx, []byte("half an answer"), reply), rpc.ErrUnavailable)
		}
		return echo(ctx, request, reply)
	}
	if got, err := call(t, serve(t, firstRefuses, firstRefuses), []byte("a"), time.Minute); err != nil || string(got) != "a" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestACallWithNoServerIsUnavailable(t *testing.T) {
	if _, err := call(t, serve(t), nil, 0); !errors.Is(err, rpc.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}

func TestClosingAReplyEndsItsHandler(t *testing.T) {
	ended := make(chan struct{})
	conn := serve(t, func(_ context.Context, _ []byte, reply io.Writer) (err error) {
		defer close(ended)
		for piece := make([]byte, 64<<10); err == nil; {
			_, err = reply.Write(piece)
		}
		return err
	})
	reply, err := rpc.Call(t.Context(), conn, "test", nil, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	reply.Close()
	select {
	case <-ended:
	case <-time.After(time.Minute):
		t.Error("the handler goes on")
	}
}

func TestAServerThatFailedIsLeftAloneForAWhile(t *testing.T) {
	var refused atomic.Int32
	conn := serve(t, echo, func(context.Context, []byte, io.Writer) error {
		refused.Add(1)
		return rpc.ErrUnavailable
	})
	for refused.Load() == 0 {
		if _, err := call(t, conn, nil, time.Minute); err != nil {
			t.Fatal(err)
		}
	}
	before := refused.Load()
	for range 50 {
		if _, err := call(t, conn, nil, time.Minute); err != nil || refused.Load() != before {
			t.Fatalf("the failing server was asked again: %v", err)
		}
	}
}
