package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/textfile"
)

const specTemplate = `# What to build

<!-- Who needs this, and what they can do once it is there. -->

## How it behaves

<!-- What a test could check: real names, inputs and results, and what happens on bad input. -->

## What to leave out
`

func init() { register(featuresCommand) }

func featuresCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "features", GroupID: groupStart, Args: cobra.NoArgs, RunE: a.withProject(listFeatures),
		Short:   "List the project's features, or create one",
		Example: "  naxos features create user-login\n  naxos features list",
	}
	cmd.AddCommand(&cobra.Command{
		Use: "list", Args: cobra.NoArgs, RunE: a.withProject(listFeatures),
		Short:   "List the features, with the progress that their plans show",
		Example: "  naxos features list --json",
	}, &cobra.Command{
		Use: "create NAME", Args: cobra.ExactArgs(1), RunE: a.withProject(createFeature),
		Short:   "Make a feature's folder, with a spec to fill in",
		Example: "  naxos features create user-login",
	})
	return cmd
}

func createFeature(_ *cobra.Command, p *project, args []string) error {
	name := args[0]
	if err := plan.CheckName(name); err != nil {
		return err
	}
	if entries, _ := os.ReadDir(p.nax.Feature(name)); len(entries) > 0 {
		return fmt.Errorf("the feature %s exists already, in %s", name, p.relative(p.nax.Feature(name)))
	}
	if err := textfile.Write(p.nax.SpecPath(name), []byte(specTemplate), 0o644); err != nil {
		return err
	}
	spec := p.relative(p.nax.SpecPath(name))
	return show(p.app, map[string]string{"name": name, "spec": spec}, func(w io.Writer) error {
		say(w, "Describe the feature in %s.\nNext: naxos plan -f %s", spec, name)
		return nil
	})
}

// featureRow is a line of `features list`.
type featureRow struct {
	Name    string `json:"name"`
	Planned bool   `json:"planned"`
	Stories int    `json:"stories"`
	Passed  int    `json:"passed"`
	// Problem says why the plan cannot be read.
	Problem string `json:"problem,omitempty"`
}

func (f featureRow) String() string {
	switch {
	case f.Problem != "":
		return plain.Line(f.Problem, 200)
	case !f.Planned:
		return "no plan yet"
	}
	return fmt.Sprintf("%d of %s passed", f.Passed, plain.Count(f.Stories, "story", "stories"))
}

func listFeatures(_ *cobra.Command, p *project, _ []string) error {
	names, err := p.nax.Features()
	if err != nil {
		return err
	}
	rows := make([]featureRow, len(names))
	for i, name := range names {
		row := &rows[i]
		loaded, err := plan.Load(p.nax.PlanPath(name))
		if row.Name, row.Planned = name, !errors.Is(err, fs.ErrNotExist); !row.Planned {
			continue
		} else if err != nil {
			row.Problem = err.Error()
			continue
		}
		row.Stories = len(loaded.Stories)
		for _, s := range loaded.Stories {
			if s.Status == plan.Passed {
				row.Passed++
			}
		}
	}
	return show(p.app, rows, func(w io.Writer) error {
		if len(rows) == 0 {
			say(w, "There is no feature yet.\nNext: naxos plan -f NAME --from spec.md")
		}
		table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		for _, row := range rows {
			say(table, "%s\t%s", row.Name, row)
		}
		return table.Flush()
	})
}
