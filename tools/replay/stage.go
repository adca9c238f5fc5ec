package main

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"naxos/internal/plain"
	"naxos/internal/proc"
)

type outcome string

const (
	testsAlone outcome = "tests alone"
	reviewer   outcome = "reviewer"
	person     outcome = "person"
	// refused is for a change whose checks fail, and leftOut for one whose base is no place to start from.
	refused outcome = "refused"
	leftOut outcome = "left out"
)

var (
	//go:embed prepare.sh
	prepareScript string
	//go:embed agent.sh
	agentScript string
)

// stage is a clone with a home of its own. All changes share it, and so share Go's build cache.
type stage struct {
	root, repo, naxos string
	env               []string
}

func newStage(ctx context.Context, root string) (*stage, error) {
	s := &stage{root: root, repo: filepath.Join(root, "repo"), naxos: filepath.Join(root, "naxos")}
	caches, err := output(ctx, ".", os.Environ(), "sh", "-ec",
		`go build -o "$1/naxos" ./cmd/naxos; git clone -qs . "$1/repo"; go env GOROOT GOCACHE GOMODCACHE`, "sh", root)
	if err != nil {
		return nil, err
	}
	dirs := strings.Split(caches, "\n")
	// The user's own tools are left off the path, since they may need the user's home.
	s.env = []string{
		"HOME=" + root, "STAGE=" + root, "PATH=" + dirs[0] + "/bin:/usr/bin:/bin", "GOCACHE=" + dirs[1], "GOMODCACHE=" + dirs[2],
		"GOPROXY=off", "GOFLAGS=-buildvcs=false", "CGO_ENABLED=0",
	}
	return s, os.WriteFile(filepath.Join(root, "agent.sh"), []byte(agentScript), 0o600)
}

var reason = regexp.MustCompile(`(?:not proven by tests alone|refused|naxos): (.*)`)

// play runs a change as a story with one attempt, and gives the first reason that naxos had to hesitate.
func (s *stage) play(ctx context.Context, c change) (_ outcome, why string, _ error) {
	feature := c.commit + "-" + strings.ReplaceAll(c.dir, "/", "-")
	if _, err := output(ctx, s.repo, s.env, append([]string{"sh", "-ec", prepareScript, "sh", feature, c.commit, c.dir}, c.files...)...); err != nil {
		return "", "", err
	}
	var said bytes.Buffer
	err := proc.Run(ctx, proc.Spec{
		Argv: []string{s.naxos, "run", "-f", feature, "--no-wait"}, Dir: s.repo, Env: s.env, Stdout: &said, Stderr: &said,
	})
	if match := reason.FindStringSubmatch(said.String()); match != nil {
		why = plain.Line(match[1], 200)
	}
	_, unreviewed := os.Stat(filepath.Join(s.root, feature+".reviewed"))
	_, unstarted := os.Stat(filepath.Join(s.root, feature+".started"))
	exit, exited := errors.AsType[*proc.ExitError](err)
	switch {
	case err != nil && (!exited || ctx.Err() != nil):
		return "", "", err
	case unstarted != nil:
		return leftOut, why, nil
	case exited && exit.Code == 3:
		return person, why, nil
	case !strings.Contains(said.String(), "landed as"):
		return refused, why, nil
	case unreviewed == nil:
		return reviewer, why, nil
	}
	return testsAlone, why, nil
}

func output(ctx context.Context, dir string, env []string, argv ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	if err := proc.Run(ctx, proc.Spec{Argv: argv, Dir: dir, Env: env, Stdout: &stdout, Stderr: &stderr}); err != nil {
		return "", fmt.Errorf("%s: %w: %s", argv[0], err, stderr.String())
	}
	return stdout.String(), nil
}
