package cli

import (
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"naxos/internal/config"
	"naxos/internal/plugin"
)

func init() { register(pluginsCommand) }

func pluginsCommand(a *app) *cobra.Command {
	const short, example = "List the plugins in the settings", "  naxos plugins list"
	cmd := &cobra.Command{Use: "plugins", GroupID: groupStart, Short: short, Example: example, Args: cobra.NoArgs, RunE: a.withProject(listPlugins)}
	cmd.AddCommand(&cobra.Command{Use: "list", Short: short, Example: example, Args: cobra.NoArgs, RunE: cmd.RunE})
	return cmd
}

func listPlugins(_ *cobra.Command, p *project, _ []string) error {
	loaded, err := p.config()
	if err != nil {
		return err
	}
	p.warn(loaded.Warnings)
	type row struct {
		config.Plugin
		// Problem says why it cannot be started.
		Problem string `json:"problem,omitempty"`
	}
	rows := []row{}
	for _, each := range loaded.Settings.Plugins {
		r := row{Plugin: each}
		if err := plugin.Find(each, p.repo.Root); err != nil {
			r.Problem = err.Error()
		}
		rows = append(rows, r)
	}
	return show(p.app, rows, func(w io.Writer) error {
		if len(rows) == 0 {
			say(w, `There are no plugins. Add one to the settings: "plugins": [{"name": …, "command": […], "provides": […]}]`)
		}
		table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		for _, r := range rows {
			var kinds []string
			for _, kind := range r.Kinds {
				kinds = append(kinds, string(kind))
			}
			about := strings.Join(r.Command, " ")
			if r.Problem != "" {
				about = r.Problem
			}
			say(table, "%s\t%s\t%s", r.Name, strings.Join(kinds, ", "), about)
		}
		return table.Flush()
	})
}
