package rdfstore

import (
	"context"

	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/store/wire"
)

// Forget erases documents, and all documents of some hosts, from every epoch and
// from the store's files. A host is named with its port, unless that is the usual
// one. Writes wait while the files that held them are written anew.
func (s *Store) Forget(ctx context.Context, documents, hosts []string) error {
	end, err := s.beginWrite()
	if err != nil {
		return err
	}
	defer end()
	if _, err := s.record(ctx, &wire.Record{Forget: &weburl.Selection{Documents: documents, Hosts: hosts}}); err != nil {
		return err
	}
	return s.writer.flush(ctx)
}

func (a *applier) forget(position uint64, picked *weburl.Selection) error {
	for _, sh := range a.shards {
		if position > sh.Position() {
			if err := sh.Forget(position, picked.Has); err != nil {
				return err
			}
		}
	}
	a.store.changes.forget(position)
	a.logBytes = a.limits.logBytes // so that a checkpoint follows
	if position >= a.aligned {
		a.publish()
	}
	return nil
}
