package query

import (
	"context"
	"time"

	"github.com/lodestone/lodestone/cache"
	"github.com/lodestone/lodestone/rdfstore"
)

// A Hit is a cached answer, and the latest epoch at which it is known to hold.
type Hit struct {
	Answer *cache.Answer
	Epoch  rdfstore.Epoch
}

// Answer returns the cached answer under a key that r.Key made. If there is none it
// calls evaluate, which may Keep what it makes, and returns a nil Hit. Meanwhile
// other requests with the same key wait for that answer.
func (s *Service) Answer(ctx context.Context, r Request, key string, evaluate func(*Evaluation) error) (*Hit, error) {
	var ticket *cache.Ticket
	if s.cache != nil && !r.Explain && r.Why == nil {
		epoch := s.config.Archive.Store.Now().Epoch()
		answer, miss, err := s.cache.Get(ctx, key)
		if err != nil {
			return nil, err
		}
		if answer != nil {
			if answer.Reading.Pinned || answer.Epoch.Position > epoch.Position {
				epoch = answer.Epoch
			}
			return &Hit{answer, epoch}, nil
		}
		ticket = miss
		defer ticket.Abandon()
	}
	start := time.Now()
	e, err := s.Prepare(r)
	if err == nil {
		if e.Repeatable {
			e.ticket = ticket
		} else if ticket != nil {
			ticket.Pass()
		}
		err = evaluate(e)
	}
	if err != nil && ticket != nil && ctx.Err() == nil {
		ticket.Pass()
	}
	if s.config.Observe != nil {
		failure := err
		if failure == nil { // evaluate may have reported it in mid-reply
			failure = e.err
		}
		s.config.Observe(time.Since(start), failure)
	}
	return nil, err
}

// CacheRoom returns the size of the largest answer that Keep would take, or 0 if it would take none.
func (e *Evaluation) CacheRoom() int {
	if e.ticket == nil {
		return 0
	}
	return e.service.cache.Largest()
}

// CacheMiss says why the cache did not answer, in the words of RFC 9211: miss, stale or bypass.
func (e *Evaluation) CacheMiss() string {
	switch {
	case e.ticket == nil:
		return "bypass"
	case e.ticket.Stale:
		return "stale"
	}
	return "miss"
}

// Keep offers the whole answer to the cache, and reports whether it was stored.
func (e *Evaluation) Keep(body []byte, mediaType, encoding string) bool {
	if len(e.Hints) > 0 {
		e.SkipCache()
		return false
	}
	return e.ticket != nil && e.ticket.Keep(&cache.Answer{Body: body, MediaType: mediaType, Encoding: encoding, Epoch: e.Snapshot.Epoch(), Reading: e.Reads})
}

// SkipCache says that the answer will not be kept, so that those who wait for it evaluate for themselves.
func (e *Evaluation) SkipCache() {
	if e.ticket != nil {
		e.ticket.Pass()
	}
}
