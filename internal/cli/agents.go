package cli

import (
	"cmp"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"naxos/internal/agent/agents"
	"naxos/internal/config"
	"naxos/internal/plain"
)

func init() { register(agentsCommand) }

func agentsCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "agents", GroupID: groupStart, Args: cobra.NoArgs,
		Short:   "Show which agents are installed, with their versions and models",
		Example: "  naxos agents",
		RunE: func(cmd *cobra.Command, _ []string) error {
			loaded, err := a.anyConfig()
			if err != nil {
				return err
			}
			list := agents.List(cmd.Context(), loaded.Settings)
			return show(a, list, func(w io.Writer) error { return printAgents(w, list, loaded.Settings) })
		},
	}
}

// ownSource is the user's own settings, with no project's on top.
func (a *app) ownSource() config.Source { return config.Source{Home: userDir(), Getenv: os.Getenv} }

// anyConfig gives the project's settings, and outside a project the user's own.
func (a *app) anyConfig() (*config.Loaded, error) {
	p, err := a.project()
	if err != nil && a.dir == "." {
		return config.Load(a.ownSource())
	} else if err != nil {
		return nil, err
	}
	defer p.close()
	return p.config()
}

func printAgents(w io.Writer, list []agents.Info, settings *config.Settings) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	say(table, "AGENT\tVERSION\tMODELS")
	for _, info := range list {
		name := info.Name
		if name == settings.Agent.Default {
			name += " (default)"
		}
		if !info.Installed {
			say(table, "%s\t-\t%s", name, plain.Line(info.Problem, 300))
			continue
		}
		var models []string
		for _, rung := range settings.AutoMode.Escalation.TierOrder {
			if model := info.Models[rung.Tier]; model != "" {
				models = append(models, string(rung.Tier)+": "+model)
			}
		}
		about := cmp.Or(strings.Join(models, ", "), "its own choice")
		if info.Subscription {
			about += "; on a subscription"
		}
		say(table, "%s\t%s\t%s", name, cmp.Or(plain.Line(info.Version, 40), "installed"), about)
	}
	return table.Flush()
}
