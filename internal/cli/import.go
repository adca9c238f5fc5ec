package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"naxos/internal/land"
	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/plan/importer"
	"naxos/internal/planner"
	"naxos/internal/textfile"
)

func init() { register(importCommand) }

func importCommand(a *app) *cobra.Command {
	var name, tag string
	var force bool
	cmd := &cobra.Command{
		Use: "import FILE", GroupID: groupStart, Args: cobra.ExactArgs(1),
		Short: "Make a plan from a Task Master, Spec Kit or Markdown task list",
		Example: `  naxos import specs/001-lending/tasks.md -f lending
  naxos import .taskmaster/tasks/tasks.json -f billing --tag master`,
		RunE: a.withProject(func(_ *cobra.Command, p *project, args []string) error {
			feature, err := p.featureToPlan(name, force)
			if err != nil {
				return err
			}
			imported, err := importer.Read(p.input(args[0]), tag)
			if err != nil {
				return err
			}
			st, err := p.store()
			if err != nil {
				return err
			}
			unlock, err := st.Lock(feature)
			if err != nil {
				return err
			}
			defer unlock()
			if err := errors.Join(p.saveContext(feature, imported), p.savePlan(feature, imported, true)); err != nil {
				return err
			}
			return p.showPlan(feature, imported)
		}),
	}
	a.featureFlag(cmd, &name)
	cmd.Flags().StringVar(&tag, "tag", "", "import only this `list` of a Task Master file")
	cmd.Flags().BoolVar(&force, "force", false, "replace the feature's plan")
	return cmd
}

// input finds a file that was named on the command line: from the current folder, or else from --dir.
func (p *project) input(file string) string {
	if _, err := os.Stat(file); err != nil && !filepath.IsAbs(file) {
		return filepath.Join(p.dir, file)
	}
	return file
}

// featureToPlan gives the feature that -f names, unless it has a plan that would be lost.
func (p *project) featureToPlan(name string, force bool) (string, error) {
	if features, _ := p.nax.Features(); name == "" && len(features) == 0 {
		return "", errors.New("name the feature with -f, as in `-f user-login`")
	}
	feature, err := p.feature(name)
	if err != nil || force {
		return feature, err
	}
	old, err := plan.Load(p.nax.PlanPath(feature))
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(old.Stories) == 0 {
		return feature, nil
	}
	return "", fmt.Errorf("there is a plan at %s already: pass --force to replace it, or name another feature with -f", p.relative(p.nax.PlanPath(feature)))
}

// saveContext adds an imported plan's prose to the feature's context.md, which may hold the user's own.
func (p *project) saveContext(feature string, imported *plan.Plan) error {
	file, text := p.nax.ContextPath(feature), strings.TrimSpace(imported.Context)
	own, err := textfile.Read(file, plan.MaxBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	} else if strings.Contains(string(own), text) {
		return nil
	}
	return textfile.Write(file, []byte(strings.TrimSpace(string(own)+"\n"+text)+"\n"), 0o644)
}

// The schemas that editors are pointed to, in the project's .nax folder.
const (
	settingsSchema = "config.schema.json"
	planSchema     = "plan.schema.json"
)

// savePlan writes a feature's plan, whose lock the caller holds. ownIDs says that the ids are the user's own.
func (p *project) savePlan(feature string, next *plan.Plan, ownIDs bool) error {
	old, err := plan.Load(p.nax.PlanPath(feature))
	if err != nil {
		old = &plan.Plan{}
	}
	progress, err := p.idsWithProgress(feature, old, next)
	if err != nil {
		return err
	}
	// A job in CI imports the same list in each fresh clone, and must find what has landed.
	if ownIDs && len(old.Stories) == 0 && len(progress) > 0 {
		next.Warnings = append(next.Warnings, "earlier runs have progress under these ids, which are taken to name the same stories: "+plain.List(progress, 5))
		progress = nil
	}
	if renamed := planner.Succeed(next, old, progress); len(renamed) > 0 {
		next.Warnings = append(next.Warnings, "other stories had these ids before, so "+plain.List(renamed, 5))
	}
	next.Feature = feature
	link := fmt.Sprintf("{\n  \"$schema\": \"../../%s\",", planSchema)
	if err := textfile.Write(filepath.Join(string(p.nax), planSchema), plan.Schema(), 0o644); err != nil {
		return err
	}
	return textfile.Write(p.nax.PlanPath(feature), bytes.Replace(plan.Encode(next), []byte("{"), []byte(link), 1), 0o644)
}

// idsWithProgress gives the ids that the store, or the branch of one of the plans, knows of.
func (p *project) idsWithProgress(feature string, plans ...*plan.Plan) ([]string, error) {
	st, err := p.store()
	if err != nil {
		return nil, err
	}
	rows, err := st.Stories(feature)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, row := range rows {
		ids = append(ids, row.ID)
	}
	// A new branch starts at HEAD, which holds the trailers of a feature that was merged.
	head, err := p.repo.Resolve("HEAD")
	for _, each := range plans {
		tip, _, findErr := land.Find(p.repo, land.BranchName(feature, each))
		if tip == "" {
			tip, head = head, ""
		}
		if err = errors.Join(err, findErr); err == nil && tip != "" {
			var history land.History
			history, err = land.ReadHistory(p.repo, feature, "", tip)
			ids = slices.AppendSeq(ids, maps.Keys(history.Landed))
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), err
}

// showPlan tells of a plan that has just been written.
func (p *project) showPlan(feature string, made *plan.Plan) error {
	p.warn(made.Warnings)
	file := p.relative(p.nax.PlanPath(feature))
	return show(p.app, struct {
		Feature string       `json:"feature"`
		Path    string       `json:"path"`
		Stories []plan.Story `json:"stories"`
	}{feature, file, made.Stories}, func(w io.Writer) error {
		const most = 30
		for _, s := range made.Stories[:min(len(made.Stories), most)] {
			var note string
			if s.Status != "" && s.Status != plan.Pending {
				note = fmt.Sprintf(" (%s)", s.Status)
			} else if len(s.Dependencies) > 0 {
				note = fmt.Sprintf(" (after %s)", plain.List(s.Dependencies, 3))
			}
			say(w, "  %s  %s%s", s.ID, plain.Line(s.Title, 80), note)
		}
		if more := len(made.Stories) - most; more > 0 {
			say(w, "  and %d more", more)
		}
		say(w, "Wrote %s to %s.\nNext: naxos run -f %s", plain.Count(len(made.Stories), "story", "stories"), file, feature)
		return nil
	})
}
