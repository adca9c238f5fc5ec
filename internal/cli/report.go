package cli

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"naxos/internal/web"
)

func init() { register(reportCommand) }

func reportCommand(a *app) *cobra.Command {
	var feature string
	var markdown, html bool
	cmd := &cobra.Command{
		Use: "report", GroupID: groupWatch, Args: cobra.NoArgs,
		Short: "Say for each story what let it land",
		Example: `  naxos report -f login
  naxos report -f login --markdown >report.md
  naxos report -f login --html >report.html`,
		RunE: a.withProject(func(_ *cobra.Command, p *project, _ []string) error {
			switch {
			case a.json && (markdown || html), markdown && html:
				return errors.New("give only one of --json, --markdown and --html")
			case html && isTerminal(a.stdout):
				return errors.New("--html prints a file: send it to one, as in `naxos report --html >report.html`")
			}
			r, err := p.reader(feature)
			if err != nil {
				return err
			}
			if html {
				return web.Report(a.stdout, r)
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
	cmd.Flags().BoolVar(&html, "html", false, "print one HTML file that needs nothing else, with the graph, the timeline and the proof")
	return cmd
}
