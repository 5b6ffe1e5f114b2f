package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/lodestone/lodestone/internal/roles/cluster"
)

// Viewer runs the viewer command and returns its exit status.
func Viewer(args []string) int { return runRole((*app).viewerCommand, args) }

func (*app) viewerCommand() *cobra.Command {
	var membership clusterFlags
	var serving frontFlags
	cmd := &cobra.Command{
		Use:   "viewer",
		Short: "Serve a cluster's SPARQL, API and web pages",
		Long: `Serve a cluster's SPARQL, API and web pages. A viewer keeps nothing but its cache,
so any number may run. Its address is what lodestone --server takes.`,
		Example: "  viewer --postgres postgres://db/lodestone --nats nats://n1,nats://n2,nats://n3",
		Args:    cobra.NoArgs,
		RunE: untilStopped(func(ctx context.Context) error {
			config, err := membership.check()
			if err != nil {
				return err
			}
			front, err := serving.listen()
			if err != nil {
				return err
			}
			defer front.Listener.Close()
			return cluster.RunViewer(ctx, config, front)
		}),
	}
	membership.register(cmd.Flags())
	membership.registerCaptures(cmd.Flags())
	serving.register(cmd.Flags())
	return cmd
}
