package watch

import (
	"context"
	"errors"
	"slices"
	"sort"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
)

// A commit is the versions that share a position of the log.
type commit struct {
	position uint64
	versions []rdfstore.StoredVersion

	mu         sync.Mutex
	predicates [][]uint64 // for each version, the hashes of those whose triples it changed; nil until asked for
}

// A commitCache remembers a stretch of commits, so that many watches can go through it at the cost of one.
type commitCache struct {
	mu       sync.Mutex
	from, to uint64 // it has the commits after the one, up to the other
	commits  []*commit
	versions int
}

const (
	cachedVersions = 100_000
	commitsAtOnce  = 256
)

// next returns the first few commits after a position and up to a limit, and the position that they reach.
func (j *commitCache) next(r reader, after, limit uint64) (commits []*commit, reached uint64, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if after < j.from || after > j.to || after == j.to && j.versions >= cachedVersions {
		j.from, j.to, j.commits, j.versions = after, after, nil, 0
	}
	if after == j.to && after < limit {
		if err := j.extend(r.ctx, r.Store.Now(), r.epoch(j.to)); err != nil {
			j.to, j.commits, j.versions = j.from, nil, 0
			return nil, 0, err
		}
	}
	upTo := func(position uint64) int {
		return sort.Search(len(j.commits), func(i int) bool { return j.commits[i].position > position })
	}
	reached = min(limit, j.to)
	commits = j.commits[upTo(after):upTo(reached)]
	if len(commits) > commitsAtOnce {
		commits, reached = commits[:commitsAtOnce], commits[commitsAtOnce-1].position
	}
	return commits, reached, nil
}

// trim forgets the commits up to a position, unless the cache is in use.
func (j *commitCache) trim(passed uint64) {
	if !j.mu.TryLock() {
		return
	}
	defer j.mu.Unlock()
	for len(j.commits) > 0 && j.commits[0].position <= passed {
		j.from, j.versions, j.commits = j.commits[0].position, j.versions-len(j.commits[0].versions), j.commits[1:]
	}
}

func (j *commitCache) extend(ctx context.Context, now *rdfstore.Snapshot, after rdfstore.Epoch) error {
	err := now.Since(ctx, after, func(s rdfstore.StoredVersion) error {
		if s.Epoch.Position > j.to {
			if j.versions >= cachedVersions {
				return errStop
			}
			j.to, j.commits = s.Epoch.Position, append(j.commits, &commit{position: s.Epoch.Position})
		}
		last := j.commits[len(j.commits)-1]
		last.versions, j.versions = append(last.versions, s), j.versions+1
		return nil
	})
	if errors.Is(err, errStop) {
		return nil
	}
	j.to = now.Epoch().Position
	return err
}

// edits returns the edits of a commit that changed a predicate that a watch reads.
// Of a document's versions in one commit, only the latest can show.
func (c *commit) edits(r reader) (edits []edit, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.predicates == nil {
		if c.predicates, err = c.changedPredicates(r); err != nil {
			return nil, err
		}
	}
	var wanted []uint64
	for _, predicate := range r.readSet.Predicates {
		wanted = append(wanted, xxh3.Hash(predicate))
	}
	isRead := func(predicate uint64) bool { return r.readSet.AllPredicates || slices.Contains(wanted, predicate) }
	for i, changed := range c.predicates {
		if slices.ContainsFunc(changed, isRead) {
			edits = append(edits, edit{c.versions[i], moment{position: c.position - 1}, moment{position: c.position}})
		}
	}
	return edits, nil
}

func (c *commit) changedPredicates(r reader) ([][]uint64, error) {
	before, err := r.at(moment{position: c.position - 1})
	if err != nil {
		return nil, err
	}
	after, err := r.at(moment{position: c.position})
	if err != nil {
		return nil, err
	}
	predicates, done, seen := make([][]uint64, len(c.versions)), map[string]bool{}, map[uint64]int{}
	for i, version := range slices.Backward(c.versions) {
		if done[version.Document] {
			continue
		}
		done[version.Document] = true
		err := after.Diff(r.ctx, before, version.Document, func(q rdf.Quad, _ bool) error {
			if hash := xxh3.Hash(q.Predicate); seen[hash] != i+1 {
				seen[hash], predicates[i] = i+1, append(predicates[i], hash)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return predicates, nil
}
