package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"naxos/internal/config"
	"naxos/internal/engine"
	"naxos/internal/git"
	"naxos/internal/land"
	"naxos/internal/plan"
	"naxos/internal/plugin"
	"naxos/internal/policy"
	"naxos/internal/proc"
	"naxos/internal/prompt"
	"naxos/internal/store"
	"naxos/internal/textfile"
)

func init() { register(promptsCommand) }

type promptOptions struct {
	feature, story, role string
	export               string
	init, force          bool
}

func promptsCommand(a *app) *cobra.Command {
	var o promptOptions
	cmd := &cobra.Command{
		Use: "prompts", GroupID: groupWatch, Args: cobra.NoArgs,
		Short: "Show what agents are told, or copy the templates for editing",
		Long:  "Prompts prints each story's prompts as a first attempt would get them now. It calls no agent.",
		Example: `  naxos prompts -f login --story US-002
  naxos prompts -f login --story US-002 --role reviewer
  naxos prompts --export implementer > .nax/templates/implementer.md`,
		RunE: a.withProject(func(cmd *cobra.Command, p *project, _ []string) error {
			switch {
			case o.init:
				return p.copyTemplates(o.force)
			case o.export != "":
				return a.printTemplate(o.export)
			}
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			return p.showPrompts(ctx, o)
		}),
	}
	a.featureFlag(cmd, &o.feature)
	flags := cmd.Flags()
	flags.StringVar(&o.story, "story", "", "show only the story with this `id`")
	flags.StringVar(&o.role, "role", "", "show this `role`'s prompt, in place of those that the story's strategy calls for")
	flags.StringVar(&o.export, "export", "", "print the built-in `template` of this name")
	flags.BoolVar(&o.init, "init", false, "copy all built-in templates to .nax/templates")
	flags.BoolVar(&o.force, "force", false, "with --init, replace the templates that are there")
	cmd.MarkFlagsMutuallyExclusive("init", "export", "story")
	return cmd
}

func (a *app) printTemplate(name string) error {
	templates := prompt.Templates()
	text, ok := templates[strings.TrimSuffix(strings.ToLower(name), ".md")+".md"]
	if !ok {
		return fmt.Errorf("there is no template %q: choose from %s", name, strings.Join(slices.Sorted(maps.Keys(templates)), ", "))
	}
	_, err := a.stdout.Write(text)
	return err
}

func (p *project) copyTemplates(force bool) error {
	folder, templates := filepath.Join(string(p.nax), "templates"), prompt.Templates()
	for _, name := range slices.Sorted(maps.Keys(templates)) {
		file := filepath.Join(folder, name)
		if _, err := os.Lstat(file); err == nil && !force {
			say(p.stdout, "Kept your %s; --force replaces it.", name)
		} else if err := textfile.Write(file, templates[name], 0o644); err != nil {
			return err
		}
	}
	say(p.stdout, "The templates are in %s. Delete those that you leave as they are, so that they follow naxos's own.", p.relative(folder))
	return nil
}

// shownPrompt is an item of `prompts --json`.
type shownPrompt struct {
	Story  string      `json:"storyId,omitempty"`
	Role   policy.Role `json:"role"`
	Prompt string      `json:"prompt"`
}

func (p *project) showPrompts(ctx context.Context, o promptOptions) error {
	role := policy.Role(strings.ToLower(o.role))
	if role != "" && !slices.Contains(policy.Roles, role) {
		return fmt.Errorf("there is no role %q: choose from %v", o.role, policy.Roles)
	}
	feature, err := p.feature(o.feature)
	if err != nil {
		return err
	}
	loaded, err := p.config()
	if err != nil {
		return err
	}
	builder, err := prompt.Load(p.nax, p.repo.Root, feature, loaded.Settings)
	if err != nil {
		return err
	}
	p.warn(builder.Warnings)
	inputs, err := p.promptInputs(loaded, feature, o.story, role)
	if err != nil {
		return err
	}
	plugins := plugin.New(loaded.Settings.Plugins, p.repo.Root, feature, proc.Mark("prompts").Instance())
	redactor := redactorFor(loaded)
	shown := []shownPrompt{}
	for _, in := range inputs {
		var contextErr error
		if in.Story.ID != "" {
			in.Extra, contextErr = plugins.Context(ctx, in.Story, in.Role)
		}
		built, err := builder.Build(in)
		if err = cmp.Or(context.Cause(ctx), err); err != nil {
			return err
		}
		text, err := plugins.Optimize(ctx, in.Role, built.Full)
		if err != nil {
			text = built.Full
		}
		if err = errors.Join(contextErr, err); err != nil {
			p.warn([]string{err.Error()})
		}
		shown = append(shown, shownPrompt{in.Story.ID, in.Role, redactor.String(text)})
	}
	return show(p.app, shown, func(w io.Writer) error {
		for _, s := range shown {
			say(w, "===== %s, %d bytes =====\n%s", strings.TrimSpace(s.Story+" "+string(s.Role)), len(s.Prompt), s.Prompt)
		}
		return nil
	})
}

// promptInputs describes the calls to show.
func (p *project) promptInputs(loaded *config.Loaded, feature, story string, role policy.Role) ([]prompt.Input, error) {
	switch {
	case role == policy.Planner && story == "":
		spec, err := p.readSpec(feature, "")
		return []prompt.Input{{Role: role, Spec: string(spec), MayAsk: loaded.Settings.Interaction.Triggers[policy.StoryAmbiguity].Enabled}}, err
	case role == policy.Decider:
		return []prompt.Input{{Role: role, Question: "(the question)"}}, nil
	}
	_, stories, err := p.plan(feature)
	if err != nil {
		return nil, err
	} else if role == policy.Router {
		return []prompt.Input{{Role: role, Stories: stories.Stories}}, nil
	}
	common, err := p.promptBasis(loaded, feature, stories)
	if err != nil {
		return nil, err
	} else if role == policy.AcceptanceWriter {
		common.Role, common.Criteria, common.Commands = role, engine.Criteria(stories), loaded.Settings.Quality.Commands
		return []prompt.Input{common}, nil
	}
	return p.storyInputs(loaded, feature, stories, story, role, common)
}

// promptBasis holds the files that a call would start from.
func (p *project) promptBasis(loaded *config.Loaded, feature string, stories *plan.Plan) (prompt.Input, error) {
	in := prompt.Input{IsTest: engine.NewJudge(p.repo, nil, loaded, feature, stories).IsTest}
	tip, _, err := land.Find(p.repo, land.BranchName(feature, stories))
	if err == nil && tip == "" {
		tip, err = p.repo.Resolve("HEAD")
	}
	if err != nil || tip == "" {
		return in, err
	}
	tree, err := p.repo.TreeOf(tip)
	in.Files = engine.Tree{Repo: p.repo, ID: tree}
	return in, err
}

func (p *project) storyInputs(loaded *config.Loaded, feature string, stories *plan.Plan, only string, role policy.Role, in prompt.Input) ([]prompt.Input, error) {
	st, err := p.store()
	if err != nil {
		return nil, err
	}
	router, err := engine.NewRouter(loaded, st, feature)
	rows, rowsErr := st.Stories(feature)
	if err := errors.Join(err, rowsErr); err != nil {
		return nil, err
	}
	known, titles, needs := map[string]store.Story{}, map[string]string{}, stories.Needs()
	for _, row := range rows {
		known[row.ID] = row
	}
	for _, s := range stories.Stories {
		titles[s.ID] = s.Title
	}
	var inputs []prompt.Input
	for _, s := range stories.Stories {
		if only != "" && !strings.EqualFold(s.ID, only) {
			continue
		}
		s.Routing = router.Route(s, known[s.ID].Routing)
		settings := loaded.For(s.Workdir)
		in.Story, in.Commands, in.Done = s, settings.Quality.Commands, nil
		for _, id := range needs[s.ID] {
			if row := known[id]; row.Commit != "" {
				base, _ := p.repo.TreeOf(row.Work.Base)
				changes, _ := p.repo.Diff(base, row.Work.Tree) // without it, the prompt only says less
				in.Done = append(in.Done, prompt.Done{ID: id, Title: titles[id], Files: git.Paths(changes)})
			}
		}
		for _, in.Role = range rolesOf(s.Routing.Strategy, role) {
			call := in
			if call.Role == policy.Reviewer || call.Role == policy.Verifier {
				call.Done, call.Reviews, call.Diff = nil, settings.Review.Checks, "(the story's change)"
			}
			inputs = append(inputs, call)
		}
	}
	if only != "" && len(inputs) == 0 {
		return nil, fmt.Errorf("%s has no story %q: `naxos status -f %[1]s` lists them", feature, only)
	}
	return inputs, nil
}

// rolesOf gives the chosen role, or else those that a story calls when all goes well.
func rolesOf(strategy plan.Strategy, chosen policy.Role) []policy.Role {
	if chosen == "" && (strategy == plan.ThreeSession || strategy == plan.ThreeSessionLite) {
		return []policy.Role{policy.TestWriter, policy.Implementer, policy.Verifier}
	}
	return []policy.Role{cmp.Or(chosen, policy.Implementer)}
}
