package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"naxos/internal/ask"
	"naxos/internal/e2e/e2etest"
	"naxos/internal/policy"
)

// TestTriggers shows that each trigger reaches a person, that each kind of answer changes the run, and that a
// trigger which is off lets nothing through that its question guards.
func TestTriggers(t *testing.T) {
	const failing = "code; echo false >tests/A_test.sh"
	// A's first call waits until B's edit of the same line has landed.
	const collide = `until git -C "$REPO" cat-file -e naxos/shop:src/B 2>/dev/null; do mark working; sleep 0.02; done; solve; echo A >src/seed`
	cases := map[policy.Trigger]struct {
		settings string
		plan     []string
		plays    map[string]string
		// value goes with the approval, after which the plays in then replace those above.
		value string
		then  map[string]string
		// landed are the stories on the branch after an approval, and off the exit code with the trigger off.
		landed []string
		off    int
	}{
		policy.SecurityReview: {
			settings: `"review": {"checks": ["semantic"]}`, off: 1,
			plays: map[string]string{"reviewer": `echo '{"findings": [{"severity": "blocker", "category": "security", "message": "leaks"}]}'`},
		},
		policy.CostExceeded: {
			settings: `"execution": {"costLimit": 1}`, value: "5", off: 1,
			plays: map[string]string{"A.implementer.1": `echo '{"costUsd": 1}'`},
		},
		policy.MergeConflict: {
			plan: []string{"A", "B"}, landed: []string{"B", "A"}, value: "keep both", off: 1,
			plays: map[string]string{"A.implementer": collide, "B.implementer": "await working; solve; echo B >src/seed", "resolver": "true"},
			then:  map[string]string{"resolver": `grep -q 'keep both' "$STAGE/A.resolver.$N.prompt" && echo both >src/seed`},
		},
		policy.HumanReview: {plays: map[string]string{"implementer": "code"}, off: 1},
		policy.PreMerge:    {},
		policy.ReviewGate:  {},
		policy.MaxRetries: {
			plays: map[string]string{"implementer": failing}, value: "try teal", off: 1,
			then: map[string]string{"implementer": `grep -q 'try teal' "$STAGE/A.implementer.$N.prompt" && solve`},
		},
		policy.StoryOversized: {
			settings: `"precheck": {"storySizeGate": {"enabled": true, "maxAcCount": 1}}`, landed: []string{"A.1", "A.2"},
			plays: map[string]string{"planner": `echo '{"userStories": [` +
				`{"id": "x", "title": "One", "description": "d", "acceptanceCriteria": ["c"], "dependencies": []}, ` +
				`{"id": "y", "title": "Two", "description": "d", "acceptanceCriteria": ["c"], "dependencies": ["x"]}]}'`},
		},
		policy.StoryAmbiguity: {
			plays: map[string]string{"A.implementer.1": `echo '{"question": "Which colour?"}'`}, value: "teal",
			then: map[string]string{"implementer": `grep -q teal "$STAGE/A.implementer.$N.prompt" && solve`},
		},
	}
	for trigger := range policy.Triggers {
		if trigger == policy.CostWarning {
			t.Run(string(trigger), testCostWarning)
			continue
		}
		test, ok := cases[trigger]
		if !ok {
			t.Fatalf("%s has no case", trigger)
		}
		start := func(t *testing.T, on bool) *e2etest.Project {
			t.Parallel()
			p := shop(t, fmt.Sprintf(`{"interaction": {"triggers": {%q: %t}}, %s}`, trigger, on, test.settings), test.plan...)
			p.Env = append(p.Env, "REPO="+p.Dir)
			for name, script := range test.plays {
				p.Play(name, script)
			}
			return p
		}
		asked := func(t *testing.T) (*e2etest.Project, string) {
			p := start(t, true)
			p.Must(3, "run")
			return p, onlyQuestion(p, trigger)
		}
		t.Run(string(trigger)+"/approve", func(t *testing.T) {
			p, id := asked(t)
			p.Must(0, "interact", "respond", id, "--action", "approve", "--value", test.value)
			for name, script := range test.then {
				p.Play(name, script)
			}
			p.Must(0, "run")
			if test.landed == nil {
				test.landed = []string{"A"}
			}
			if got := p.Landed(); !slices.Equal(got, test.landed) {
				t.Errorf("landed %v", got)
			}
		})
		t.Run(string(trigger)+"/abort then skip", func(t *testing.T) {
			p, id := asked(t)
			calls := len(p.Calls())
			p.Must(0, "interact", "respond", id, "--action", "abort")
			if out := p.Must(1, "run"); !strings.Contains(out, "aborted") {
				t.Errorf("the run says:\n%s", out)
			}
			p.Must(3, "run")
			giveUp := "skip"
			if trigger == policy.CostExceeded {
				giveUp = "reject"
			}
			p.Must(0, "interact", "respond", onlyQuestion(p, trigger), "--action", giveUp)
			if p.Must(1, "run"); slices.Contains(p.Landed(), "A") || len(p.Calls()) != calls {
				t.Errorf("landed %v, after the calls %q", p.Landed(), p.Calls())
			}
		})
		t.Run(string(trigger)+"/off", func(t *testing.T) {
			p := start(t, false)
			if p.Must(test.off, "run"); slices.Contains(p.Landed(), "A") != (test.off == 0) {
				t.Errorf("landed %v", p.Landed())
			}
		})
	}
}

// The warning holds nothing up, so it is answered while the next story is under way.
func testCostWarning(t *testing.T) {
	t.Parallel()
	p := shop(t, `{"interaction": {"triggers": {"cost-warning": true}}, "execution": {"costLimit": 1, "maxParallelSessions": 1}}`, "A", "B:A")
	p.Play("A.implementer", `solve; echo '{"costUsd": 0.85}'`)
	p.Play("B.implementer", "mark working; await never")
	run := start(p, "run")
	awaitMark(p, "working")
	p.Must(0, "interact", "respond", onlyQuestion(p, policy.CostWarning), "--action", "abort")
	if code := run.wait(); code != 1 || !slices.Equal(p.Landed(), []string{"A"}) {
		t.Errorf("the run ended with %d, and landed %v", code, p.Landed())
	}
}

// shop makes the shell project with these settings and stories. With no stories, it has one, A, with two criteria.
func shop(t testing.TB, settings string, stories ...string) *e2etest.Project {
	p := e2etest.New(t, e2etest.Shell())
	plan := e2etest.Plan(stories...)
	if len(stories) == 0 {
		plan = strings.Replace(e2etest.Plan("A"), `is there"`, `is there", "it has a test"`, 1)
	}
	p.Write(map[string]string{".nax/config.json": settings, e2etest.PlanFile: plan})
	return p
}

func onlyQuestion(p *e2etest.Project, trigger policy.Trigger) string {
	p.T.Helper()
	var open []ask.Request
	out := p.Must(0, "interact", "list", "--json")
	if err := json.Unmarshal([]byte(out), &open); err != nil || len(open) != 1 || open[0].Metadata.Trigger != trigger {
		p.T.Fatalf("the open questions are not one %s: %s", trigger, out)
	}
	return open[0].ID
}
