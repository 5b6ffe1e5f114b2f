package summary

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/service/query"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
)

const (
	keptTerms   = 2000
	keptHosts   = 100
	keptRecent  = 25
	growthSteps = 240
	// maxHosts bounds the hosts that are counted apart.
	maxHosts = 500_000
)

// QueryMemory is the budget of the queries that count terms and look up labels.
const QueryMemory = 256 << 20

// A Summary says what the archive holds.
type Summary struct {
	Documents, Quads int64
	// Versions counts the times that a document was new or different, and had data.
	Versions int64
	// HostCount counts the hosts that have documents; if MoreHosts is set, only the first that were met.
	HostCount int64
	MoreHosts bool
	// Hosts have their quads counted. The name of documents that are not on the web is empty.
	Hosts []Count
	// Classes have their members counted, and Predicates their triples. All lists have the largest first.
	Classes, Predicates []Count
	Prefixes            Prefixes
	// Growth has the archive's size after changes, oldest first.
	Growth []Size
	// Recent holds the last change of the documents that changed last.
	Recent []rdfstore.StoredVersion
}

// A Count is a name and a number.
type Count struct {
	Name string
	N    int64
}

// A Size is the number of quads at an event time.
type Size struct {
	Time  time.Time
	Quads int64
}

func summarize(ctx context.Context, snapshot *rdfstore.Snapshot) (_ *Summary, err error) {
	s := new(Summary)
	first, last, err := s.countDocuments(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	if s.Growth, err = growth(ctx, snapshot, first, last); err != nil {
		return nil, err
	}
	if s.Classes, err = countTerms(ctx, snapshot, "?s a ?term"); err != nil {
		return nil, err
	}
	if s.Predicates, err = countTerms(ctx, snapshot, "?s ?term ?o"); err != nil {
		return nil, err
	}
	s.Prefixes = prefixesFor(slices.Concat(s.Predicates, s.Classes))
	return s, nil
}

// Changes returns the versions of a history that differ from the one before.
func Changes(history []rdfstore.StoredVersion) (changes []rdfstore.StoredVersion) {
	var before rdfstore.Digest
	for _, version := range history {
		if version.Digest != before {
			changes, before = append(changes, version), version.Digest
		}
	}
	return changes
}

// CountVersions counts the changes that are not retractions.
func CountVersions(changes []rdfstore.StoredVersion) (n int64) {
	for _, change := range changes {
		if change.Quads > 0 {
			n++
		}
	}
	return n
}

// countDocuments also returns the times of the first change and of the last.
func (s *Summary) countDocuments(ctx context.Context, snapshot *rdfstore.Snapshot) (first, last time.Time, err error) {
	hosts := make(map[string]int64)
	err = snapshot.Histories(ctx, func(history []rdfstore.StoredVersion) error {
		changes := Changes(history)
		s.Versions += CountVersions(changes)
		if len(changes) == 0 {
			return nil
		}
		latest := changes[len(changes)-1]
		if first.IsZero() || changes[0].Time.Before(first) {
			first = changes[0].Time
		}
		s.addRecent(latest)
		if latest.Quads == 0 {
			return nil
		}
		s.Documents++
		s.Quads += latest.Quads
		if host := hostOf(latest.Document); hosts[host] > 0 || len(hosts) < maxHosts {
			hosts[strings.Clone(host)] += latest.Quads
		} else {
			s.MoreHosts = true
		}
		return nil
	})
	for name, quads := range hosts {
		s.Hosts = append(s.Hosts, Count{name, quads})
		if name != "" {
			s.HostCount++
		}
	}
	slices.SortFunc(s.Hosts, func(a, b Count) int { return cmp.Or(cmp.Compare(b.N, a.N), cmp.Compare(a.Name, b.Name)) })
	s.Hosts = slices.Clone(s.Hosts[:min(len(s.Hosts), keptHosts)])
	if len(s.Recent) > 0 {
		last = s.Recent[0].Time
	}
	return first, last, err
}

func hostOf(document string) string {
	if !strings.HasPrefix(document, "http://") && !strings.HasPrefix(document, "https://") {
		return ""
	}
	normal, err := weburl.Normalize(document)
	if err != nil {
		return ""
	}
	return weburl.Host(normal)
}

func (s *Summary) addRecent(version rdfstore.StoredVersion) {
	place, _ := slices.BinarySearchFunc(s.Recent, version, func(a, b rdfstore.StoredVersion) int { return b.Time.Compare(a.Time) })
	if place < keptRecent {
		s.Recent = slices.Insert(s.Recent[:min(len(s.Recent), keptRecent-1)], place, version)
	}
}

// growth cuts the time from first to last into steps, and gives the size after the last change of each.
func growth(ctx context.Context, snapshot *rdfstore.Snapshot, first, last time.Time) (sizes []Size, err error) {
	var steps [growthSteps]Size
	length := (last.UnixMicro()-first.UnixMicro())/growthSteps + 1
	err = snapshot.Histories(ctx, func(history []rdfstore.StoredVersion) error {
		var before int64
		for _, version := range Changes(history) {
			step := &steps[(version.Time.UnixMicro()-first.UnixMicro())/length]
			step.Quads += version.Quads - before
			if version.Time.After(step.Time) {
				step.Time = version.Time
			}
			before = version.Quads
		}
		return nil
	})
	var quads int64
	for _, step := range steps {
		quads += step.Quads
		if !step.Time.IsZero() {
			sizes = append(sizes, Size{step.Time, quads})
		}
	}
	return sizes, err
}

func countTerms(ctx context.Context, snapshot *rdfstore.Snapshot, pattern string) (counts []Count, err error) {
	text := fmt.Sprintf("SELECT ?term (COUNT(*) AS ?n) { %s } GROUP BY ?term ORDER BY DESC(?n) ?term LIMIT %d", pattern, keptTerms)
	err = query.Select(ctx, snapshot, text, QueryMemory, func(row []rdf.Term) bool {
		if n, _ := strconv.ParseInt(string(row[1].Value()), 10, 64); row[0].Kind() == rdf.KindIRI && len(row[0]) <= maxName {
			counts = append(counts, Count{string(row[0].Value()), n})
		}
		return true
	})
	return counts, err
}

// maxName is the length in bytes of the longest IRI that is kept.
const maxName = 1000
