package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"

	"github.com/spf13/cobra"

	"naxos/internal/config"
	"naxos/internal/plan"
)

func init() { register(configCommand) }

func configCommand(a *app) *cobra.Command {
	var explain, diff bool
	var workdir string
	cmd := &cobra.Command{
		Use: "config", GroupID: groupStart, Args: cobra.NoArgs,
		Short: "Show the settings in force",
		Long:  "Config prints the defaults with your own settings, the project's and the profile's laid on top. Secrets are masked.",
		Example: `  naxos config --diff                 what differs from the defaults, and where it is set
  naxos config --explain              every setting, with its meaning
  naxos config --package apps/api     as that package's stories get them`,
		RunE: a.withProject(func(_ *cobra.Command, p *project, _ []string) error {
			loaded, err := p.config()
			if err != nil {
				return err
			}
			a.warn(loaded.Warnings)
			if workdir, err = p.workdir(workdir); err != nil && loaded.Packages[workdir] == nil {
				return err
			}
			if !explain && !diff {
				_, err := a.stdout.Write(loaded.JSON(workdir))
				return err
			}
			entries := loaded.Explain(workdir)
			if diff {
				entries = loaded.Diff(workdir)
			}
			return show(a, entries, func(w io.Writer) error {
				printSettings(w, entries, explain)
				return nil
			})
		}),
	}
	flags := cmd.Flags()
	flags.BoolVar(&explain, "explain", false, "list each setting with its origin and its meaning")
	flags.BoolVar(&diff, "diff", false, "list only what differs from the defaults")
	flags.StringVar(&workdir, "package", "", "the `folder` of a package, from the project's root")
	cmd.AddCommand(schemaCommand(a))
	return cmd
}

func printSettings(w io.Writer, entries []config.Entry, meanings bool) {
	if len(entries) == 0 {
		say(w, "Every setting has its default.")
	}
	for _, e := range entries {
		if say(w, "%s = %s  (%s)", e.Key, e.Value, e.Origin); meanings && e.Doc != "" {
			say(w, "    %s", e.Doc)
		}
	}
}

func schemaCommand(a *app) *cobra.Command {
	var ofPlan bool
	cmd := &cobra.Command{
		Use: "schema", Args: cobra.NoArgs,
		Short:   "Print the JSON Schema of a settings file, or of a plan",
		Example: "  naxos config schema > .nax/config.schema.json",
		RunE: func(*cobra.Command, []string) error {
			schema := config.Schema
			if ofPlan {
				schema = plan.Schema
			}
			_, err := a.stdout.Write(schema())
			return err
		},
	}
	cmd.Flags().BoolVar(&ofPlan, "plan", false, "print the schema of prd.json")
	return cmd
}

// workdir gives the folder that --package names as a story's workdir, which is "" for the root.
func (p *project) workdir(folder string) (string, error) {
	workdir := path.Clean(filepath.ToSlash(p.relative(folder)))
	if workdir == "." {
		return "", nil
	}
	// Opening through the root refuses .. and links that lead out of it.
	opened, err := os.OpenInRoot(p.repo.Root, workdir+"/.")
	if err != nil {
		return workdir, fmt.Errorf("--package: %s is not a folder inside the project (%w): give its path from the root, %s",
			folder, errors.Unwrap(err), p.repo.Root)
	}
	return workdir, opened.Close()
}
