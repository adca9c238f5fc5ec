package cli

import (
	"github.com/spf13/cobra"

	"naxos/internal/view"
)

func init() { register(runsCommand) }

func runsCommand(a *app) *cobra.Command {
	var feature string
	list := a.withProject(func(_ *cobra.Command, p *project, _ []string) error {
		st, err := p.storeOf(feature)
		if err != nil {
			return err
		}
		runs, err := view.Runs(st, feature)
		if err != nil {
			return err
		}
		return showText(a, runs, func(color view.Color) string { return view.RunsText(runs, color) })
	})
	cmd := &cobra.Command{
		Use: "runs", GroupID: groupWatch, Args: cobra.NoArgs, RunE: list,
		Short:   "List past runs, or show one",
		Example: "  naxos runs list -f login\n  naxos runs show latest",
	}
	cmd.AddCommand(&cobra.Command{
		Use: "list", Args: cobra.NoArgs, RunE: list,
		Short: "List the runs of one feature or of all, newest first", Example: "  naxos runs list -f login",
	}, &cobra.Command{
		Use: "show [RUN]", Args: cobra.MaximumNArgs(1),
		Short: "Show a run, by default the latest; the start or end of its id will do", Example: "  naxos runs show qk3v",
		RunE: a.withProject(func(_ *cobra.Command, p *project, args []string) error {
			st, err := p.storeOf(feature)
			if err != nil {
				return err
			}
			run, err := view.FindRun(st, feature, append(args, view.Latest)[0])
			if err != nil {
				return err
			}
			return showText(a, run, run.Text)
		}),
	})
	for _, c := range append(cmd.Commands(), cmd) {
		a.featureFlag(c, &feature)
	}
	return cmd
}
