package view

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/store"
)

// Diagnosis is what keeps a feature from being done, as far as its events tell.
type Diagnosis struct {
	Run      RunStatus `json:"run"`
	Progress Progress  `json:"progress"`
	Problems []Problem `json:"problems"`

	status *Status
}

// Problem is one thing that went wrong.
type Problem struct {
	// Kind names the pattern, for scripts. docs/watching.md lists them.
	Kind     string    `json:"kind"`
	Story    string    `json:"storyId,omitempty"`
	Summary  string    `json:"summary"`
	Evidence []string  `json:"evidence"`
	Advice   string    `json:"advice,omitempty"`
	Commands []Command `json:"commands"`
}

// evidenceLimit bounds each piece of output in a diagnosis.
const evidenceLimit = 1200

// examination gathers a diagnosis.
type examination struct {
	*Reader
	*Diagnosis
}

// Diagnose reads the latest run's events, and the histories of the stories that failed.
func (r *Reader) Diagnose() (*Diagnosis, error) {
	s, err := r.Status()
	if err != nil {
		return nil, err
	}
	x := examination{Reader: r, Diagnosis: &Diagnosis{Run: s.Run, Progress: s.Progress, Problems: []Problem{}, status: s}}
	if err := errors.Join(x.stories(), x.waits()); err != nil {
		return nil, err
	}
	return x.Diagnosis, x.ending()
}

func (x examination) add(p Problem) {
	p.Evidence = slices.DeleteFunc(append([]string{}, p.Evidence...), func(text string) bool { return strings.TrimSpace(text) == "" })
	p.Commands = append([]Command{}, p.Commands...)
	x.Problems = append(x.Problems, p)
}

func (x examination) command(does, format string, words ...string) Command {
	return command(x.Feature, does, format, words...)
}

// events gives the last so many events of these kinds in the latest run. Zero is all, and so is no kind.
func (x examination) events(most int, kinds ...store.Kind) ([]store.Event, error) {
	return x.Store.Events(store.Filter{Feature: x.Feature, Run: x.Run.ID, Kinds: kinds, Newest: true, Limit: most})
}

func latest(events []store.Event, kind store.Kind) (last store.Event, count int) {
	for _, e := range events {
		if e.Kind == kind {
			last, count = e, count+1
		}
	}
	return last, count
}

// ending explains the end of the run, where its stories do not. That goes first.
func (x examination) ending() error {
	p := Problem{Kind: string(x.Run.Status), Evidence: []string{x.Run.Reason}, Commands: []Command{{x.Run.again, "go on"}}}
	const recent = 100
	work, err := x.events(recent, store.CallStarted, store.CallEnded, store.Checked)
	if err != nil {
		return err
	}
	_, calls := latest(work, store.CallStarted)
	red := slices.IndexFunc(work, func(e store.Event) bool { return e.Kind == store.Checked && e.Story == "" && spanOf(e).Failed })
	unfinished := len(having(x.status.Stories, plan.Pending)) > 0
	switch status := x.Run.Status; {
	case status == store.Crashed:
		last, err := x.events(3)
		if err != nil {
			return err
		}
		for _, e := range last {
			p.Evidence = append(p.Evidence, Line(e, false))
		}
		p.Summary = fmt.Sprintf("The run's process, %d, ended without a word: it was killed, or the machine went down.", x.Run.PID)
		p.Advice = "There is nothing to clean up. The next run picks up the agents' edits."
	case status == store.Aborted, status == store.Interrupted:
		p.Summary, p.Advice = fmt.Sprintf("The run was %s.", status), "Everything is kept."
	case status == store.Paused:
		p.Summary, p.Commands = "The run is paused.", []Command{x.command("let it go on", "resume")}
	case status != store.Failed:
		return nil
	case calls == 0 && red >= 0 && unfinished:
		p.Kind, p.Summary = "precheck", "The project's checks fail before any change, so no agent was called."
		p.Commands = []Command{x.command("check again, once that is mended", "precheck"), x.command("see the whole output", "logs --run %s --output", x.Run.ID)}
	case unfinished && !x.overBudget(), !slices.ContainsFunc(x.Problems, func(p Problem) bool { return p.Story != "" || p.Kind == "cost-limit" }):
		p.Kind, p.Summary, p.Advice = "stopped", "The last run ended before the feature was done.", denial(x.Run.Reason)
		if last, _ := latest(work, store.CallEnded); last.Level == store.Warn {
			p.Evidence = append(p.Evidence, Line(last, false))
		}
	default:
		return nil
	}
	x.add(p)
	x.Problems = slices.Concat(x.Problems[len(x.Problems)-1:], x.Problems[:len(x.Problems)-1])
	return nil
}

// overBudget reports whether a story waits for money.
func (x examination) overBudget() bool {
	return slices.ContainsFunc(x.status.All(), func(s StoryStatus) bool {
		return s.Status == plan.Paused && strings.HasPrefix(s.Reason, "the cost limit")
	})
}

func (x examination) waits() error {
	if x.overBudget() {
		x.add(Problem{
			Kind: "cost-limit", Summary: "The cost limit is reached.", Evidence: []string{x.status.Cost.String() + " is spent."},
			Advice:   "Raise execution.costLimit, or answer the question about it if one is open.",
			Commands: []Command{x.command("see where it went", "status --cost"), {x.Run.again, "go on"}},
		})
	}
	for _, q := range x.status.Questions {
		x.add(Problem{
			Kind: "question", Story: q.Story, Summary: fmt.Sprintf("A question is open (%s): %s", q.Metadata.Trigger, q.Summary),
			Evidence: []string{plain.Clip(q.Detail, evidenceLimit)},
			Commands: []Command{{"naxos interact show " + q.ID, "read it in full"}, {q.Command(), "answer it"}},
		})
	}
	delays, err := x.events(0, store.DeliveryFailed, store.AgentLimited)
	if last, count := latest(delays, store.DeliveryFailed); count > 0 {
		x.add(Problem{
			Kind: "delivery", Summary: "A channel failed to take a message, " + plain.Count(count, "time.", "times."), Evidence: []string{Line(last, false)},
			Advice: "Check its settings under interaction.channels. `naxos interact` answers questions without it.",
		})
	}
	if last, count := latest(delays, store.AgentLimited); count > 0 && x.Run.Status != store.Completed {
		x.add(Problem{
			Kind: "rate-limit", Summary: "Calls waited for a rate or usage limit, " + plain.Count(count, "time.", "times."), Evidence: []string{Line(last, false)},
			Advice: "That costs no attempt. A lower --parallel, or agent.fallback, shortens the waits.",
		})
	}
	return err
}

func (x examination) stories() error {
	all := x.status.All()
	for _, at := range all {
		retry := x.command("start it afresh", "retry %s", at.ID)
		switch {
		case at.Status == plan.Failed && at.Planned:
			x.add(Problem{Kind: "marked-failed", Story: at.ID, Summary: "The plan marks it failed.", Advice: "To have it done, set its status there to pending."})
		case at.Status == plan.Failed:
			story, err := x.Story(at)
			if err != nil {
				return err
			}
			p := pattern(story)
			p.Commands = []Command{x.command("see the whole output", "logs --story %s --output", at.ID), retry}
			if at.ID == store.AcceptanceID {
				p.Commands = append(p.Commands, x.command("see the criteria, to waive one", "accept"))
			}
			x.add(p)
		case at.Status == plan.Skipped && !at.Planned && (!at.Made || x.Run.Status != store.Completed):
			x.add(Problem{Kind: "skipped", Story: at.ID, Summary: "It was skipped, which keeps the feature from being done.", Evidence: []string{at.Reason},
				Advice: "To do without it, set its status in the plan to skipped.", Commands: []Command{retry}})
		}
	}
	held := map[string][]string{}
	var causes []string
	for _, s := range having(all, plan.Blocked) {
		if held[s.Reason] = append(held[s.Reason], s.ID); len(held[s.Reason]) == 1 {
			causes = append(causes, s.Reason)
		}
	}
	for _, cause := range causes {
		x.add(Problem{Kind: "blocked", Summary: fmt.Sprintf("%s cannot start: %s.", plain.List(held[cause], mostListed), cause)})
	}
	return nil
}

// pattern says how a story's attempts failed.
func pattern(s *Story) Problem {
	p := Problem{Story: s.ID}
	var last policy.Finding
	var denied string
	reasons, outcomes := map[string]bool{}, map[policy.Outcome]int{}
	tries := s.History[max(len(s.History)-s.Attempts, 0):] // those since it was last retried
	for _, attempt := range tries {
		for _, call := range attempt.Calls {
			outcomes[call.Outcome]++
		}
		for _, f := range attempt.Refusals {
			last, denied = f, cmp.Or(denial(f.Detail), denied)
		}
		if len(attempt.Refusals) > 0 {
			reasons[last.String()] = true
			p.Evidence = append(p.Evidence, fmt.Sprintf("attempt %d (%s): %s", attempt.Number, attempt.Tier, last))
		}
	}
	if len(reasons) == 0 || s.ID == store.AcceptanceID {
		p.Evidence = append(p.Evidence, s.Reason)
	}
	p.Evidence = append(p.Evidence, plain.Clip(last.Detail, evidenceLimit))
	most := func(outcome policy.Outcome) bool { return 2*outcomes[outcome] > len(tries) }
	switch {
	case denied != "":
		p.Kind, p.Summary, p.Advice = "sandbox", "It failed after the sandbox denied a write.", denied
	case s.ID == store.AcceptanceID:
		p.Kind, p.Summary, p.Advice = "acceptance", "The feature did not pass acceptance.", "Mend what is unmet on the branch, or waive its criterion."
	case most(policy.TimedOut):
		p.Kind, p.Summary, p.Advice = "timeouts", "The agent ran out of time.", "Split the story, or raise execution.sessionTimeoutSeconds."
	case most(policy.Overflowed):
		p.Kind, p.Summary, p.Advice = "context", "The story outgrew the model's context.", "Split the story, or name fewer contextFiles."
	case most(policy.Crashed):
		p.Kind, p.Summary, p.Advice = "agent-crashes", "The agent kept crashing.", "See whether the agent works when you start it yourself."
	case last.Category == "conflict":
		p.Kind, p.Summary, p.Advice = "conflict", "It conflicts with a story that landed meanwhile.", "A retry starts from the branch as it is now."
	case len(reasons) == 1 && len(tries) > 1:
		p.Kind, p.Summary = "same-failure", fmt.Sprintf("All %d attempts failed in the same way.", len(tries))
		p.Advice = "That points at the story or the checks, rather than the model: look for a criterion that is unclear, or at odds with a test."
	default:
		p.Kind, p.Summary = "attempts-used", "It failed after "+plain.Count(len(tries), "attempt.", "attempts.")
		p.Advice = "Split the story, say more in its description, or add attempts to autoMode.escalation.tierOrder."
	}
	return p
}

// denial gives the sentence in which the sandbox explains a write that it denied, if output has one.
func denial(output string) string {
	at := strings.Index(output, "The sandbox denied")
	if at < 0 {
		return ""
	}
	sentence, _, _ := strings.Cut(output[at:], "\n")
	return sentence
}

// Text gives the diagnosis for people.
func (d *Diagnosis) Text(color Color) string {
	p := &page{Color: color}
	p.line("%s: %s, %s", p.Paint(Strong, plain.Line(d.Run.Feature, idWidth)), p.runStatus(d.Run.Status), d.Progress)
	if len(d.Problems) == 0 {
		p.line("Nothing has gone wrong.\n")
		p.commands("Next:", d.status.Next)
	}
	for _, problem := range d.Problems {
		p.gap()
		p.line("%s", p.Paint(Strong, plain.Line(strings.TrimPrefix(problem.Story+": "+problem.Summary, ": "), 2*reasonWidth)))
		for _, evidence := range problem.Evidence {
			p.quote(p.Paint(Faint, "  │ "), evidence)
		}
		p.quote("  ", problem.Advice)
		p.commands(" ", problem.Commands)
	}
	return p.String()
}
