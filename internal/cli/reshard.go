package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/lodestone/lodestone/internal/archive/datafolder"
	"github.com/lodestone/lodestone/internal/base/index"
	"github.com/lodestone/lodestone/internal/base/units"
	"github.com/lodestone/lodestone/internal/cli/progress"
	"github.com/lodestone/lodestone/internal/service/api"
	"github.com/lodestone/lodestone/internal/service/api/client"
	"github.com/lodestone/lodestone/rdfstore"
)

func (a *app) reshardCommand() *cobra.Command {
	var shards int
	cmd := &cobra.Command{
		Use:   "reshard [N]",
		Short: "Move to another number of shards, with all history",
		Long: `Move to another number of shards, with all history and every epoch.

On one machine, nothing else may hold the folder meanwhile. In a cluster, start
the new replicas with 'store --shards N --shard I'. They build themselves beside
the serving ones, and this command switches over once all have caught up.`,
		Example: "  lodestone reshard --shards 4\n  lodestone reshard --shards 8 --server http://127.0.0.1:7878",
		Args:    cobra.MaximumNArgs(1),
		RunE: action(func(ctx context.Context, args []string) (err error) {
			if len(args) > 0 {
				shards, _ = strconv.Atoi(args[0])
			}
			if shards < 1 || shards > index.Buckets {
				return usagef("give the new number of shards, from 1 to %d, with --shards", index.Buckets)
			}
			if a.server != "" {
				err = a.switchShards(ctx, shards)
			} else {
				err = a.rebuildShards(ctx, shards)
			}
			if err != nil {
				return err
			}
			if a.json {
				return printJSON(a.stdout, api.Resharding{Shards: shards})
			}
			a.say("The archive now has %s.", units.Count(int64(shards), "shard"))
			return nil
		}),
	}
	cmd.Flags().IntVar(&shards, "shards", 0, "the new `number` of shards")
	return cmd
}

func (a *app) rebuildShards(ctx context.Context, shards int) error {
	meter := progress.Start(a.stderr, func() progress.State { return progress.State{Text: "writing the new shards"} })
	defer meter.Stop()
	err := datafolder.Reshard(ctx, a.data, shards)
	if errors.Is(err, rdfstore.ErrInUse) {
		return fmt.Errorf("%w: stop that one first", err)
	}
	return err
}

func (a *app) switchShards(ctx context.Context, shards int) error {
	var reported []int
	return a.writing(ctx, func(c client.Client) error {
		return c.Reshard(ctx, shards, func(r api.Resharding) error {
			if len(r.Waiting) > 0 && !slices.Equal(r.Waiting, reported) {
				a.note("Waiting for replicas of the shards %v, each started with: store --shards %d --shard I --data DIR", r.Waiting, shards)
			} else if len(r.Waiting) == 0 {
				a.note("The replicas of the old shards can be stopped.")
			}
			reported = r.Waiting
			return nil
		})
	})
}
