package cli

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/lodestone/lodestone/internal/archive/datafolder"
	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/cli/progress"
	"github.com/lodestone/lodestone/internal/roles/node"
	"github.com/lodestone/lodestone/internal/service/api/client"
	"github.com/lodestone/lodestone/internal/service/backup"
	"github.com/lodestone/lodestone/internal/service/repair"
	"github.com/lodestone/lodestone/internal/service/upkeep"
)

type checkReport struct {
	OK bool `json:"ok"`
	upkeep.Totals
	Findings []upkeep.Finding `json:"findings"`
	Repairs  []string         `json:"repairs,omitempty"`
}

func (a *app) checkCommand() *cobra.Command {
	var backupDir string
	var mend bool
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Verify every stored file, and that they all agree",
		Long: `Read every stored file, verify its checksums, and compare the store, the catalog
and the WARC files. It names each piece of damage and its repair, and then exits
with 1. The archive may be in use.

With --repair it first mends what it can: the catalog and the store from each
other and the WARC files. It gives up WARC records that cannot be read, so copy
damaged files back from a backup first if you have one.`,
		Example: "  lodestone check\n  lodestone check --repair\n  lodestone check --backup /backups/lodestone",
		Args:    cobra.NoArgs,
		RunE: action(func(ctx context.Context, _ []string) (err error) {
			report := checkReport{Findings: []upkeep.Finding{}}
			if mend && backupDir != "" {
				return usagef("a backup is not repaired: back up again instead")
			}
			if mend {
				if err := a.repairArchive(ctx, &report); err != nil {
					return err
				}
			}
			var read atomic.Int64
			meter := a.byteMeter("checked", &read)
			onEvent := func(e upkeep.Event) {
				switch {
				case e.Finding != nil:
					report.Findings = append(report.Findings, *e.Finding)
				case e.Progress != nil:
					read.Store(e.Progress.Bytes)
				case e.Result != nil:
					report.Totals, report.OK = *e.Result, e.Result.Faults == 0
				}
			}
			if backupDir != "" {
				err = checkBackup(ctx, backupDir, &read, onEvent)
			} else {
				err = a.checkArchive(ctx, onEvent)
			}
			meter.Stop()
			return a.printCheck(report, err)
		}),
	}
	cmd.Flags().StringVar(&backupDir, "backup", "", "check the backup in this `folder`, and no archive")
	cmd.Flags().BoolVar(&mend, "repair", false, "first mend what can be mended")
	return cmd
}

func (a *app) noteRepair(note string) { a.note("%s", note) }

func (a *app) repairArchive(ctx context.Context, report *checkReport) error {
	note := func(text string) {
		report.Repairs = append(report.Repairs, text)
		a.noteRepair(text)
	}
	if a.server == "" {
		if !datafolder.Exists(a.data) {
			return fmt.Errorf("there is no archive to repair in %s", a.data)
		}
		if err := repair.Rebuild(ctx, a.data, note); err != nil {
			return err
		}
	}
	return a.using(ctx, node.Options{Repaired: note}, func(c client.Client) error {
		done, err := c.Repair(ctx)
		for _, text := range done.Notes {
			note(text)
		}
		return err
	})
}

func (a *app) byteMeter(done string, bytes *atomic.Int64) *progress.Meter {
	return progress.Start(a.stderr, func() progress.State { return progress.State{Text: done + " " + units.Bytes(bytes.Load())} })
}

func (a *app) checkArchive(ctx context.Context, onEvent func(upkeep.Event)) error {
	if a.server == "" && !datafolder.Exists(a.data) {
		return fmt.Errorf("there is no archive to check in %s", a.data)
	}
	c, err := a.connect(ctx, node.Options{Archive: datafolder.Options{ToRead: true}})
	if err != nil && a.server == "" && datafolder.MayBeDamaged(a.data, err) {
		return upkeep.CheckUnopened(ctx, a.data, err, onEvent)
	} else if err != nil {
		return err
	}
	err = c.Check(ctx, func(e upkeep.Event) error {
		onEvent(e)
		return nil
	})
	return errors.Join(err, c.Close(ctx))
}

func checkBackup(ctx context.Context, dir string, read *atomic.Int64, onEvent func(upkeep.Event)) error {
	folder, err := backup.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	folder.Progress = func(n int64) { read.Add(n) }
	var faults int64
	summary, err := folder.Verify(ctx, func(file string, damage error) {
		faults++
		onEvent(upkeep.Event{Finding: &upkeep.Finding{Where: file, Damage: damage.Error(), Repair: "back up again; if that is refused, into a new folder"}})
	})
	onEvent(upkeep.Event{Result: &upkeep.Totals{Files: summary.Files, Bytes: summary.Bytes, Faults: faults}})
	return err
}

// printCheck prints what was found, even if the check could not go on to its end.
func (a *app) printCheck(r checkReport, err error) error {
	if a.json && (err == nil || len(r.Findings) > 0) {
		err = errors.Join(err, printJSON(a.stdout, r))
	} else {
		for i, f := range r.Findings {
			a.say("%s", f)
			if i+1 == len(r.Findings) || r.Findings[i+1].Repair != f.Repair {
				a.say("  Repair: %s.", f.Repair)
			}
		}
	}
	switch {
	case err != nil:
		return err
	case !r.OK:
		return fmt.Errorf("the check found %s", units.Count(r.Faults, "fault"))
	case !a.json && r.Versions == 0:
		a.say("No damage in %s of %s.", units.Count(r.Files, "file"), units.Bytes(r.Bytes))
	case !a.json:
		a.say("No damage in %s of %s. %s and %s in WARC agree with the catalog.",
			units.Count(r.Files, "file"), units.Bytes(r.Bytes), units.Count(r.Versions, "version"), units.Count(r.Captures, "capture"))
	}
	return nil
}
