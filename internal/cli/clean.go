package cli

import (
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"naxos/internal/clean"
	"naxos/internal/config"
	"naxos/internal/plain"
	"naxos/internal/plan"
)

func init() { register(cleanCommand) }

func cleanCommand(a *app) *cobra.Command {
	var feature string
	var unlanded bool
	cmd := &cobra.Command{
		Use: "clean", GroupID: groupSteer, Args: cobra.NoArgs,
		Short: "Free the space that workspaces, and the work and logs of landed stories, take",
		Long: `Clean deletes the project's idle workspaces, and the refs and logs of stories that have landed. It first saves the edits
that a killed run left. Branches, progress and work that has not landed are kept.`,
		Example: `  naxos clean
  naxos clean -f login --unlanded     also give up the work that did not land`,
		RunE: a.withProject(func(_ *cobra.Command, p *project, _ []string) error {
			c, err := p.clean(feature, unlanded)
			if err != nil {
				return err
			}
			return show(a, c, func(w io.Writer) error { return printCleaned(w, c) })
		}),
	}
	a.featureFlag(cmd, &feature)
	cmd.Flags().Lookup("feature").Usage = "clean only the feature of this `name`"
	cmd.Flags().BoolVar(&unlanded, "unlanded", false, "also delete work that has not landed; such stories start afresh")
	return cmd
}

func printCleaned(w io.Writer, c *clean.Tally) error {
	say(w, "Deleted %s, %s and %s.", plain.Count(c.Workspaces, "workspace", "workspaces"), plain.Count(c.Refs, "ref", "refs"), plain.Count(c.Logs, "log", "logs"))
	for _, k := range c.Kept {
		say(w, "Kept the work of %s in %s, which has not landed: git show %s", k.Story, k.Feature, k.Refs[len(k.Refs)-1])
	}
	if len(c.Kept) > 0 {
		say(w, "`naxos clean --unlanded` deletes that too.")
	}
	return nil
}

func (p *project) clean(only string, unlanded bool) (*clean.Tally, error) {
	st, err := p.store()
	if err != nil {
		return nil, err
	}
	runs, err := st.Runs(only, -1)
	if err != nil {
		return nil, err
	}
	features := map[string]bool{}
	for _, run := range runs {
		features[run.Feature] = true
	}
	if only != "" && len(features) == 0 {
		if _, err := os.Stat(p.nax.Feature(only)); plan.CheckName(only) != nil || err != nil {
			return nil, fmt.Errorf("there is no feature %q: `naxos features list` shows them", only)
		}
	}
	s := &session{project: p}
	defer s.close()
	// Nothing is deleted until every feature is known to be idle.
	for feature := range features {
		unlock, err := st.Lock(feature)
		if err != nil {
			return nil, err
		}
		s.onClose(unlock)
	}
	// It starts no agent and no check, so broken settings need not keep it from working.
	local, err := p.localRunner(&config.Loaded{}, "", nil, nil)
	if err != nil {
		return nil, err
	}
	s.onClose(local.Close)
	c := &clean.Tally{Kept: []clean.Work{}}
	for _, feature := range slices.Sorted(maps.Keys(features)) {
		if _, err := s.own(feature); err != nil {
			return nil, err
		}
		if err := local.Salvage(feature); err != nil {
			return nil, err
		}
		if err := c.Feature(p.repo, st, feature, unlanded); err != nil {
			return nil, err
		}
	}
	c.Workspaces, err = local.DeleteWorkspaces()
	return c, err
}
