package cli

import "github.com/spf13/cobra"

func init() { register(diagnoseCommand) }

func diagnoseCommand(a *app) *cobra.Command {
	var feature string
	cmd := &cobra.Command{
		Use: "diagnose", GroupID: groupWatch, Args: cobra.NoArgs,
		Short:   "Say what went wrong, with the evidence and what to type",
		Example: "  naxos diagnose -f login",
		RunE: a.withProject(func(_ *cobra.Command, p *project, _ []string) error {
			r, err := p.reader(feature)
			if err != nil {
				return err
			}
			diagnosis, err := r.Diagnose()
			if err != nil {
				return err
			}
			return showText(a, diagnosis, diagnosis.Text)
		}),
	}
	a.featureFlag(cmd, &feature)
	return cmd
}
