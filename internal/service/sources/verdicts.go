package sources

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/catalog/rowid"
	"github.com/lodestone/lodestone/internal/service/validation"
	"github.com/lodestone/lodestone/internal/store/snapshot"
	"github.com/lodestone/lodestone/rdfstore"
)

// verdicts are what a source's shapes found in each of its documents. They are kept as
// derived data, so that a document is validated again only when it or the shapes have changed.
type verdicts struct {
	Shapes    [sha256.Size]byte
	ByContent map[rdfstore.Digest]verdict
}

type verdict struct{ Violations, Others int64 }

func verdictsName(source rowid.Source) string { return fmt.Sprint("verdicts-1-", source) }

// contentKey stands for a document's name and content. The store's digest alone is not enough, since another site could forge it.
func contentKey(v rdfstore.StoredVersion) rdfstore.Digest {
	sum := sha256.Sum256(append(v.Digest[:], v.Document...))
	return rdfstore.Digest(sum[:])
}

// knownVerdicts returns those that were kept for the same shapes, which may be none.
func (s *Service) knownVerdicts(ctx context.Context, source rowid.Source, shapes []string) verdicts {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q", shapes))
	if kept := archive.LoadDerived[verdicts](ctx, s.archive, verdictsName(source)); kept != nil && kept.Shapes == digest {
		return *kept
	}
	return verdicts{Shapes: digest}
}

// validateChanged sums up what shapes find in some documents. If it fails, the next call goes on from where it stopped.
func (s *Service) validateChanged(ctx context.Context, source rowid.Source, shapes, names []string) (*Validation, error) {
	now := s.archive.Store.Now()
	versions, err := snapshot.CurrentVersions(ctx, now, names)
	if err != nil {
		return nil, err
	}
	compiled, err := CompileShapes(ctx, shapes)
	if err != nil {
		return nil, err
	}
	known, sum := s.knownVerdicts(ctx, source, shapes), &Validation{}
	next := verdicts{known.Shapes, make(map[rdfstore.Digest]verdict, len(versions))}
	for _, version := range versions {
		key := contentKey(version)
		found, isKnown := known.ByContent[key]
		if !isKnown && err == nil {
			run := validation.Run{Shapes: compiled}
			err = run.Version(ctx, now, version)
			summary := run.Summary()
			found, isKnown = verdict{summary.Violations, summary.Others}, err == nil
			sum.Checked++
		}
		if isKnown {
			next.ByContent[key] = found
			sum.Invalid, sum.Violations, sum.Others = sum.Invalid+min(found.Violations, 1), sum.Violations+found.Violations, sum.Others+found.Others
		}
	}
	if sum.Checked > 0 {
		archive.SaveDerived(context.WithoutCancel(ctx), s.archive, verdictsName(source), &next)
	}
	return sum, err
}

// withFindings leaves out the documents in which shapes are known to find nothing.
func (s *Service) withFindings(ctx context.Context, source rowid.Source, shapes, names []string) (left []string, err error) {
	versions, err := snapshot.CurrentVersions(ctx, s.archive.Store.Now(), names)
	known := s.knownVerdicts(ctx, source, shapes)
	for _, version := range versions {
		if found, isKnown := known.ByContent[contentKey(version)]; !isKnown || found != (verdict{}) {
			left = append(left, version.Document)
		}
	}
	return left, err
}
