// Package upkeep looks after a whole archive: it checks that the store, the
// catalog and the captures are sound and agree, and forgets documents in all three.
package upkeep

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/lodestone/lodestone/internal/archive"
	"github.com/lodestone/lodestone/internal/archive/datafolder"
	"github.com/lodestone/lodestone/internal/archive/warc"
	"github.com/lodestone/lodestone/internal/store/folder"
	"github.com/lodestone/lodestone/rdfstore"
)

// A Finding is one piece of damage.
type Finding struct {
	// Where is a file, or the two parts of the archive that disagree.
	Where  string `json:"where"`
	Damage string `json:"damage"`
	Repair string `json:"repair"`
}

func (f Finding) String() string {
	if strings.Contains(f.Damage, f.Where) {
		return f.Damage
	}
	return f.Where + ": " + f.Damage
}

// Totals count what a check has read and found.
type Totals struct {
	Files    int64 `json:"files"`
	Bytes    int64 `json:"bytes"`
	Versions int64 `json:"versions"`
	Captures int64 `json:"captures"`
	Faults   int64 `json:"faults"`
}

// An Event is a line of a check's report. One of its fields is set.
type Event struct {
	Finding  *Finding `json:"finding,omitempty"`
	Progress *Totals  `json:"progress,omitempty"`
	Result   *Totals  `json:"result,omitempty"`
}

const (
	restoreRepair = "restore a backup into a new folder, with 'lodestone restore'"
	mendRepair    = restoreRepair + "; or mend what the rest of the archive allows, with 'lodestone check --repair'"
)

// findingsPerPlace is how many findings of one place are listed. The rest are counted.
const findingsPerPlace = 20

type check struct {
	*archive.Archive
	report  func(Event)
	totals  Totals
	counts  map[string]int64
	started time.Time
}

func newCheck(p *archive.Archive, report func(Event)) *check {
	return &check{Archive: p, report: report, counts: make(map[string]int64), started: time.Now()}
}

// Check reads everything that an archive stores, and changes nothing. Its error
// is a failure to look, not damage.
func Check(ctx context.Context, p *archive.Archive, report func(Event)) error {
	return p.Catalog.ExcludingExpiry(ctx, newCheck(p, report).run)
}

func (c *check) run(ctx context.Context) error {
	if err := c.Store.Verify(ctx, c.storeFile); err != nil {
		return err
	}
	storeIsSound := c.totals.Faults == 0
	faults, err := c.Catalog.IntegrityFaults(ctx)
	if err != nil {
		return err
	}
	for _, fault := range faults {
		c.reportFinding(datafolder.CatalogName, fault, mendRepair)
	}
	if len(faults) > 0 { // what it says of the rest cannot be trusted
		return c.end(c.otherFiles(ctx, nil))
	}
	if err := c.forgettings(ctx); err != nil {
		return err
	}
	if storeIsSound {
		if err := c.compareStoreAndCatalog(ctx); err != nil {
			return err
		}
	}
	return c.end(c.captures(ctx))
}

// CheckUnopened is Check for a data folder that cannot be opened, for the given cause. It reads each file on its own.
func CheckUnopened(ctx context.Context, dir string, cause error, report func(Event)) error {
	c := newCheck(&archive.Archive{Captures: warc.New(warc.Folder(datafolder.CapturesDir(dir)))}, report)
	if err := folder.VerifyFiles(ctx, datafolder.StoreDir(dir), c.storeFile); err != nil || c.totals.Faults == 0 {
		c.reportFinding(dir, cause.Error(), mendRepair)
	}
	return c.end(c.otherFiles(ctx, nil))
}

func (c *check) reportFinding(where, damage, repair string) {
	c.totals.Faults++
	c.counts[where]++
	switch {
	case c.counts[where] <= findingsPerPlace:
		c.report(Event{Finding: &Finding{where, damage, repair}})
	case c.counts[where] == findingsPerPlace+1:
		c.report(Event{Finding: &Finding{where, "there is more, which is counted and not listed", repair}})
	}
}

func (c *check) progress() { c.report(Event{Progress: new(c.totals)}) }

func (c *check) end(err error) error {
	if err == nil {
		c.report(Event{Result: &c.totals})
	}
	return err
}

func (c *check) storeFile(v rdfstore.Verdict) error {
	if v.File != "" {
		c.totals.Files++
		c.totals.Bytes += v.Size
	}
	switch {
	case v.Damage == nil:
		c.progress()
	case v.File == "":
		c.reportFinding("the store", v.Damage.Error(), mendRepair)
	case v.Replica == "":
		c.reportFinding(v.File, v.Damage.Error(), mendRepair)
	default:
		c.reportFinding(fmt.Sprintf("%s on replica %s", v.File, v.Replica), v.Damage.Error(),
			"if the shard has another replica, start this one on an empty folder, and it copies that one; or else "+restoreRepair)
	}
	return nil
}

func (c *check) forgettings(ctx context.Context) error {
	all, err := c.Catalog.Captures.Forgettings(ctx)
	for _, f := range all {
		if f.Finished.IsZero() {
			c.reportFinding("forget", fmt.Sprintf("the forgetting of %s has not finished", f.Selection), "run 'lodestone forget --resume'")
		}
	}
	return err
}

// beingForgotten reports whether a document is being forgotten, or has been since the check
// began, so that it may be gone from one part and not another.
func (c *check) beingForgotten(ctx context.Context, document string) bool {
	all, _ := c.Catalog.Captures.Forgettings(ctx) // without them, the finding stands
	for _, f := range all {
		if (f.Finished.IsZero() || f.Finished.After(c.started)) && f.Selection.Has(document) {
			return true
		}
	}
	return false
}
