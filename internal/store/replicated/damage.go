package replicated

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/base/retry"
	"github.com/lodestone/lodestone/internal/store/blockfile"
	"github.com/lodestone/lodestone/internal/store/remote"
	"github.com/lodestone/lodestone/internal/store/roster"
	"github.com/lodestone/lodestone/internal/store/rpc"
)

// errReplaceable says that a replica's files are damaged, and that a peer's have been verified.
var errReplaceable = errors.New("the replica's files are damaged, and a peer's are sound")

func isDamage(err error) bool {
	_, is := errors.AsType[*blockfile.Damage](err)
	return is
}

// answerOrPassOn answers a request. If it meets damage, and there is a peer, the client is sent there.
func (r *replica) answerOrPassOn(ctx context.Context, request *remote.Request, answer remote.Answer) error {
	err := r.answer(ctx, request, answer)
	if !isDamage(err) {
		return err
	}
	r.noteDamage(err)
	if len(r.servingPeers(ctx)) == 0 {
		return err
	}
	return fmt.Errorf("%w: %w", rpc.ErrUnavailable, err)
}

func (r *replica) noteDamage(damage error) {
	select {
	case r.damage <- damage:
	default:
	}
}

// awaitDamage returns errReplaceable once there is damage and a sound peer. Until then the
// replica goes on serving, since most of its files may be the only good copy.
func (r *replica) awaitDamage(ctx context.Context) error {
	var damage error
	select {
	case damage = <-r.damage:
	case <-ctx.Done():
		return ctx.Err()
	}
	for backoff := (retry.Backoff{First: 5 * time.Second, Max: 10 * time.Minute}); !r.hasSoundPeer(ctx); {
		r.Logger.Error("the replica is damaged, and has no sound peer to start again from", "error", damage)
		if err := backoff.Wait(ctx); err != nil {
			return err
		}
	}
	return fmt.Errorf("%w: %v", errReplaceable, damage) //nolint:errorlint // it has been dealt with
}

// servingPeers returns the other replicas of the shard, or none if the roster cannot be read.
func (r *replica) servingPeers(ctx context.Context) []roster.Replica {
	all, _ := r.roster.Replicas(ctx)
	return slices.DeleteFunc(all, func(other roster.Replica) bool {
		return other.Name == r.folder.Replica || other.Shards != r.address.Of || other.Shard != r.Shard || describe(other, 0).State != ReplicaServing
	})
}

// hasSoundPeer has the peers verify their files, until one finds no fault.
func (r *replica) hasSoundPeer(ctx context.Context) bool {
	return slices.ContainsFunc(r.servingPeers(ctx), func(peer roster.Replica) bool {
		asked := remote.Shard{Conn: r.conn, Address: r.address, Replica: peer.Name}
		return nil == asked.Each(ctx, remote.Request{Method: remote.Verify}, func(verdict *remote.Reply) error {
			if verdict.Fault != "" {
				return errors.New(verdict.Fault)
			}
			return nil
		})
	})
}
