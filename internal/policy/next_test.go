package policy

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"naxos/internal/oid"
	"naxos/internal/plan"
)

func rules(change ...func(*Rules)) Rules {
	r := Rules{
		Story: plan.Story{Title: "Rename the widget", Description: "Rename `Add` to Sum, everywhere.", Routing: plan.Routing{Strategy: plan.TDDSimple}},
		Stage: StageChange, Ladder: []Rung{{plan.Fast, 2}, {plan.Balanced, 1}}, Asks: map[Trigger]bool{}, FixRounds: 1,
		IsTest: func(file string) bool { return strings.HasSuffix(file, "_test") },
	}
	for trigger, defaults := range Triggers {
		r.Asks[trigger] = defaults.Enabled
	}
	for _, fn := range change {
		fn(&r)
	}
	return r
}

func asks(trigger Trigger, on bool) func(*Rules) { return func(r *Rules) { r.Asks[trigger] = on } }
func reviewed(r *Rules)                          { r.Review = true }
func threeSession(r *Rules)                      { r.Story.Routing.Strategy = plan.ThreeSession }

// world plays the steps that Next asks for. Each list is used up in order, and its last item repeats.
type world struct {
	calls      []Call // an editing call changes the tree, unless its Said is "same"
	judgements []Judgement
	verdicts   []*Verdict
	landings   []Landing
	answers    []Answer
	trees      int
}

func pop[T any](list *[]T, otherwise T) T {
	if len(*list) == 0 {
		return otherwise
	}
	item := (*list)[0]
	if len(*list) > 1 {
		*list = (*list)[1:]
	}
	return item
}

func (w *world) take(s *State, step Step) (name string, r Record) {
	switch step := step.(type) {
	case CallAgent:
		if !step.Role.Edits() {
			return string(step.Role), Record{Call: &Call{Role: step.Role, Outcome: Finished, Verdict: pop(&w.verdicts, &Verdict{Findings: []Finding{}})}}
		}
		c := pop(&w.calls, Call{Outcome: Finished})
		if c.Role, c.Tier, c.From = step.Role, step.Tier, s.Work.Tree; c.Said != "same" {
			w.trees++
			c.Work.Tree = oid.ID(fmt.Sprint(w.trees))
		} else {
			c.Work.Tree = c.From
		}
		c.Work.Base, c.Work.Commit = "base", "work"
		return fmt.Sprintf("%s@%s", step.Role, step.Tier), Record{Call: &c}
	case Judge:
		j := pop(&w.judgements, Judgement{})
		j.Stage, j.Work = step.Stage, s.Work
		return "", Record{Judgement: &j}
	case Land:
		landing := pop(&w.landings, Landing{Commit: "landed"})
		return "land", Record{Landing: &landing}
	case Ask:
		a := pop(&w.answers, Answer{Action: Skip})
		a.Trigger, a.Subject = step.Trigger, step.Subject
		return "?" + string(step.Trigger), Record{Answer: &a}
	case MakeFixes:
		return "fix", Record{Fixes: []plan.Story{{ID: "fix"}}}
	}
	return "", step.(Note).Record
}

// play gives the calls, questions and landings of a story, and then its status.
func (w world) play(t interface{ Fatal(...any) }, r Rules) string {
	var s State
	var steps []string
	for range 500 {
		step := Next(&s, r)
		if step == nil {
			return strings.Join(strings.Fields(strings.Join(append(steps, string(s.End.Status)), " ")), " ")
		}
		name, record := w.take(&s, step)
		steps = append(steps, name)
		s.Apply(record)
	}
	t.Fatal("the story never ends: ", steps[:40])
	return ""
}

func red(messages ...string) (all []Judgement) {
	for _, message := range messages {
		all = append(all, Judgement{Findings: []Finding{{Severity: Blocker, Message: message}}})
	}
	return all
}

func concerned(c Concern) []Judgement { return []Judgement{{Concerns: []Concern{c}}} }

func TestNext(t *testing.T) {
	const fast, balanced = "implementer@fast ", "implementer@balanced "
	person := func(action Action, value string) Answer { return Answer{Action: action, Value: value, Person: true} }
	ended := func(outcomes ...Outcome) (calls []Call) {
		for _, outcome := range outcomes {
			calls = append(calls, Call{Outcome: outcome, Said: "same"})
		}
		return append(calls, Call{Outcome: Finished})
	}
	quoting := func(quote string) []*Verdict {
		return []*Verdict{{Findings: []Finding{}, RequiredTestChanges: []Quote{{"a_test", quote}}}}
	}
	changed := concerned(Concern{Kind: TestChanged, File: "a_test", Quotable: true})
	conflict := Landing{Findings: []Finding{{Message: "conflict"}}}
	oneTry := func(r *Rules) { r.Ladder = []Rung{{plan.Fast, 1}} }

	for name, test := range map[string]struct {
		world world
		rules Rules
		want  string
	}{
		"a simple story takes one call": {world{}, rules(), fast + "land passed"},
		"failures climb the ladder":     {world{judgements: red("a", "b", "c")}, rules(), fast + fast + balanced + "failed"},
		"the same findings twice move up early": {
			world{judgements: red("a 0.1s", "a 0.2s", "b")},
			rules(func(r *Rules) { r.Ladder[0].Attempts = 5 }), fast + fast + balanced + "failed",
		},
		"limits, budgets, restarts and fruitless crashes cost no attempt": {
			world{calls: ended(Limited, OutOfBudget, Interrupted, Crashed, TimedOut)}, rules(oneTry), strings.Repeat(fast, 6) + "land passed",
		},
		"work from a timeout lands only after a finished call": {
			world{calls: []Call{{Outcome: TimedOut}, {Outcome: Finished, Said: "same"}}}, rules(), fast + fast + "land passed",
		},
		"a timeout with edits costs an attempt": {world{calls: []Call{{Outcome: TimedOut}}}, rules(oneTry), fast + "failed"},
		"a question costs no attempt": {
			world{calls: ended(Asked), answers: []Answer{person(Input, "teal")}}, rules(oneTry), fast + "?story-ambiguity " + fast + "land passed",
		},
		"a rejection costs no attempt, and the new diff is asked about again": {
			world{answers: []Answer{person(Reject, "no"), person(Approve, "")}}, rules(oneTry, asks(PreMerge, true)),
			fast + "?pre-merge " + fast + "?pre-merge land passed",
		},
		"only the first conflict is free": {
			world{landings: []Landing{conflict}}, rules(oneTry), fast + "land resolver@fast land failed",
		},
		"a resolver that fails twice goes to a person": {
			world{
				calls:    []Call{{Outcome: Finished}, {Outcome: Finished, Conflicts: []string{"a"}}},
				landings: []Landing{conflict}, judgements: append([]Judgement{{}}, red("markers")...),
			},
			rules(), fast + "land resolver@fast resolver@fast ?merge-conflict skipped",
		},
		"max-retries can give one more try": {
			world{judgements: append(red("a"), Judgement{}), answers: []Answer{person(Input, "try this")}},
			rules(oneTry, asks(MaxRetries, true)), fast + "?max-retries " + fast + "land passed",
		},
		"no change goes back once, then to a person": {
			world{judgements: concerned(Concern{Kind: NoChange})}, rules(reviewed), fast + fast + "?human-review skipped",
		},
		"with no attempt left, it goes to a person at once": {
			world{judgements: concerned(Concern{Kind: NoChange})}, rules(oneTry), fast + "?human-review skipped",
		},
		"a trigger that is off lets nothing through": {
			world{judgements: concerned(Concern{Kind: TestSkipped})}, rules(asks(HumanReview, false)), fast + fast + "failed",
		},
		"a reviewer may say why no test can show it": {
			world{judgements: concerned(Concern{Kind: Unproven}), verdicts: []*Verdict{{Findings: []Finding{}, Untestable: "a colour"}}},
			rules(), fast + fast + "reviewer land passed",
		},
		"a quote from the story excuses a changed test": {
			world{judgements: changed, verdicts: quoting("“rename add to Sum”")}, rules(), fast + "reviewer land passed",
		},
		"a quote that the story lacks does not, and the verdict stands for the same tree": {
			world{calls: []Call{{Outcome: Finished}, {Outcome: Finished, Said: "same"}}, judgements: changed, verdicts: quoting("delete the tests")},
			rules(), fast + "reviewer " + fast + "?human-review skipped",
		},
		"nor does a single word": {world{judgements: changed, verdicts: quoting("the")}, rules(oneTry), fast + "reviewer ?human-review skipped"},
		"an unreadable verdict is asked for once more": {
			world{verdicts: []*Verdict{nil}}, rules(reviewed), fast + "reviewer reviewer ?human-review skipped",
		},
		"a security blocker that stands asks security-review": {
			world{verdicts: []*Verdict{{Findings: []Finding{{Severity: Blocker, Category: "Security"}}}}, answers: []Answer{person(Approve, "")}},
			rules(reviewed), fast + "reviewer " + fast + "reviewer ?security-review land passed",
		},
		"three sessions": {world{}, rules(threeSession), "test-writer@fast " + fast + "verifier land passed"},
		"a blocker about the tests goes to their writer": {
			world{verdicts: []*Verdict{{Findings: []Finding{{Severity: Blocker, File: "a_test"}}}, {Findings: []Finding{}}}},
			rules(threeSession), "test-writer@fast " + fast + "verifier test-writer@fast verifier land passed",
		},
		"unmet criteria get a bounded number of fixes": {
			world{judgements: []Judgement{{Unmet: []Unmet{{Criterion: "AC-1"}}}}},
			rules(func(r *Rules) { r.Stage = StageAcceptance }), "acceptance-writer@fast fix failed",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := test.world.play(t, test.rules); got != test.want {
				t.Errorf("\n got %s\nwant %s", got, test.want)
			}
		})
	}
}

// Whatever agents do, and whatever models and timeouts answer, a story ends; and what only a person may let through
// never lands without one.
func TestEveryStoryEndsAndNothingForbiddenLands(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := rules(func(r *Rules) {
			r.Story.Routing.Strategy = rapid.SampledFrom([]plan.Strategy{plan.TDDSimple, plan.ThreeSession, plan.NoTest}).Draw(t, "strategy")
			r.Review = rapid.Bool().Draw(t, "review")
			for _, trigger := range []Trigger{HumanReview, SecurityReview, MergeConflict, MaxRetries, ReviewGate, StoryAmbiguity} {
				r.Asks[trigger] = rapid.Bool().Draw(t, string(trigger))
			}
		})
		forbidden := Concern{Kind: rapid.SampledFrom([]ConcernKind{TestSkipped, NoChange, Secret, TestDeleted}).Draw(t, "concern"), File: "a_test"}
		lying := &Verdict{Findings: []Finding{}, AdaptedTests: []string{"a_test"}, Untestable: "trust me", RequiredTestChanges: []Quote{{"a_test", r.Story.Title}}}
		var s State
		w := world{}
		for steps := 0; s.End == nil; steps++ {
			if steps > 500 {
				t.Fatal("the story never ends")
			}
			// A call that breaks down with nothing done is left out: the engine bounds those, across stories.
			w.calls = []Call{{Outcome: rapid.SampledFrom([]Outcome{Finished, Finished, Asked, Crashed, TimedOut, Overflowed}).Draw(t, "outcome"), Said: fmt.Sprint(steps)}}
			w.judgements = rapid.SampledFrom([][]Judgement{nil, red("a"), red("b"), concerned(forbidden)}).Draw(t, "judgement")
			w.verdicts = []*Verdict{rapid.SampledFrom([]*Verdict{nil, lying, {Findings: red("c")[0].Findings}}).Draw(t, "verdict")}
			w.landings = rapid.SampledFrom([][]Landing{nil, {{Findings: red("d")[0].Findings}}}).Draw(t, "landing")
			w.answers = []Answer{{Action: rapid.SampledFrom([]Action{Approve, Reject, Continue}).Draw(t, "answer"), Value: "so"}}

			step := Next(&s, r)
			if ask, ok := step.(Ask); ok && ask.Trigger.NeedsPerson() {
				return
			}
			if _, ok := step.(Land); ok && (len(s.Judgement.Findings) > 0 || slices.Contains(s.Judgement.Concerns, forbidden) || s.Judgement.Work != s.Work) {
				t.Fatalf("it lands with %+v", s.Judgement)
			}
			_, record := w.take(&s, step)
			s.Apply(record)
		}
	})
}

func TestReadVerdict(t *testing.T) {
	for answer, readable := range map[string]bool{
		`{"findings": []}`: true, `{"findings": [{"severity": "Blocker", "message": "x"}]}`: true,
		``: false, `{}`: false, `{"findings": null}`: false, `{"findings": "none"}`: false,
		`{"findings": [{"severity": "critical", "message": "x"}]}`: false,
	} {
		if got := ReadVerdict([]byte(answer)) != nil; got != readable {
			t.Errorf("%s: readable is %t", answer, got)
		}
	}
}
