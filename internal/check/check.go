// Package check decides when a check runs: within the limit on checks at once, never twice on one tree, and alone
// where a failure needs confirming. Running it is left to step, and judging it to proof.
package check

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sync/semaphore"

	"naxos/internal/oid"
	"naxos/internal/step"
)

// Request asks for the results of some commands on a tree.
type Request struct {
	// Story is who asks, and Purpose says in a few words what the tree is.
	Story, Purpose string
	Site           step.Site
	Tree, Head     oid.ID
	Commands       []step.Command
	// Doubt picks the results that did not pass and that must be confirmed alone before they are believed.
	Doubt func(Result) bool
}

// Result is a command's result, and the circumstances in which it was got.
type Result struct {
	step.Result
	// Crowded is set if other checks ran at the same time. Collides tells Doubt that this has made the command fail.
	Crowded, Collides bool
	// Recovered is set if the command failed, and then passed alone.
	Recovered bool
	confirmed bool
}

// Checker runs a run's checks. It is safe for concurrent use.
type Checker struct {
	runner step.Runner
	logs   string
	ran    func(Request, Result)
	width  int64
	slots  *semaphore.Weighted

	mu         sync.Mutex
	cache      cache
	running    int
	starts     int
	collisions map[string]int // by command line
}

// New gives a Checker that runs up to width checks at once. logs begins the name of each log, and ran is told of
// each result.
func New(runner step.Runner, width int, logs string, ran func(Request, Result)) *Checker {
	return &Checker{
		runner: runner, logs: logs, ran: ran, width: int64(width), slots: semaphore.NewWeighted(int64(width)),
		collisions: map[string]int{},
	}
}

// Run gives a result for each command, in order. If setup fails, it gives only that.
func (c *Checker) Run(ctx context.Context, req Request) ([]Result, error) {
	known, release, err := c.claim(ctx, req)
	if err != nil {
		return nil, err
	}
	defer release()

	missing := slices.DeleteFunc(slices.Clone(req.Commands), func(command step.Command) bool {
		_, ok := known.results[key(command)]
		return ok
	})
	if known.setup == nil && len(missing) > 0 {
		if err := c.fill(ctx, req, known, missing, false); err != nil {
			return nil, err
		}
	}

	var doubted []step.Command
	for _, r := range known.get(req.Commands) {
		r.Collides = c.collided(r.Command) > 0
		// Alone, only tests and installs are likely to end differently a second time.
		chancy := r.Crowded || r.Name.RunsTests() && r.Status == step.Failed || r.Name == step.Setup
		if r.Status != step.Passed && !r.confirmed && chancy && req.Doubt(r) {
			doubted = append(doubted, r.Command)
		}
	}
	if len(doubted) > 0 {
		if known.setup != nil {
			doubted = req.Commands
		}
		if err := c.fill(ctx, req, known, doubted, true); err != nil {
			return nil, err
		}
	}
	return known.get(req.Commands), nil
}

// fill runs commands, after the build that they may depend on, and notes their results.
func (c *Checker) fill(ctx context.Context, req Request, known *tree, commands []step.Command, confirm bool) error {
	if first := req.Commands[0]; first.Name == step.Build && commands[0].Name != step.Build {
		commands = append([]step.Command{first}, commands...)
	}
	results, _, err := c.execute(ctx, req, commands, confirm, false)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	known.setup = nil
	for _, r := range results {
		before, seen := known.results[key(r.Command)]
		r.confirmed = confirm
		r.Recovered = seen && before.Status != step.Passed && r.Status == step.Passed
		if r.Recovered && before.Crowded {
			c.collisions[r.Line]++
		}
		if r.Name == step.Setup {
			known.setup = &r
		} else {
			known.results[key(r.Command)] = r
			c.cache.weigh(known, r)
		}
	}
	return nil
}

// Edit runs commands that change files, and gives the tree that they leave. A failure among others is tried
// again alone if req.Doubt picks it.
func (c *Checker) Edit(ctx context.Context, req Request) ([]Result, oid.ID, error) {
	results, tree, err := c.execute(ctx, req, req.Commands, false, true)
	if err == nil && tree == req.Tree &&
		slices.ContainsFunc(results, func(r Result) bool { return r.Status != step.Passed && r.Crowded && req.Doubt(r) }) {
		return c.execute(ctx, req, req.Commands, true, true)
	}
	return results, tree, err
}

func (c *Checker) execute(ctx context.Context, req Request, commands []step.Command, alone, keep bool) ([]Result, oid.ID, error) {
	weight := int64(1)
	if alone || c.collides(commands) {
		weight = c.width
	}
	if err := c.slots.Acquire(ctx, weight); err != nil {
		return nil, "", context.Cause(ctx)
	}
	c.mu.Lock()
	c.running++
	c.starts++
	crowded, start := c.running > 1, c.starts
	c.mu.Unlock()

	ran, err := c.runner.Check(ctx, step.Check{
		Site: req.Site, Tree: req.Tree, Head: req.Head, Commands: commands, Keep: keep, Log: c.logs + strconv.Itoa(start),
	})

	c.mu.Lock()
	c.running--
	crowded = crowded || c.starts != start
	c.mu.Unlock()
	c.slots.Release(weight)

	if err != nil {
		return nil, "", fmt.Errorf("check %s: %w", req.Purpose, err)
	}
	results := make([]Result, len(ran.Results))
	for i, r := range ran.Results {
		results[i] = Result{Result: r, Crowded: crowded}
		c.ran(req, results[i])
	}
	return results, ran.Tree, nil
}

// collides reports whether one of the commands has failed among others so often that it is better run alone at once.
func (c *Checker) collides(commands []step.Command) bool {
	const often = 2
	return slices.ContainsFunc(commands, func(command step.Command) bool { return c.collided(command) >= often })
}

func (c *Checker) collided(command step.Command) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.collisions[command.Line]
}

// claim gives what is known about the request's tree, for the caller alone until release.
func (c *Checker) claim(ctx context.Context, req Request) (known *tree, release func(), err error) {
	c.mu.Lock()
	known = c.cache.get(place{req.Tree, req.Site.Workdir})
	c.mu.Unlock()
	select {
	case known.turn <- struct{}{}:
		return known, func() { <-known.turn }, nil
	case <-ctx.Done():
		return nil, nil, context.Cause(ctx)
	}
}
