package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"naxos/internal/check"
	"naxos/internal/config"
	"naxos/internal/git"
	"naxos/internal/land"
	"naxos/internal/oid"
	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/prompt"
	"naxos/internal/proof"
	"naxos/internal/store"
	"naxos/internal/toolchain"
)

// Job is a plan to run.
type Job struct {
	Plan  *plan.Plan
	Graph *plan.Graph
	// RetryFailed starts the failed stories afresh.
	RetryFailed bool
	// SkipPrecheck runs on a branch whose checks fail, for a story to turn them green.
	SkipPrecheck bool
	// NoContext keeps the project's files out of prompts.
	NoContext bool
	// MaxCalls, if set, is how many calls the run may make for its stories.
	MaxCalls int64
}

// PrecheckError says why nothing could run.
type PrecheckError struct{ Problems []error }

func (e *PrecheckError) Error() string { return errors.Join(e.Problems...).Error() }

// feature is a run of a plan.
type feature struct {
	*Engine
	job    Job
	plan   *plan.Plan
	graph  *plan.Graph
	router *Router
	judge  *proof.Judge
	queue  *land.Queue
	asks   map[policy.Trigger]bool
	origin oid.ID

	workers *semaphore.Weighted
	pause   gate
	woken   chan struct{}
	calls   atomic.Int64
	// testable are the criteria that acceptance is to test, set before it starts.
	testable []prompt.Criterion

	branchMu sync.Mutex
	branch   store.Branch

	schedule
}

// Run takes the plan's stories as far as they can go. It gives nil only if all have passed.
func (e *Engine) Run(ctx context.Context, job Job) error {
	ctx, stop := e.abortable(ctx)
	defer stop()
	f := &feature{
		Engine: e, job: job, plan: job.Plan, graph: job.Graph, asks: map[policy.Trigger]bool{}, judge: e.Judge(job.Plan),
		workers: semaphore.NewWeighted(int64(e.run.Parallel)), woken: make(chan struct{}, 1),
	}
	f.judge.RedBase = job.SkipPrecheck
	for trigger, settings := range e.settings.Interaction.Triggers {
		f.asks[trigger] = settings.Enabled
	}
	var err error
	if f.router, err = NewRouter(e.Config, e.Store, e.Feature); err != nil {
		return err
	}
	if err := f.start(ctx); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	err = f.loop(ctx)
	if err = errors.Join(err, f.rest()); err != nil {
		return err
	}
	return f.verdict(ctx)
}

// Judge gives the judge of a plan's changes in this run.
func (e *Engine) Judge(p *plan.Plan) *proof.Judge {
	return NewJudge(e.Repo, e.checker, e.Config, e.Feature, p)
}

// NewJudge gives the judge of a plan's changes.
func NewJudge(repo *git.Repo, checker *check.Checker, c *config.Loaded, feature string, p *plan.Plan) *proof.Judge {
	return &proof.Judge{
		Repo: repo, Checker: checker, Config: c, Feature: feature, Hook: repo.Hook("pre-commit"),
		Workdirs: packages(repo, c, p),
	}
}

// packages gives the folders that the settings or the stories name. Where there are any, it adds those whose own
// files imply the test command that they would get, since a story may break a package that nothing names.
func packages(repo *git.Repo, c *config.Loaded, p *plan.Plan) []string {
	named := append(slices.Collect(maps.Keys(c.Packages)), Workdirs(p.Stories)...)
	if !slices.ContainsFunc(named, func(dir string) bool { return dir != "" }) {
		return named
	}
	return append(named, slices.DeleteFunc(toolchain.Packages(os.DirFS(repo.Root)), func(dir string) bool {
		test := c.For(dir).Quality.Commands.Test
		return test != "" && test != toolchain.Detect(os.DirFS(filepath.Join(repo.Root, dir))).Commands.Test
	})...)
}

// Workdirs gives the folders that stories work in, where "" is the root.
func Workdirs(stories []plan.Story) []string {
	dirs := make([]string, len(stories))
	for i, s := range stories {
		dirs[i] = s.Workdir
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// Signs reports whether commits are to be signed.
func (e *Engine) Signs() bool {
	if sign := e.settings.Git.Sign; sign != nil {
		return *sign
	}
	return e.Repo.Config("commit.gpgsign", "bool") == "true"
}

// start brings the store, the plan and the branch into agreement, and makes sure that stories can land at all.
func (f *feature) start(ctx context.Context) error {
	if err := f.Store.Append(store.Event{Feature: f.Feature, Kind: store.RunStarted, Message: fmt.Sprintf(
		"%s: %s, landing on %s, %d at once", f.Feature, plain.Count(len(f.plan.Stories), "story", "stories"), f.Branch, f.run.Parallel,
	)}); err != nil {
		return err
	}
	if err := f.load(ctx); err != nil {
		return err
	}
	found, err := f.findBranch()
	if err != nil {
		return err
	}
	f.origin = f.branch.Origin
	f.queue = land.NewQueue(f.Repo, f.Feature, f.Branch, f.branch.Tip, f.Signs(), f.judge.Merged)
	if err := f.reconcile(); err != nil {
		return err
	}
	if err := f.survey(ctx); err != nil {
		return err
	}
	if err := f.placeBranch(found); err != nil {
		return err
	}
	if err := f.consultRouters(ctx); err != nil {
		return err
	}
	return f.arrange()
}

// survey runs the checks on the branch, before any agent is paid.
func (f *feature) survey(ctx context.Context) error {
	var open []plan.Story
	for _, s := range f.order {
		if s.state.End == nil && !closes(s.ID) {
			open = append(open, s.Story)
		}
	}
	if len(open) == 0 {
		return nil
	}
	if f.Hooks != nil {
		if err := f.Hooks.Sync(ctx); err != nil {
			return err
		}
	}
	health, err := f.judge.Survey(ctx, f.branch.Tip, Workdirs(open))
	if err != nil {
		return err
	}
	if len(health.Problems) > 0 && !f.job.SkipPrecheck {
		return &PrecheckError{health.Problems}
	}
	if f.branch.Red, f.untested = health.Red, health.Untested; len(health.Red) > 0 {
		f.Notice(store.Warn, "", "these tests already fail, and may go on failing while stories land: %s", plain.List(health.Red, 10))
	}
	return nil
}

// rest leaves no story looking busy, and the plan up to date.
func (f *feature) rest() error {
	err := f.update(func(tx *store.Tx) {
		for _, s := range f.order {
			if s.row.Status == plan.InProgress {
				s.save(tx, plan.Pending, "")
			}
			s.status = s.row.Status
		}
	})
	return errors.Join(err, f.mirror.flush(true))
}

// verdict says why the feature is not done, if it is not.
func (f *feature) verdict(ctx context.Context) error {
	counts := map[plan.Status]int{}
	for _, s := range f.order {
		if !s.rules.Fix && !closes(s.ID) && !s.satisfied() {
			counts[s.status]++
		}
	}
	var reasons []string
	for _, status := range []plan.Status{plan.Failed, plan.Skipped, plan.Blocked, plan.Paused, plan.Pending} {
		if counts[status] > 0 {
			reasons = append(reasons, fmt.Sprintf("%s %s", plain.Count(counts[status], "story", "stories"), status))
		}
	}
	for _, s := range f.closers {
		if s.status != plan.Passed && len(reasons) == 0 {
			reasons = append(reasons, fmt.Sprintf("%s %s: %s", s.row.Stage, s.status, plain.Line(s.row.Reason, 300)))
		}
	}
	if f.broke {
		reasons = append(reasons, errOutOfBudget.Error()+": raise execution.costLimit to go on")
	}
	if len(reasons) == 0 && len(f.branch.Red) > 0 {
		if err := f.recheckRed(ctx); err != nil {
			return err
		}
	}
	if len(f.branch.Red) > 0 {
		reasons = append(reasons, "these tests failed before the feature, and still do (mend them, or list them in quality.knownFailures): "+
			plain.List(f.branch.Red, 20))
	}
	if len(reasons) > 0 {
		return &Stop{store.Failed, plain.List(reasons, len(reasons))}
	}
	return nil
}

func (f *feature) recheckRed(ctx context.Context) error {
	health, err := f.judge.Survey(ctx, f.queue.Tip(), Workdirs(f.plan.Stories))
	if err != nil {
		return err
	}
	f.branch.Red = health.Red
	return f.update(f.noteTip)
}

func (f *feature) noteTip(tx *store.Tx) {
	f.branchMu.Lock()
	defer f.branchMu.Unlock()
	f.branch.Tip = f.queue.Tip()
	store.BranchOf(f.Feature).Put(tx, f.branch)
}

// findBranch settles where the feature's branch is to be, and gives where it is now, if it exists.
func (f *feature) findBranch() (found oid.ID, err error) {
	known, _, err := store.BranchOf(f.Feature).Get(f.Store)
	if err != nil {
		return "", err
	}
	start, err := land.Start(f.Repo, f.Branch, known, f.anyLanded())
	f.branch = start.Branch
	if start.Note != "" {
		f.Notice(store.Info, "", "%s", start.Note)
	}
	return start.Found, err
}

// placeBranch makes the branch only now, so that a failed precheck does not pin it to a commit that needs a fix.
func (f *feature) placeBranch(found oid.ID) error {
	if found != f.branch.Tip {
		if err := f.Repo.Advance(f.Branch, found, f.branch.Tip); err != nil {
			if _, inTheWay := errors.AsType[*git.InTheWayError](err); !inTheWay {
				err = fmt.Errorf("make the branch %s: %w; to use another name, set branchName in the plan", f.Branch, err)
			}
			return &PrecheckError{[]error{err}}
		}
	}
	return f.update(f.noteTip)
}

func (f *feature) anyLanded() bool {
	return slices.ContainsFunc(f.plan.Stories, func(s plan.Story) bool {
		commit := f.stories[s.ID].row.Commit
		return commit != "" && f.mirror.state.Edit(s, true) == ""
	})
}
