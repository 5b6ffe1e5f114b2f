package cli

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/lodestone/lodestone/internal/archive/datafolder"
	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/service/api/client"
	"github.com/lodestone/lodestone/internal/service/backup"
)

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup DEST",
		Short: "Copy the archive into a folder, while it is in use",
		Long: `Copy the archive, as it is at one moment, into a folder on this machine. Crawls
and queries go on meanwhile. With --server it copies a server or a whole cluster.

Run again on the same folder, it verifies what is there and copies only the rest.
The earlier backup stays whole until the new one is.`,
		Example: "  lodestone backup /backups/lodestone\n  lodestone backup /backups/cluster --server http://127.0.0.1:7878",
		Args:    cobra.ExactArgs(1),
		RunE: action(func(ctx context.Context, args []string) error {
			if a.server == "" && !datafolder.Exists(a.data) {
				return fmt.Errorf("there is no archive to back up in %s", a.data)
			}
			folder, err := backup.Create(args[0])
			if err != nil {
				return err
			}
			defer folder.Close()
			return a.holdingIfPossible(ctx, func(c client.Client) error {
				stop := a.backupMeter(folder, "verified or copied")
				report, err := c.Backup(ctx, folder)
				stop()
				if err != nil {
					return err
				}
				if a.json {
					return printJSON(a.stdout, report)
				}
				a.say("Backed up epoch %s to %s: %s of %s, of which %s were copied now.",
					report.Epoch, args[0], units.Count(report.Files, "file"), units.Bytes(report.Bytes), units.Bytes(report.Copied))
				return nil
			})
		}),
	}
}

func (a *app) backupMeter(folder *backup.Folder, done string) (stop func()) {
	var bytes atomic.Int64
	folder.Progress = func(n int64) { bytes.Add(n) }
	return a.byteMeter(done, &bytes).Stop
}

func (a *app) restoreCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "restore SOURCE",
		Short: "Make an archive of a backup",
		Long: `Make an archive of a backup, in the new or empty folder that --data names. Every
file is verified. Jobs and watches go on from where they were.

A cluster is restored in two steps: restore into a folder, and then found a new
cluster on it with 'controller --from FOLDER'.`,
		Example: "  lodestone restore /backups/lodestone --data restored",
		Args:    cobra.ExactArgs(1),
		RunE: action(func(ctx context.Context, args []string) error {
			if a.server != "" {
				return usagef("a running server cannot be restored into: restore with --data FOLDER, and then serve it, or found a cluster on it with 'controller --from FOLDER'")
			}
			folder, err := backup.Open(args[0])
			if err != nil {
				return err
			}
			defer folder.Close()
			stop := a.backupMeter(folder, "restored")
			summary, err := folder.Restore(ctx, a.data)
			stop()
			if err != nil {
				return err
			}
			if a.json {
				return printJSON(a.stdout, summary)
			}
			a.say("Restored epoch %s, as backed up at %s, to %s.", summary.Epoch, stamp(summary.Time), a.data)
			return nil
		}),
	}
}
