package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"

	"naxos/internal/agent"
	"naxos/internal/git"
	"naxos/internal/money"
	"naxos/internal/oid"
	"naxos/internal/policy"
	"naxos/internal/step"
)

// world is a step.Runner whose agents and test suite exist only as edits to, and readings of, real git trees.
// A test file holds the path of a file that must exist, or with a "!" of one that must not.
type world struct {
	repo    *git.Repo
	stories []string

	mu     sync.Mutex
	random *rand.Rand
	// fuse is the number of steps until the run is interrupted, or until a step dies as it would in a crash.
	fuse      int
	interrupt func()
	spent     money.USD
	results   map[string]step.CallResult
	faults    []string
}

var errCrash = errors.New("the simulated run crashed")

func (w *world) roll(n int) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.random.IntN(n)
}

// burn counts a step, and reports whether the run crashes in it.
func (w *world) burn() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.fuse--; w.fuse == 0 && w.random.IntN(2) == 0 {
		w.interrupt()
		return false
	}
	return w.fuse == 0
}

func (w *world) Call(ctx context.Context, call step.Call, _ step.Observer) (step.CallResult, error) {
	crash := w.burn()
	result, err := w.act(call)
	if ctx.Err() != nil {
		result.Outcome = policy.Interrupted
	}
	if result.Cost = money.USD(w.roll(30)) / 100; result.Cost >= call.Budget {
		result.Cost, result.Outcome = call.Budget, policy.OutOfBudget
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, again := w.results[call.ID]; again {
		w.faults = append(w.faults, "the call "+call.ID+" was made twice")
	}
	w.results[call.ID], w.spent = result, w.spent+result.Cost
	if crash {
		return step.CallResult{}, errCrash
	}
	return result, err
}

func (w *world) Resume(_ context.Context, call step.Call, _ step.Observer) (step.CallResult, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.results[call.ID], nil
}

func (w *world) act(call step.Call) (step.CallResult, error) {
	result := step.CallResult{Result: agent.Result{Outcome: policy.Finished}, Work: call.From}
	if !call.Role.Edits() {
		// It vouches for all that it can, without a quote from the story.
		answers := []string{`{"findings": []}`, `{"findings": []}`, `{"findings": [{"severity": "blocker", "message": "no"}]}`, `{}`}
		result.Answer = json.RawMessage(answers[w.roll(len(answers))])
		return result, nil
	}
	code, test := "src/"+call.Story, "tests/"+call.Story
	files := map[string]string{code: call.Story, test: code, "src/seed": "seed", "tests/seed": "src/seed"}
	switch w.roll(16) {
	case 0:
		files = nil
	case 1:
		files[test] = "src/never"
	case 2:
		files[test] = "src/seed" // it passes without the change
	case 3:
		files["src/seed"], files["tests/seed"] = "", ""
	case 4:
		files[test] += "\n!src/" + w.stories[w.roll(len(w.stories))] // green alone, perhaps, and red together
	case 5, 6:
		files["shared"] = call.Story
	case 7:
		result.Outcome, result.Question.Text = policy.Asked, fmt.Sprint("Which of ", w.roll(1000))
	case 8:
		result.Outcome = []policy.Outcome{policy.Crashed, policy.TimedOut, policy.Overflowed}[w.roll(3)]
	}
	switch call.Role {
	case policy.TestWriter:
		files = map[string]string{test: files[test]}
	case policy.Resolver:
		if files != nil {
			files["shared"] = "resolved by " + call.Story
		}
	}
	var err error
	if result.Work.Tree, err = edit(w.repo, call.From.Tree, files); err == nil && result.Work.Tree != call.From.Tree {
		result.Work.Commit, err = w.repo.Commit(result.Work.Tree, "Work", call.From.Base)
	}
	return result, err
}

// edit writes files, and removes those whose text is empty.
func edit(repo *git.Repo, tree oid.ID, files map[string]string) (oid.ID, error) {
	edits := map[string]git.Entry{}
	for name, text := range files {
		if edits[name] = (git.Entry{}); text != "" {
			id, err := repo.WriteBlob([]byte(text + "\n"))
			if err != nil {
				return "", err
			}
			edits[name] = git.Entry{Mode: git.File, ID: id}
		}
	}
	return repo.Edit(tree, edits)
}

func (w *world) Check(ctx context.Context, check step.Check) (step.CheckResult, error) {
	if w.burn() {
		return step.CheckResult{}, errCrash
	}
	result := step.Result{Command: check.Commands[0], Status: step.Passed}
	if failing := w.failing(check.Tree); failing != "" {
		result.Status, result.Output = step.Failed, "failed: "+failing
	}
	return step.CheckResult{Results: []step.Result{result}}, context.Cause(ctx)
}

// failing gives a test that fails on the tree, if any does.
func (w *world) failing(tree oid.ID) string {
	files := git.FS{Repo: w.repo, Tree: tree}
	tests, _ := files.ReadDir("tests")
	for _, test := range tests {
		text, _ := files.ReadFile("tests/" + test.Name())
		for _, line := range strings.Fields(string(text)) {
			path, forbidden := strings.CutPrefix(line, "!")
			if _, err := files.Stat(path); (err == nil) == forbidden {
				return "tests/" + test.Name()
			}
		}
	}
	return ""
}
