package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/lodestone/lodestone/internal/archive/catalog"
	"github.com/lodestone/lodestone/internal/archive/catalog/memberdb"
	"github.com/lodestone/lodestone/internal/base/retry"
	"github.com/lodestone/lodestone/internal/roles/controller"
	"github.com/lodestone/lodestone/internal/service/expire"
	"github.com/lodestone/lodestone/internal/store/replicated"
)

// Controller runs the controller command and returns its exit status.
func Controller(args []string) int { return runRole((*app).controllerCommand, args) }

func (a *app) controllerCommand() *cobra.Command {
	var membership clusterFlags
	var serving frontFlags
	var store replicated.ClusterOptions
	var from string
	var expiry expire.Request
	cmd := &cobra.Command{
		Use:   "controller",
		Short: "Accept jobs and steer a cluster",
		Long: `Accept jobs and steer a cluster. The first controller founds the store. Several
may run, and one leads. Running jobs go on while none is up.`,
		Example: "  controller --postgres postgres://db/lodestone --nats nats://n1,nats://n2,nats://n3 --shards 4",
		Args:    cobra.NoArgs,
		RunE: untilStopped(func(ctx context.Context) error {
			config, err := membership.check()
			if err != nil {
				return err
			}
			if store.Shards < 0 || store.Shards > 256 || store.LogReplicas < 0 || store.LogReplicas > 5 {
				return usagef("--shards is from 1 to 256, and --log-replicas from 1 to 5")
			}
			front, err := serving.listen()
			if err != nil {
				return err
			}
			defer front.Listener.Close()
			return controller.Run(ctx, controller.Config{Config: config, Store: store, From: from, Front: front, Expire: expiry})
		}),
	}
	flags := cmd.Flags()
	membership.register(cmd.PersistentFlags())
	membership.registerCaptures(cmd.PersistentFlags())
	serving.register(flags)
	const address = "127.0.0.1:7879" // beside a viewer's
	flags.Lookup("listen").DefValue, serving.listening.address = address, address
	flags.IntVar(&store.Shards, "shards", 0, "the `number` of shards of a new store (default 1)")
	flags.IntVar(&store.LogReplicas, "log-replicas", 0, "the `number` of NATS servers that keep the commit log of a new store (default: 3, or 1 for a server on its own)")
	flags.StringVar(&from, "from", "", "found the cluster on a copy of the archive in this data `folder`, with its number of shards")
	withEnvironment(flags, "shards", "log-replicas", "from")
	expiryFlags(flags, &expiry)
	cmd.AddCommand(a.upgradeCommand(&membership))
	return cmd
}

func (a *app) upgradeCommand(membership *clusterFlags) *cobra.Command {
	var atOnce int
	cmd := &cobra.Command{
		Use:   "upgrade",
		Short: "Replace all workers by ones of the binary that is now installed",
		Long: `Replace all workers by ones of the binary that is now installed on each machine.

Each new worker starts beside an old one, which drains once the new one is healthy.
If a new worker does not become healthy, the upgrade stops on every machine.`,
		Example: "  controller upgrade --at-once 4",
		Args:    cobra.NoArgs,
		RunE: action(func(ctx context.Context, _ []string) error {
			config, err := membership.check()
			if err != nil {
				return err
			}
			if atOnce < 1 {
				return usagef("--at-once is at least 1")
			}
			c, err := config.OpenCatalog(ctx, "upgrade", nil)
			if err != nil {
				return err
			}
			defer c.Close()
			return a.upgrade(ctx, c, atOnce)
		}),
	}
	cmd.Flags().IntVar(&atOnce, "at-once", 1, "the largest `number` of workers that are being replaced at a time, in the whole cluster")
	return cmd
}

func (a *app) upgrade(ctx context.Context, c *catalog.Catalog, atOnce int) error {
	err := c.Update(ctx, func(tx *catalog.Tx) error { return tx.Members.BeginUpgrade(atOnce, time.Now()) })
	if errors.Is(err, memberdb.ErrUpgrading) {
		a.note("An upgrade is already running. Waiting for that one.")
	} else if err != nil {
		return err
	}
	for reported := ""; ; {
		u, err := c.Members.LatestUpgrade(ctx, time.Now())
		switch text := upgradeText(u); {
		case err != nil:
			return err
		case u.Failure != "":
			return errors.New(text)
		case !u.Running():
			a.say("%s", text)
			return nil
		case text != reported:
			reported = text
			a.note("%s", text)
		}
		if err := retry.Sleep(ctx, 250*time.Millisecond); err != nil {
			return err
		}
	}
}
