package deliver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"naxos/internal/engine"
	"naxos/internal/git"
	"naxos/internal/plain"
	"naxos/internal/proc"
)

// CanPropose says why no pull request could be opened, as far as that shows without the network.
func CanPropose(repo *git.Repo) (blockers []error) {
	if _, err := proc.LookPath("gh"); err != nil {
		blockers = append(blockers, errors.New("--pr needs the GitHub CLI, and gh is not on PATH: install it from https://cli.github.com, and run `gh auth login`"))
	}
	var remotes strings.Builder
	if err := repo.Run(context.Background(), git.Command{Args: []string{"remote"}, Stdout: &remotes}); err != nil || remotes.Len() == 0 {
		blockers = append(blockers, errors.Join(err, errors.New("--pr needs a remote to push to: add one with `git remote add origin URL`")))
	}
	return blockers
}

// Proposal is what a pull request is to say.
type Proposal struct {
	// Body is Markdown.
	Body string
	// Draft marks a feature that is not complete.
	Draft bool
	// Mark is the run's, so that gh ends with it.
	Mark proc.Mark
}

// Propose pushes the feature's branch, and creates its pull request or updates the one that is open.
func Propose(ctx context.Context, e *engine.Engine, p Proposal) error {
	d, err := open(e)
	if err != nil {
		return err
	}
	if d.branch.Tip == d.branch.Origin {
		return d.done("nothing has landed on %s, so there is no pull request", d.Branch)
	}
	if err := d.confirm(ctx, fmt.Sprintf("push %s for a pull request", d.Branch)); err != nil {
		return err
	}
	const patience = 10 * time.Minute
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("no end after %s", patience))
	defer cancel()
	remote, err := d.Repo.Push(ctx, d.Branch)
	if err != nil {
		return fmt.Errorf("push %s: %s\nThe work is safe on that branch; the same command tries again", d.Branch, d.Redact(err.Error()))
	}
	url, err := forge{d, p}.propose(ctx)
	if err != nil {
		return fmt.Errorf("%s is pushed to %s, but its pull request is not up to date: %w", d.Branch, remote, err)
	}
	state := "ready for review"
	if p.Draft {
		state = "a draft"
	}
	return d.done("pushed %s to %s; its pull request is %s: %s", d.Branch, remote, state, url)
}

// forge is GitHub, by way of gh.
type forge struct {
	delivery
	Proposal
}

type pullRequest struct {
	Number                     int
	URL                        string
	IsDraft, IsCrossRepository bool
}

func (f forge) propose(ctx context.Context) (url string, err error) {
	const bodyLimit = 60_000 // GitHub refuses more than 65,536 characters
	body := plain.Clip(f.Redact(f.Body), bodyLimit)
	pr, found, err := f.find(ctx)
	if err != nil {
		return "", err
	}
	if !found {
		args := []string{"create", "--head", f.Branch, "--title", f.Feature, "--body-file", "-"}
		if f.branch.From != "" {
			args = append(args, "--base", f.branch.From)
		}
		if f.Draft {
			args = append(args, "--draft")
		}
		url, err := f.gh(ctx, body, args...)
		return plain.Line(url, 300), err
	}
	number := strconv.Itoa(pr.Number)
	if _, err = f.gh(ctx, body, "edit", number, "--body-file", "-"); err == nil && pr.IsDraft != f.Draft {
		args := []string{"ready", number}
		if f.Draft {
			args = append(args, "--undo")
		}
		_, err = f.gh(ctx, "", args...)
	}
	return pr.URL, err
}

// find gives the branch's open pull request. One from a stranger's fork may have a branch of the same name.
func (f forge) find(ctx context.Context) (pullRequest, bool, error) {
	out, err := f.gh(ctx, "", "list", "--head", f.Branch, "--state", "open", "--json", "number,url,isDraft,isCrossRepository")
	if err != nil || out == "" {
		return pullRequest{}, false, err
	}
	var open []pullRequest
	if err := json.Unmarshal([]byte(out), &open); err != nil {
		return pullRequest{}, false, fmt.Errorf("gh pr list printed %q: %w", plain.Line(out, 100), err)
	}
	if open = slices.DeleteFunc(open, func(pr pullRequest) bool { return pr.IsCrossRepository }); len(open) == 0 {
		return pullRequest{}, false, nil
	}
	return open[0], true, nil
}

// gh runs `gh pr`. It gets the whole environment, as the forge's token is meant for it.
func (f forge) gh(ctx context.Context, input string, args ...string) (string, error) {
	stdout, stderr := proc.NewTail(1<<20), proc.NewTail(2<<10)
	if err := proc.Run(ctx, proc.Spec{
		Argv: append([]string{"gh", "pr"}, args...), Dir: f.Repo.Root, Env: append(os.Environ(), "GH_PROMPT_DISABLED=1", "NO_COLOR=1", "CLICOLOR_FORCE=0"),
		Stdin: strings.NewReader(input), Stdout: stdout, Stderr: stderr, Mark: f.Mark,
	}); err != nil {
		return "", fmt.Errorf("gh pr %s: %w: %s", args[0], err, f.Redact(strings.TrimSpace(stderr.String())))
	}
	return strings.TrimSpace(stdout.String()), nil
}
