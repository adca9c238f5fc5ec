package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"naxos/internal/config"
	"naxos/internal/git"
	"naxos/internal/plan"
	"naxos/internal/store"
)

// project is the repository that a command works on.
type project struct {
	*app
	repo *git.Repo
	nax  plan.Dir

	opened *store.Store
}

// withProject makes a command's body out of one that needs the project.
func (a *app) withProject(run func(cmd *cobra.Command, p *project, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		p, err := a.project()
		if err != nil {
			return err
		}
		defer p.close()
		return run(cmd, p, args)
	}
}

func (a *app) project() (*project, error) {
	dir, err := filepath.Abs(a.dir)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(dir); err != nil {
		return nil, fmt.Errorf("--dir: %w", err)
	}
	repo, err := git.Open(dir)
	if err != nil {
		return nil, err
	}
	return &project{app: a, repo: repo, nax: plan.FindDir(repo.Root)}, nil
}

func (p *project) close() {
	p.repo.Close()
	if p.opened != nil {
		_ = p.opened.Close() // every change has been committed
	}
}

func (p *project) store() (s *store.Store, err error) {
	if p.opened == nil {
		p.opened, err = store.Open(store.Dir(p.repo.Dir))
	}
	return p.opened, err
}

// userDir is the folder of the user's own settings, and "" if they have no home.
func userDir() string {
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".nax")
}

func (p *project) source() config.Source {
	if p.impersonal {
		return config.Source{Dir: p.nax, Getenv: func(string) string { return "" }, Tracked: p.repo.Tracked}
	}
	return config.Source{Dir: p.nax, Home: userDir(), Profile: p.profile, Getenv: os.Getenv, Tracked: p.repo.Tracked}
}

func (p *project) config() (*config.Loaded, error) { return config.Load(p.source()) }

// featureFlag adds -f to a command.
func (a *app) featureFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVarP(name, "feature", "f", "", "the feature's `name`; not needed where there is only one")
	_ = cmd.RegisterFlagCompletionFunc("feature", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		var names []string
		if p, err := a.project(); err == nil {
			defer p.close()
			names, _ = p.nax.Features()
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	})
}

// feature gives the feature that -f names, or the only one. It need not exist.
func (p *project) feature(name string) (string, error) {
	if name != "" {
		return name, plan.CheckName(name)
	}
	names, err := p.nax.Features()
	switch {
	case err != nil:
		return "", err
	case len(names) == 0:
		return "", errors.New("there is no feature yet: make one with `naxos plan -f NAME --from spec.md` or `naxos features create NAME`")
	case len(names) > 1:
		return "", fmt.Errorf("say which feature, with -f: %s", strings.Join(names, ", "))
	}
	return names[0], plan.CheckName(names[0])
}

// plan reads the plan of the feature that -f names.
func (p *project) plan(name string) (feature string, loaded *plan.Plan, err error) {
	if feature, err = p.feature(name); err != nil {
		return "", nil, err
	}
	loaded, err = plan.Load(p.nax.PlanPath(feature))
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is no plan at %s: write one, or make one with `naxos plan -f %s --from spec.md` or `naxos import FILE -f %[2]s`",
			p.relative(p.nax.PlanPath(feature)), feature)
		if names, _ := p.nax.Features(); len(names) > 0 && !slices.Contains(names, feature) {
			err = fmt.Errorf("%w (the features are: %s)", err, strings.Join(names, ", "))
		}
	}
	return feature, loaded, err
}

// relative shortens a path in the project for people.
func (p *project) relative(path string) string {
	if short, err := filepath.Rel(p.repo.Root, path); err == nil && filepath.IsLocal(short) {
		return short
	}
	return path
}
