package cli

import (
	"errors"
	"io"

	"github.com/spf13/cobra"
)

func init() { register(reportCommand) }

func reportCommand(a *app) *cobra.Command {
	var feature string
	var markdown bool
	cmd := &cobra.Command{
		Use: "report", GroupID: groupWatch, Args: cobra.NoArgs,
		Short: "Say for each story what let it land",
		Example: `  naxos report -f login
  naxos report -f login --markdown >report.md`,
		RunE: a.withProject(func(_ *cobra.Command, p *project, _ []string) error {
			if a.json && markdown {
				return errors.New("give only one of --json and --markdown")
			}
			r, err := p.reader(feature)
			if err != nil {
				return err
			}
			report, err := r.Report()
			if err != nil {
				return err
			}
			if markdown {
				_, err := io.WriteString(a.stdout, report.Markdown())
				return err
			}
			return showText(a, report, report.Text)
		}),
	}
	a.featureFlag(cmd, &feature)
	cmd.Flags().BoolVar(&markdown, "markdown", false, "print Markdown, as for a pull request")
	return cmd
}
