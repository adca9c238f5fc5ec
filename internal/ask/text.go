package ask

import (
	"fmt"
	"slices"
	"strings"

	"naxos/internal/plain"
	"naxos/internal/policy"
)

// Text is the whole request but for its diff, cleaned for a terminal or a prompt.
func (r Request) Text() string {
	return paragraphs(r.Title(), r.Body(), r.Guide())
}

// Title says on one line what the request is about.
func (r Request) Title() string {
	title := r.Feature
	if r.Story != "" {
		title += " · " + r.Story + " " + r.Metadata.StoryTitle
	}
	title = plain.Line(title, 120)
	if r.Metadata.Trigger != "" {
		title += " · " + string(r.Metadata.Trigger)
	}
	return title
}

// Body says why the question is asked. It holds text from agents, of any length.
func (r Request) Body() string {
	if strings.HasSuffix(r.Summary, r.Detail) {
		return paragraphs(r.Summary, r.Metadata.DiffStat)
	}
	return paragraphs(r.Summary, r.Detail, r.Metadata.DiffStat)
}

// Guide says what each action will do, what the feature has cost, and what silence leads to.
func (r Request) Guide() string {
	if r.Type == Notify {
		return ""
	}
	var guide strings.Builder
	for _, effect := range r.Metadata.Effects {
		fmt.Fprintf(&guide, "%s: %s\n", Label(effect.Action), plain.Line(effect.Does, 200))
		if effect.Action == policy.Choose {
			for _, option := range r.Options {
				fmt.Fprintf(&guide, "  %s: %s\n", plain.Line(option.Key, 40), plain.Line(option.Label, 80))
			}
		}
	}
	fmt.Fprintf(&guide, "\nCost so far: %s.", r.Metadata.Spent)
	if r.Timeout > 0 {
		fmt.Fprintf(&guide, " With no answer in %s: %s.", r.Patience(), r.Fallback)
	}
	return guide.String()
}

// Command is the command line that answers the question.
func (r Request) Command() string {
	command := fmt.Sprintf("naxos interact respond %s --action %s", r.ID, r.Actions())
	if slices.ContainsFunc(r.Metadata.Effects, Effect.NeedsValue) {
		command += " --value TEXT"
	}
	return command
}

// Label is an action's name as a button shows it.
func Label(action policy.Action) string {
	if action == "" {
		return ""
	}
	return strings.ToUpper(string(action[:1])) + string(action[1:])
}

// Outcome says on one line how the question ended.
func (q Question) Outcome() string {
	a := q.Answer
	switch {
	case a == nil:
		return strings.TrimSuffix("withdrawn: "+plain.Line(q.Reason, 200), ": ")
	case a.Via == ViaTimeout:
		return fmt.Sprintf("timed out, so %s", a.Action)
	case a.Value == "":
		return fmt.Sprintf("%s, by %s", a.Action, a.By())
	}
	return fmt.Sprintf("%s, by %s: %s", a.Action, a.By(), plain.Line(a.Value, 200))
}

func paragraphs(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part = strings.Trim(plain.Text(part), "\n"); part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, "\n\n")
}
