package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"naxos/internal/check"
	"naxos/internal/config"
	"naxos/internal/git"
	"naxos/internal/oid"
	"naxos/internal/plain"
	"naxos/internal/step"
	"naxos/internal/toolchain"
)

// trial is a command that the project's files imply, and how it fared.
type trial struct {
	Name    step.Name `json:"name"`
	Command string    `json:"command"`
	Kept    bool      `json:"kept"`
	// Note says why it was left out, or what to know of one that was kept.
	Note   string `json:"note,omitempty"`
	Output string `json:"output,omitempty"`
	// unprepared is set if setup failed, so that it never ran.
	unprepared bool
}

const noTestsYet = "there are no tests yet"

// trials lists the commands that are set, each after the one that it serves.
func trials(c config.Commands) []trial {
	return slices.DeleteFunc([]trial{
		{Name: step.Build, Command: c.Build}, {Name: step.Typecheck, Command: c.Typecheck},
		{Name: step.Lint, Command: c.Lint}, {Name: step.Test, Command: c.Test},
		{Name: step.LintFix, Command: c.LintFix}, {Name: step.FormatFix, Command: c.FormatFix}, {Name: step.TestScoped, Command: c.TestScoped},
	}, func(t trial) bool { return t.Command == "" })
}

// tryCommands finds a folder's commands, and tries them where and as a run would.
func (p *project) tryCommands(ctx context.Context, loaded *config.Loaded, workdir string, s *starter) error {
	inCheckout := toolchain.Detect(os.DirFS(filepath.Join(p.repo.Root, workdir)))
	if inCheckout.Commands == (config.Commands{}) {
		note := "No check was found. If the project has tests, set quality.commands.test; if not, its first story brings them."
		if packages := toolchain.Packages(os.DirFS(p.repo.Root)); workdir == "" && len(packages) > 0 {
			note = fmt.Sprintf("The root has no checks, but these packages do: %s. Run `naxos init --package %s` for each, and give each story its package as its workdir.",
				plain.List(packages, 10), packages[0])
		}
		s.Language, s.Notes = inCheckout.Language, append(s.Notes, note)
		return nil
	}
	if err := p.repo.CheckIdentity(); err != nil { // a workspace is a repository that can commit
		return err
	}
	req := check.Request{Purpose: "a clean copy", Site: step.SiteFor(loaded.For(workdir), "", workdir), Doubt: func(check.Result) bool { return false }}
	var err error
	if req.Head, err = p.repo.Resolve("HEAD"); err == nil && req.Head != "" {
		req.Tree, err = p.repo.TreeOf(req.Head)
	}
	if err == nil && (req.Head == "" || toolchain.Detect(git.FS{Repo: p.repo, Tree: req.Tree, Dir: workdir}) != inCheckout) {
		s.Notes = append(s.Notes, "The commands were tried with your uncommitted files. Commit them, as a run starts from HEAD.")
		req.Head, req.Tree, err = p.snapshot()
	}
	if err != nil {
		return err
	}
	s.Language, s.Setup, s.Commands = inCheckout.Language, inCheckout.Setup, trials(inCheckout.Commands)
	say(p.stderr, "Trying %s on a clean copy of the %s.", plain.Count(len(s.Commands), "command", "commands"), strings.TrimSpace(s.Language+" project"))
	return p.withChecker(loaded, func(checker *check.Checker) error {
		passed := map[step.Name]trial{}
		for i := range s.Commands {
			t := &s.Commands[i]
			if i > 0 && s.Commands[i-1].unprepared {
				t.Note, t.unprepared = s.Commands[i-1].Note, true
				continue
			}
			say(p.stderr, "  %s", t.Command)
			if err := p.try(ctx, checker, req, t, passed); err != nil {
				return err
			} else if t.Kept {
				passed[t.Name] = *t
			}
		}
		return nil
	})
}

func (p *project) try(ctx context.Context, checker *check.Checker, req check.Request, t *trial, passed map[step.Name]trial) (err error) {
	if t.Name == step.LintFix && !passed[step.Lint].Kept {
		t.Note = "there is no lint command for it to serve"
		return nil
	}
	if build := passed[step.Build]; build.Kept {
		req.Commands = []step.Command{{Name: step.Build, Line: build.Command}}
	}
	req.Commands = append(req.Commands, step.Command{Name: t.Name, Line: t.Command})
	var results []check.Result
	left := req.Tree
	if t.Name == step.LintFix || t.Name == step.FormatFix {
		results, left, err = checker.Edit(ctx, req)
	} else {
		results, err = checker.Run(ctx, req)
	}
	if err != nil {
		return err
	}
	r := results[len(results)-1]
	red, ran := redTests(r)
	switch {
	case r.Status == step.Passed && left != req.Tree:
		t.Note = "it changes files as they are, and those changes would land in a story's commit"
	case r.Status == step.Passed:
		t.Kept = true
	case len(red) > 0:
		t.Kept, t.Note = true, "these tests fail, so mend them or list them in quality.knownFailures: "+plain.List(red, 5)
	case r.Name == step.Test && ran == 0 && !p.hasTests(req):
		t.Kept, t.Note = r.Status != step.Failed, noTestsYet
	default:
		t.Note, t.Output = fmt.Sprintf("it does not pass: %s", r.Why), strings.TrimSpace(plain.Clip(r.Output, 600))
		if t.unprepared = r.Name == step.Setup; t.unprepared {
			t.Note = fmt.Sprintf("`%s` fails before it; mend that, or set workspace.setup", r.Line)
		}
	}
	return nil
}

// redTests names the failing tests, if they are all that is wrong, and counts all tests.
func redTests(r check.Result) (red []string, all int) {
	if r.Report == nil || len(r.Report.Broken) > 0 {
		return nil, 0
	}
	for _, test := range r.Report.Tests {
		if step.Red(test) {
			red = append(red, test.ID())
		}
	}
	return red, len(r.Report.Tests)
}

func (p *project) hasTests(req check.Request) bool {
	folder, _ := p.repo.Lookup(req.Tree, req.Site.Workdir)
	files, err := p.repo.Files(folder.ID)
	return err != nil || slices.ContainsFunc(files, toolchain.TestFiles(nil))
}

// snapshot gives the checkout as `git add -A && git commit` would have it. It touches no ref, and not the user's index.
func (p *project) snapshot() (commit, tree oid.ID, err error) {
	scratch, err := os.MkdirTemp("", "naxos-init-")
	if err != nil {
		return "", "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	w := git.Worktree{Repo: p.repo, Dir: p.repo.Root, Index: filepath.Join(scratch, "index"), Excludes: filepath.Join(scratch, "ignore")}
	written := os.WriteFile(w.Excludes, []byte(strings.Join(append([]string{".env"}, toolchain.Installed...), "\n")), 0o600)
	if tree, err = w.Snapshot(); cmp.Or(written, err) != nil {
		return "", "", cmp.Or(written, err)
	}
	commit, err = p.repo.Commit(tree, "The checkout")
	return commit, tree, err
}
