package view

import (
	"fmt"
	"slices"

	"github.com/charmbracelet/x/ansi"
	"mvdan.cc/sh/v3/syntax"

	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/store"
)

// Command is something to type.
type Command struct {
	Line string `json:"command"`
	Does string `json:"does"`
}

// command words a command of naxos on a feature. Each of words is quoted for a shell, as a plan may give it any text.
func command(feature, does, format string, words ...string) Command {
	quoted := make([]any, len(words))
	for i, w := range words {
		quoted[i] = shellWord(w)
	}
	return Command{fmt.Sprintf("naxos "+format, quoted...) + " -f " + shellWord(feature), does}
}

func shellWord(text string) string {
	quoted, _ := syntax.Quote(plain.Line(text, reasonWidth), syntax.LangBash) // it refuses only what Line removes
	return quoted
}

func (s *Status) next() []Command {
	var next []Command
	add := func(does, format string, words ...string) {
		next = append(next, command(s.Run.Feature, does, format, words...))
	}
	all := s.All()
	skipped := slices.IndexFunc(all, func(story StoryStatus) bool { return story.Status == plan.Skipped && !story.Planned })
	open := slices.ContainsFunc(all, func(story StoryStatus) bool { return story.Status == plan.Pending || story.Status == plan.Paused })
	failed := slices.ContainsFunc(all, func(story StoryStatus) bool { return story.Status == plan.Failed })
	if len(s.Questions) > 0 {
		add("read the questions", "interact list")
	}
	switch status := s.Run.Status; {
	case status == store.Paused:
		add("let the run go on", "resume")
	case status == store.Running:
		add("watch the run", "status --watch")
	case status == NotStarted && (open || len(all) == 0):
		add("start", "run")
	case len(s.Questions) > 0:
		add("go on, once they are answered", "run")
	case failed:
		add("see what went wrong", "diagnose")
		add("try the failed stories again", "run --retry-failed")
	case status == store.Failed && skipped >= 0 && !open:
		add("take a skipped story up again, before the next run", "retry %s", all[skipped].ID)
	case status == store.Failed:
		add("see what went wrong", "diagnose")
		add("go on", "run")
	case open, status != store.Completed && status != NotStarted:
		add("go on", "run")
	default:
		add("see what let each story land", "report")
	}
	return next
}

func (p *page) commands(label string, commands []Command) {
	width := 0
	for _, c := range commands {
		width = max(width, ansi.StringWidth(c.Line))
	}
	for _, c := range commands {
		p.line("%s %s  %s", label, p.Paint(Strong, Fit(c.Line, width)), p.Paint(Faint, "# "+c.Does))
		label = Fit("", len(label))
	}
}
