package policy

import (
	"cmp"
	"fmt"

	"naxos/internal/oid"
	"naxos/internal/plan"
)

// State is a story's history, folded. The zero value is a story that has not started.
// It holds facts only, so that the same history can be read under other settings.
type State struct {
	Work Work
	// Judgement is that of Work, and nil until Work has been judged.
	Judgement *Judgement
	End       *End
	// Basis is what let the story land.
	Basis Basis

	// Attempts and Tier are those of the latest call that could edit.
	Attempts int
	Tier     plan.Tier

	// Findings say why the work was last refused, Earlier why it was before that.
	Findings []Finding
	Earlier  []string
	// Notes are what people said, for the next prompt.
	Notes []string
	// Said is the last message of an agent that could edit.
	Said string

	// Children must end before the story goes on: its Parts, or its Fixes.
	Children []plan.Story
	Waivers  []Waiver

	progress
}

// progress is the part of State that only Next reads.
type progress struct {
	last *Call // the latest editing call, until something has been made of it
	due  Role  // who must edit next, after a refusal
	// author wrote the work as it stands, starting from the tree boundary.
	author    Role
	boundary  oid.ID
	coded     bool // an implementer has finished a call
	sessions  map[Role]Session
	tries     []string // a digest of the findings of each attempt that was used up
	granted   int      // tries that an answer added to the ladder
	warned    map[ConcernKind]bool
	approvals map[Trigger]Answer
	answered  string // the agent's question that was answered last
	unheard   int    // answers that no person gave

	verdict    *Verdict
	reviewed   oid.ID // the tree that verdict and unreadable are about
	unreadable int

	rebase     bool // the next call starts from the work merged with the branch
	conflicts  []string
	collisions int // times that the merge queue sent the work back
	unresolved int // refusals since the last conflict in the text
	obstacle   string

	sizing Action // the answer to story-oversized
	split  bool
	rounds int // of fix stories
}

// Apply adds a record to the history.
func (s *State) Apply(r Record) {
	switch {
	case r.Call != nil && r.Call.Role.Edits():
		s.edited(r.Call)
	case r.Call != nil:
		s.consulted(r.Call)
	case r.Judgement != nil:
		s.Judgement, s.last = r.Judgement, nil
		s.Work = cmp.Or(r.Judgement.Work, s.Work)
		if len(r.Judgement.Findings) == 0 {
			s.conflicts = nil
		}
	case r.Refusal != nil:
		s.refused(r.Refusal)
	case r.Landing != nil:
		s.landed(r.Landing)
	case r.Answer != nil:
		s.heard(*r.Answer)
	case r.End != nil:
		// A request to skip can cross with the landing that it was meant to stop.
		if s.End == nil || s.End.Status != plan.Passed {
			s.End = r.End
		}
	case r.Fixes != nil:
		s.Children, s.Judgement = append(s.Children, r.Fixes...), nil
		s.rounds++
	case r.Waiver != nil:
		s.Waivers = append(s.Waivers, *r.Waiver)
		if s.End == nil || s.End.Status != plan.Passed {
			s.End, s.Judgement = nil, nil
		}
	case r.LandAgain:
		s.End, s.obstacle = nil, ""
	case r.Reset:
		*s = State{
			Earlier: summaries(s.Findings), Children: s.Children, Waivers: s.Waivers,
			progress: progress{split: s.split},
		}
	}
}

func (s *State) edited(c *Call) {
	if s.author != c.Role || s.rebase || s.Work.Base != c.Work.Base {
		s.author, s.boundary = c.Role, c.From
	}
	s.Work, s.Judgement, s.last = c.Work, nil, c
	s.Attempts, s.Tier, s.Said = s.Attempt(), c.Tier, c.Said
	if s.rebase {
		s.rebase, s.conflicts = false, c.Conflicts
	}
	s.due = c.Role
	if c.Outcome == Finished {
		s.due, s.coded = "", s.coded || c.Role == Implementer
	}
	if c.Outcome == Overflowed {
		delete(s.sessions, speaker(c.Role))
	} else if c.Session.ID != "" {
		set(&s.sessions, speaker(c.Role), c.Session)
	}
}

// speaker is whose conversation a role continues: conflicts go back to the agent that wrote the code.
func speaker(r Role) Role {
	if r == Resolver {
		return Implementer
	}
	return r
}

func (s *State) consulted(c *Call) {
	switch c.Outcome {
	case Limited, LoggedOut, OutOfBudget, Interrupted:
		return
	}
	if c.Role == Planner {
		s.Children, s.split, s.sizing = c.Parts, len(c.Parts) > 0, Continue
		return
	}
	if s.reviewed != s.Work.Tree {
		s.reviewed, s.unreadable = s.Work.Tree, 0
	}
	if s.verdict = c.Verdict; c.Verdict == nil {
		s.unreadable++
	}
}

func (s *State) refused(r *Refusal) {
	if s.disputing() {
		s.reviewed = "" // that verdict was about the test, not about this tree
	}
	s.Earlier = append(s.Earlier, summaries(s.Findings)...)
	s.Findings, s.due, s.last = r.Findings, r.To, nil
	if !r.Free {
		s.tries = append(s.tries, digest(r.Findings))
	}
	if len(s.conflicts) > 0 {
		s.unresolved++
	}
	for _, kind := range r.Warned {
		set(&s.warned, kind, true)
	}
}

func (s *State) landed(l *Landing) {
	switch {
	case l.Commit != "":
		s.End, s.Basis = &End{Status: plan.Passed, Commit: l.Commit}, l.Basis
	case l.Obstacle != "":
		s.obstacle = l.Obstacle
	default:
		to := Resolver
		if s.author == AcceptanceWriter {
			to = AcceptanceWriter
		}
		s.refused(&Refusal{To: to, Findings: l.Findings, Free: s.collisions == 0})
		s.collisions++
		s.rebase, s.unresolved = true, 0
	}
}

func (s *State) heard(a Answer) {
	if !a.Person {
		s.unheard++
	}
	switch {
	case s.End != nil, a.Action == Abort:
	case a.Action == Skip:
		s.End = &End{Status: plan.Skipped, Reason: fmt.Sprintf("skipped by %s at %s", a.By, a.Trigger)}
	case a.Trigger == StoryAmbiguity:
		s.answered = a.Subject
		s.Notes = append(s.Notes, fmt.Sprintf("You asked: %s\nThe answer: %s", a.Subject, a.Reply()))
	case a.Trigger == StoryOversized:
		s.sizing = a.Action
	case s.obstacle != "":
		s.obstacle = ""
	case a.Trigger == MaxRetries || a.Trigger == MergeConflict:
		s.anotherTry(a)
	case a.Action == Approve || a.Action == Continue:
		set(&s.approvals, a.Trigger, a)
	default:
		s.refused(&Refusal{To: s.author, Free: a.Person, Findings: []Finding{{
			Severity: Blocker, Category: string(a.Trigger),
			Message: "Rejected by " + a.By + ": " + cmp.Or(a.Value, "no reason was given"),
		}}})
	}
}

func (s *State) anotherTry(a Answer) {
	if a.Action == Continue || a.Action == Reject && a.Value == "" {
		s.End = &End{Status: plan.Failed, Reason: s.lastReason()}
		return
	}
	s.granted, s.unresolved = len(s.tries)+1, 0
	if a.Value != "" {
		s.Notes = append(s.Notes, "Guidance from "+a.By+": "+a.Value)
	}
}

// Reply words the answer to an agent's question for that agent.
func (a Answer) Reply() string {
	switch {
	case a.Value != "":
		return a.Value
	case a.Action == Reject:
		return "No."
	case a.Action == Approve:
		return "Go ahead, as you think best."
	}
	return "Nobody answered. Decide for yourself, and say what you assumed."
}

// Attempt gives the number of the attempt that the next call belongs to.
func (s *State) Attempt() int { return len(s.tries) + 1 }

// Obstructed reports whether the user's own edits kept the story from landing.
func (s *State) Obstructed() bool { return s.End == nil && s.obstacle != "" }

// disputing reports whether a fixer's objection to an acceptance test awaits a ruling.
func (s *State) disputing() bool { return s.last != nil && s.last.Dispute != "" }

func (s *State) lastReason() string {
	if len(s.Findings) == 0 {
		return "no attempt is left"
	}
	return Summary(s.Findings)
}

func set[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
