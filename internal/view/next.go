package view

import (
	"fmt"
	"slices"
	"strings"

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

// GoOn gives the command that takes a feature further.
func GoOn(st *store.Store, feature string) string {
	runs, _ := st.Runs(feature, 1) // it is only a hint
	return again(append(runs, store.Run{Feature: feature})[0])
}

// again keeps the flags that say what a run was to end in, unless it got there.
func again(run store.Run) string {
	words := run.Again
	if len(words) == 0 || run.Status == store.Completed || run.Status == store.Planned {
		words = []string{"run"}
	}
	return command(run.Feature, "", strings.Repeat(" %s", len(words))[1:], words...).Line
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
	goOn := func(does string) { next = append(next, Command{s.Run.again, does}) }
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
	case (status == NotStarted || status == store.Planned) && (open || len(all) == 0):
		add("start", "run")
	case len(s.Questions) > 0:
		goOn("go on, once they are answered")
	case failed:
		add("see what went wrong", "diagnose")
		next = append(next, Command{strings.Replace(s.Run.again, " run ", " run --retry-failed ", 1), "try the failed stories again"})
	case status == store.Failed && skipped >= 0 && !open:
		add("take a skipped story up again, before the next run", "retry %s", all[skipped].ID)
	case status == store.Failed:
		add("see what went wrong", "diagnose")
		goOn("go on")
	case open, status != store.Completed && status != NotStarted:
		goOn("go on")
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
