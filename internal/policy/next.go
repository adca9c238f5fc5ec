package policy

import (
	"cmp"
	"fmt"
	"slices"

	"naxos/internal/plan"
)

const (
	// patience is how many answers may come from a model or a timeout before they stop buying free calls.
	patience = 3
	// verdictTries is how often a reviewer is asked for a readable verdict on one tree.
	verdictTries = 2
	// resolverTries is how often a conflict goes to the resolver before it goes to a person.
	resolverTries = 2
)

// Next gives the story's next step, and nil once it has ended. Its children, if any, must have ended.
func Next(s *State, r Rules) Step {
	switch {
	case s.End != nil:
		return nil
	case s.split, r.Container:
		return end(plan.Passed, "")
	case s.obstacle != "":
		return s.ask(r, Ask{Trigger: MergeConflict, Reasons: []string{s.obstacle}})
	case r.Stage == StageRegression && s.Judgement == nil:
		return Judge{Stage: StageRegression}
	case r.Stage != StageRegression && s.Work.Commit == "":
		return s.begin(r)
	case s.disputing():
		return s.settleDispute(r)
	case s.last != nil && s.last.Outcome != Finished:
		return s.afterBreak(r)
	case s.due != "":
		return s.attempt(r, s.due)
	case s.Judgement == nil:
		return s.judge(r)
	}
	return s.decide(r)
}

// Calls gives the calls that a story makes if all goes right.
func Calls(r Rules) []CallAgent {
	var s State
	var calls []CallAgent
	if r.threeSessions() {
		calls = append(calls, s.attempt(r, TestWriter).(CallAgent))
	}
	calls = append(calls, s.attempt(r, Implementer).(CallAgent))
	if r.Review || r.threeSessions() {
		calls = append(calls, r.review())
	}
	return calls
}

func (s *State) begin(r Rules) Step {
	switch {
	case r.Stage == StageAcceptance:
		return s.attempt(r, AcceptanceWriter)
	case r.Oversized != "" && s.sizing == "" && r.Asks[StoryOversized]:
		return Ask{Trigger: StoryOversized, Reasons: []string{r.Oversized}}
	case s.sizing == Approve:
		return CallAgent{Role: Planner, Tier: r.Tiers[Planner]}
	case r.threeSessions():
		return s.attempt(r, TestWriter)
	}
	return s.attempt(r, Implementer)
}

// attempt calls an editing role at the tier that the ladder has reached, or deals with the ladder's end.
func (s *State) attempt(r Rules, role Role) Step {
	tier, left := climb(r.Ladder, s.tries)
	left = left || len(s.tries) < s.granted
	switch {
	case len(s.conflicts) > 0 && (!left || s.unresolved >= resolverTries):
		return s.ask(r, Ask{Trigger: MergeConflict, Retry: true, Reasons: details(s.Findings)})
	case !left && r.Asks[MaxRetries] && s.unheard < patience:
		return Ask{Trigger: MaxRetries, Retry: true, Reasons: details(s.Findings)}
	case !left:
		return end(plan.Failed, s.lastReason())
	}
	call := CallAgent{Role: role, Tier: tier, Rebase: s.rebase, Conflicts: s.conflicts}
	if fixed := r.Tiers[role]; fixed != "" && tier == r.Ladder[0].Tier {
		call.Tier = fixed
	}
	// A higher tier starts a conversation of its own, free of the reasoning that failed.
	if call.Tier == s.Tier {
		call.Session = s.sessions[speaker(role)]
	}
	if s.last != nil && s.last.Changed() && s.last.Outcome != Asked {
		call.Remark = "Your last call was cut short. Its edits are in place: finish the work."
	}
	return call
}

// afterBreak follows an editing call that did not finish. Its work is kept, but only a finished call can land it.
func (s *State) afterBreak(r Rules) Step {
	c := s.last
	switch {
	case c.Outcome == Asked && c.Said == s.answered:
	case c.Outcome == Asked && s.unheard >= patience:
		return refuse(c.Role, blocker("question", "Nobody is there to answer questions. Decide for yourself.", ""))
	case c.Outcome == Asked && !r.Asks[StoryAmbiguity]:
		return Note{Record{Answer: &Answer{Trigger: StoryAmbiguity, Action: Continue, Subject: c.Said}}}
	case c.Outcome == Asked:
		return Ask{Trigger: StoryAmbiguity, Subject: c.Said, Reasons: []string{c.Said}}
	case c.Outcome == Overflowed && !c.Resumed:
		return refuse(c.Role, blocker("agent", "The call ran out of context. Its edits are in place.", c.Said))
	case c.Outcome == TimedOut && c.Changed():
		return refuse(c.Role, blocker("agent", "The call timed out. Its edits are in place.", ""))
	case c.Outcome == Crashed && c.Changed():
		return refuse(c.Role, blocker("agent", "The agent crashed. Its edits are in place.", c.Said))
	}
	return s.attempt(r, c.Role)
}

func (s *State) settleDispute(r Rules) Step {
	verdict, due := s.currentVerdict()
	if due {
		return CallAgent{Role: Reviewer, Tier: r.Tiers[Reviewer], Dispute: s.last.Dispute}
	}
	if upheld := blockers(verdict); len(upheld) > 0 {
		return Note{Record{End: &End{Status: plan.Skipped, Reason: "its acceptance test was wrong", Upheld: upheld}}}
	}
	return refuse(s.author, blocker("dispute", "The acceptance test stands. Meet its criterion.", ""))
}

func (s *State) judge(r Rules) Step {
	j := Judge{Stage: r.Stage, Author: s.author, Boundary: s.boundary, Conflicts: s.conflicts}
	if s.author == TestWriter && !s.coded {
		j.Stage = StageTests
	}
	return j
}

// decide takes judged work to the branch, or back, or to whoever must vouch for it.
func (s *State) decide(r Rules) Step {
	j := s.Judgement
	switch {
	case len(j.Findings) > 0:
		return refuse(s.repairer(r, j.Findings), j.Findings...)
	case len(j.Unmet) > 0 && s.rounds < r.FixRounds:
		return MakeFixes{Unmet: j.Unmet}
	case len(j.Unmet) > 0:
		return end(plan.Failed, unmetReason(j.Unmet))
	case j.Stage == StageRegression, j.Stage == StageAcceptance && j.Work.Commit == j.Work.Base:
		return end(plan.Passed, "")
	case r.Fix && s.changesNothing():
		return end(plan.Skipped, "its agent found nothing to change")
	}
	if step := s.settleConcerns(r); step != nil {
		return step
	}
	if j.Stage == StageTests {
		return s.attempt(r, Implementer)
	}
	for _, gate := range []Trigger{ReviewGate, PreMerge} {
		if r.Asks[gate] && !s.approved(gate) {
			return Ask{Trigger: gate, Subject: string(s.Work.Tree)}
		}
	}
	return Land{Basis: s.basis(r)}
}

// repairer is the role whose files the findings are about.
func (s *State) repairer(r Rules, findings []Finding) Role {
	switch {
	case s.author == Resolver, s.author == AcceptanceWriter, s.Judgement.Stage == StageTests:
		return s.author
	case slices.ContainsFunc(findings, func(f Finding) bool { return f.Category == CategoryRole }):
		return s.author
	case r.threeSessions() && !slices.ContainsFunc(findings, func(f Finding) bool { return !r.IsTest(f.File) }):
		return TestWriter
	}
	return Implementer
}

// CategoryRole marks the finding that an agent edited files that belong to another role.
const CategoryRole = "role"

// ask puts a question that guards something. With its trigger off, nothing gets through.
func (s *State) ask(r Rules, q Ask) Step {
	if !r.Asks[q.Trigger] {
		return end(plan.Failed, fmt.Sprintf("%s (%s is off)", cmp.Or(q.Reasons...), q.Trigger))
	}
	return q
}

func (s *State) approved(t Trigger) bool {
	a, ok := s.approvals[t]
	return ok && a.Subject == string(s.Work.Tree)
}

func (r Rules) threeSessions() bool {
	strategy := r.Story.Routing.Strategy
	return strategy == plan.ThreeSession || strategy == plan.ThreeSessionLite
}

func refuse(to Role, findings ...Finding) Step {
	return Note{Record{Refusal: &Refusal{To: to, Findings: findings}}}
}

func end(status plan.Status, reason string) Step {
	return Note{Record{End: &End{Status: status, Reason: reason}}}
}
