package replicated

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lodestone/lodestone/internal/store/folder"
	"github.com/lodestone/lodestone/internal/store/remote"
	"github.com/lodestone/lodestone/internal/store/rpc"
	"github.com/lodestone/lodestone/internal/store/shard"
	"github.com/lodestone/lodestone/internal/store/snapshot"
	"github.com/lodestone/lodestone/internal/store/wire"
)

// Published implements local.Owner. It keeps the last few presents, since a query asks for the epoch at which it began.
func (r *replica) Published(now *snapshot.Snapshot) {
	const kept = 32
	r.mu.Lock()
	defer r.mu.Unlock()
	if last := len(r.recent) - 1; last >= 0 && r.recent[last].Epoch() == now.Epoch() {
		r.recent = nil // the files have changed, and the old ones should go
	}
	r.recent = append(slices.Delete(r.recent, 0, max(len(r.recent)+1-kept, 0)), now)
}

// source returns the shard at a moment whose epoch has been applied.
func (r *replica) source(at, from shard.Moment) *shard.Source {
	now := r.reader.Now()
	if at.Time == shard.Present.Time && at.Only == nil && from.Epoch <= at.Epoch {
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, s := range slices.Backward(r.recent) {
			if s.Epoch().Position <= at.Epoch {
				return snapshot.Readers(s)[0].(*shard.Source)
			}
		}
	}
	at.Epoch = min(at.Epoch, now.Epoch().Position)
	return snapshot.Readers(r.reader.Past(at))[0].(*shard.Source)
}

func (r *replica) answer(ctx context.Context, request *remote.Request, answer remote.Answer) error {
	a := r.applier
	waiting, cancel := context.WithTimeout(ctx, maxLag)
	defer cancel()
	if err := a.Await(waiting, max(request.At.Epoch, request.From.Epoch)); err != nil {
		return fmt.Errorf("%w: a replica has not reached epoch %d: %w", rpc.ErrUnavailable, request.At.Epoch, err)
	}
	switch request.Method {
	case remote.Unchanged:
		read := snapshot.ReadSet{Predicates: request.Terms, AllPredicates: request.Flag}
		if request.AsOf != nil {
			read.AsOf = *request.AsOf
		}
		return answer.Send(remote.Reply{Flag: r.reader.Unchanged(request.Position, read)})
	case remote.CountStaged:
		quads, err := a.SaveAttempt(ctx, wire.Attempt(request.Documents[0]))
		if err != nil {
			return err
		}
		return answer.Send(remote.Reply{Counts: []int64{quads}})
	case remote.Attempts:
		var reply remote.Reply
		err := a.Do(ctx, func() error {
			reply.Open, reply.Aborted = r.shard.Attempts(0), slices.Clone(r.shard.Aborted())
			return nil
		})
		if err != nil {
			return err
		}
		return answer.Send(reply)
	case remote.Compact:
		return a.Compact(ctx)
	case remote.Verify:
		return r.verify(ctx, answer)
	case remote.Copy:
		_, images, err := a.Images(ctx)
		if err != nil {
			return err
		}
		return sendImage(images[0], answer)
	}
	if err := r.sets.Complete(request); err != nil {
		return err
	}
	return answer.Read(ctx, request, r.source(request.At, request.From))
}

func (r *replica) verify(ctx context.Context, answer remote.Answer) error {
	return r.applier.VerifyFiles(ctx, func(v folder.Verdict) error {
		if v.Damage != nil {
			// Later, so that the check which found it can end first.
			time.AfterFunc(mendAfterCheck, func() { r.noteDamage(v.Damage) })
		}
		return answer.Send(verdictReply(v))
	})
}

func sendImage(image *shard.Image, answer remote.Answer) error {
	return image.Send(func(p shard.Piece) error {
		return answer.Send(remote.Reply{Name: p.Name, Stamp: p.Stamp, Data: p.Data})
	})
}

func verdictReply(v folder.Verdict) remote.Reply {
	reply := remote.Reply{Name: v.File, Counts: []int64{v.Size}}
	if v.Damage != nil {
		reply.Fault = v.Damage.Error()
	}
	return reply
}
