package cli

import (
	"io"

	"github.com/spf13/cobra"

	"naxos/internal/generate"
)

func init() { register(generateCommand) }

func generateCommand(a *app) *cobra.Command {
	var o generate.Options
	cmd := &cobra.Command{
		Use: "generate", GroupID: groupStart, Args: cobra.NoArgs,
		Short: "Write CLAUDE.md, AGENTS.md and their like from the project's context and rules",
		Long:  "Generate writes the instruction files of agents and editors from .nax/context.md and .nax/rules. It keeps any that a person wrote or edited.",
		Example: `  naxos generate --agent claude,codex
  naxos generate --all-packages --dry-run`,
		RunE: a.withProject(func(_ *cobra.Command, p *project, _ []string) error {
			loaded, err := p.config()
			if err != nil {
				return err
			}
			if o.Package, err = p.workdir(o.Package); err != nil {
				return err
			}
			if len(o.Agents) == 0 {
				o.Agents = loaded.Settings.Generate.Agents
			}
			files, err := generate.Run(p.repo.Root, p.nax, o)
			if err != nil {
				return err
			}
			return show(a, files, func(w io.Writer) error {
				for _, f := range files {
					if f.Result == generate.HandWritten || f.Result == generate.HandEdited {
						say(w, "%-9s  %s, which is %s: to have it generated, move its text to context.md and delete it", "kept", f.Path, f.Result)
					} else {
						say(w, "%-9s  %s", f.Result, f.Path)
					}
				}
				if o.DryRun {
					say(w, "This was a dry run: nothing was written.")
				}
				return nil
			})
		}),
	}
	flags := cmd.Flags()
	flags.StringSliceVarP(&o.Agents, "agent", "a", nil, "write only the files of these `agents` and editors (default generate.agents, else all)")
	flags.StringVar(&o.Package, "package", "", "write the files of the package in this `folder`")
	flags.BoolVar(&o.AllPackages, "all-packages", false, "also write those of every package that has a context.md")
	flags.BoolVar(&o.DryRun, "dry-run", false, "say what would be written")
	flags.Bool("no-auto-inject", false, "accepted for nax's sake: nothing is ever added to your text")
	cmd.MarkFlagsMutuallyExclusive("package", "all-packages")
	return cmd
}
