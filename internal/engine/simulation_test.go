package engine_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"naxos/internal/ask"
	"naxos/internal/config"
	"naxos/internal/engine"
	"naxos/internal/git"
	"naxos/internal/land"
	"naxos/internal/money"
	"naxos/internal/plan"
	"naxos/internal/plugin"
	"naxos/internal/policy"
	"naxos/internal/prompt"
	"naxos/internal/step"
	"naxos/internal/store"
	"naxos/internal/textfile"
)

var seeds = flag.Int("seeds", 24, "how many random plans to simulate")

// TestSimulation runs random plans through the real engine, policy, proof, merge queue, store and git, with agents
// that fail, cheat and collide at random, a person who answers at random, and crashes and interruptions.
// A seed fixes the plan and the dice; the order in which parallel stories roll them is up to the scheduler.
func TestSimulation(t *testing.T) {
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			s := newSimulation(t, seed)
			for runs := 0; ; runs++ {
				if runs > 300 {
					t.Fatal("the feature never ends")
				}
				err := s.run()
				stop, stopped := errors.AsType[*engine.Stop](err)
				if err == nil || stopped && stop.Status == store.Failed {
					s.verify(err)
					return
				} else if !stopped && !errors.Is(err, errCrash) && !strings.Contains(err.Error(), "times in a row") {
					t.Fatal(err)
				}
				for _, q := range must(s.store.OpenQuestions(feature))(t) {
					s.answer(q)
				}
			}
		})
	}
}

const feature = "sim"

type simulation struct {
	*world
	t      *testing.T
	store  *store.Store
	dir    plan.Dir
	config *config.Loaded
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func newSimulation(t *testing.T, seed uint64) *simulation {
	root := t.TempDir()
	must(0, (&git.Repo{Root: root}).Run(t.Context(), git.Command{Args: []string{"init", "-q", "-b", "trunk", "--template="}}))(t)
	settings := must(os.ReadFile(root + "/.git/config"))(t)
	must(0, os.WriteFile(root+"/.git/config", append(settings, "[user]\nname=T\nemail=t@example.invalid\n[commit]\ngpgsign=false\n"...), 0o600))(t)
	repo := must(git.Open(root))(t)
	t.Cleanup(repo.Close)
	tree := must(edit(repo, "", map[string]string{"src/seed": "seed", "tests/seed": "src/seed"}))(t)
	must(0, repo.SetRef("refs/heads/trunk", must(repo.Commit(tree, "Start"))(t)))(t)

	random := rand.New(rand.NewPCG(seed, 0))
	s := &simulation{
		world: &world{repo: repo, random: random, results: map[string]step.CallResult{}},
		t:     t, store: must(store.Open(store.Dir(repo.Dir)))(t), dir: plan.FindDir(root), config: &config.Loaded{Settings: config.Default()},
	}
	t.Cleanup(func() { _ = s.store.Close() })
	p := &plan.Plan{Feature: feature}
	for i := range 1 + random.IntN(8) {
		story := plan.Story{ID: fmt.Sprint("S", i), Title: "Story", Dependencies: []string{}, Status: plan.Pending}
		story.Routing.Strategy = []plan.Strategy{plan.TDDSimple, plan.TDDSimple, plan.TestAfter, plan.ThreeSession}[random.IntN(4)]
		for _, earlier := range s.stories {
			if random.IntN(4) == 0 {
				story.Dependencies = append(story.Dependencies, earlier)
			}
		}
		p.Stories, s.stories = append(p.Stories, story), append(s.stories, story.ID)
	}
	must(0, textfile.Write(s.dir.PlanPath(feature), plan.Encode(p), 0o644))(t)

	c := s.config.Settings
	limit := []money.USD{0.5, 2, 30}[random.IntN(3)]
	c.Quality.Commands.Test, c.Acceptance.Enabled, c.Execution.CostLimit = "test", false, &limit
	c.Execution.MaxParallelSessions, c.Execution.MaxParallelChecks = 1+random.IntN(4), 1+random.IntN(4)
	for _, trigger := range []policy.Trigger{policy.PreMerge, policy.ReviewGate, policy.MaxRetries, policy.CostWarning, policy.HumanReview, policy.CostExceeded} {
		c.Interaction.Triggers[trigger] = config.Trigger{Enabled: random.IntN(2) == 0}
	}
	return s
}

// run is one `naxos run --no-wait`.
func (s *simulation) run() error {
	t := s.t
	ctx, cancel := context.WithTimeoutCause(t.Context(), 2*time.Minute, errors.New("the run hangs"))
	defer cancel()
	ctx, interrupt := context.WithCancelCause(ctx)
	s.fuse, s.interrupt = 1+s.roll(60), func() { interrupt(&engine.Stop{Status: store.Interrupted}) }
	p := must(plan.Load(s.dir.PlanPath(feature)))(t)
	e := must(engine.Start(ctx, engine.Options{
		Repo: s.repo, Store: s.store, Config: s.config, Dir: s.dir, Feature: feature, Branch: "naxos/sim", Runner: s.world,
		Prompts: must(prompt.Load(s.dir, s.repo.Root, feature, s.config.Settings))(t), Plugins: plugin.New(nil, "", feature, ""),
		Redact: func(text string) string { return text }, Model: func(*config.Settings, string, plan.Tier) string { return "" },
	}))(t)

	// The person answers some questions at once, and leaves the others for after the run.
	after := must(s.store.LastSeq())(t)
	done := make(chan error)
	go func() {
		done <- s.store.Follow(ctx, store.Filter{Kinds: []store.Kind{store.Asked}, After: after}, func(asked store.Event) error {
			q, err := s.store.Question(asked.Ref)
			if err == nil && s.roll(2) == 0 {
				s.answer(q)
			}
			return cmp.Or(err, s.store.Update(func(tx *store.Tx) error {
				q.Phase = ask.Waiting
				tx.Track(q)
				return nil
			}))
		})
	}()
	err := e.Run(ctx, engine.Job{Plan: p, Graph: must(s.dir.Graph(p))(t)})
	interrupt(nil)
	must(0, <-done)(t)
	run := must(e.End(err))(t)
	if s.spent > run.Limit+1e-6 {
		t.Fatalf("%s is spent, of %s", s.spent, run.Limit)
	}
	return err
}

// answer never lets work through that only a person could, so that all that lands must be proven.
func (s *simulation) answer(q ask.Question) {
	action := policy.Approve
	if q.Metadata.Trigger == policy.HumanReview || s.roll(3) == 0 {
		action = q.Metadata.Effects[1+s.roll(len(q.Metadata.Effects)-1)].Action
	}
	answer := ask.Answer{RequestID: q.ID, Action: action, Via: "command"}
	if action == policy.Input {
		answer.Value = "so"
	}
	if err := s.store.Answer(answer); err != nil {
		if _, late := errors.AsType[*ask.ClosedError](err); !late {
			s.t.Error(err)
		}
	}
}

func (s *simulation) verify(result error) {
	t := s.t
	for _, fault := range s.faults {
		t.Error(fault)
	}
	if spent, _, _ := s.store.Spent(feature); math.Abs(float64(spent-s.spent)) > 1e-6 {
		t.Errorf("the store counts %s, but %s was spent", spent, s.spent)
	}
	history := must(land.ReadHistory(s.repo, feature, "", must(s.repo.Resolve("naxos/sim"))(t)))(t)
	p := must(plan.Load(s.dir.PlanPath(feature)))(t)
	for _, story := range p.Stories {
		commits := history.Landed[story.ID]
		if len(commits) > 1 || (story.Status == plan.Passed) != (len(commits) == 1) || result == nil && story.Status != plan.Passed {
			t.Errorf("%s is %s with %d commits, and the run ended with %v", story.ID, story.Status, len(commits), result)
		}
		unsettled := slices.Contains([]plan.Status{plan.Pending, plan.InProgress, plan.Paused}, story.Status)
		if unsettled && !strings.Contains(fmt.Sprint(result), "cost limit") {
			t.Errorf("%s is left %s, and the run ended with %v", story.ID, story.Status, result)
		}
		if len(commits) == 0 {
			continue
		}
		files := git.FS{Repo: s.repo, Tree: must(s.repo.TreeOf(commits[0]))(t)}
		if failing := s.failing(files.Tree); failing != "" {
			t.Errorf("%s landed with %s failing", story.ID, failing)
		}
		for _, id := range append([]string{"seed", story.ID}, story.Dependencies...) {
			if test, _ := files.ReadFile("tests/" + id); !strings.HasPrefix(string(test), "src/"+id+"\n") {
				t.Errorf("%s landed with %q as the test of %s", story.ID, test, id)
			}
		}
	}
}
