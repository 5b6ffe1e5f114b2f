package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/lodestone/lodestone/internal/roles/cluster"
	"github.com/lodestone/lodestone/internal/store/replicated"
)

// Store runs the store command and returns its exit status.
func Store(args []string) int { return runRole((*app).storeCommand, args) }

func (*app) storeCommand() *cobra.Command {
	var membership clusterFlags
	var monitor monitorFlag
	var replica replicated.ReplicaOptions
	cmd := &cobra.Command{
		Use:   "store",
		Short: "Keep one replica of one of a cluster's shards",
		Long: `Keep one replica of one of a cluster's shards. With an empty folder, it joins from
the files of another replica and from the commit log, while the cluster runs.`,
		Example: "  store --postgres postgres://db/lodestone --nats nats://n1,nats://n2,nats://n3 --shard 0 --data /var/lib/lodestone/shard-0",
		Args:    cobra.NoArgs,
		RunE: untilStopped(func(ctx context.Context) error {
			config, err := membership.check()
			if err != nil {
				return err
			}
			if replica.Dir == "" || replica.Shard < 0 {
				return usagef("say which shard to keep with --shard, and where with --data")
			}
			listener, err := monitor.listen()
			if err != nil {
				return err
			}
			defer listener.Close()
			return cluster.RunStore(ctx, config, replica, listener)
		}),
	}
	flags := cmd.Flags()
	membership.register(flags)
	monitor.register(flags)
	flags.StringVar(&replica.Dir, "data", "", "the replica's own `folder`")
	flags.IntVar(&replica.Shard, "shard", -1, "the shard's `number`, from 0")
	flags.Lookup("shard").DefValue = "0" // there is no default to show
	flags.IntVar(&replica.Shards, "shards", 0, "the `number` of shards that it is one of, when preparing to reshard (default: that of the serving store)")
	withEnvironment(flags, "data", "shard")
	return cmd
}
