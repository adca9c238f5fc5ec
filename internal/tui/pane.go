package tui

import (
	"slices"
	"strings"

	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/store"
	"naxos/internal/view"
)

// tab is one of the things that the pane beside the stories can show.
type tab int

const (
	outputTab tab = iota
	storyTab
	diffTab
	logTab
	helpTab
	tabs
)

func (t tab) String() string { return [...]string{"Output", "Story", "Diff", "Log", "Keys"}[t] }

// subject is what the pane shows: a question if one is named, and else a tab for a story.
type subject struct {
	tab             tab
	story, question string
}

// shows leaves out what makes no difference to the content.
func (s subject) shows() subject {
	switch {
	case s.question != "":
		return subject{question: s.question}
	case s.tab == logTab, s.tab == helpTab:
		return subject{tab: s.tab}
	}
	return s
}

// line is clean text, which is wrapped beside its gutter.
type line struct {
	gutter, text string
	tone         view.Tone
}

type content struct {
	subject subject
	lines   []line
	// follows marks content that grows, and is read from its end.
	follows bool
	// stage is how far the story had come when this was read.
	stage string
	// notice is the feature's latest event.
	notice string
}

// pane reads content.
type pane struct {
	reader  *view.Reader
	color   view.Color
	subject subject
	story   view.StoryStatus
	last    content
}

// How much the pane holds. `naxos logs` and git have the rest.
const (
	mostEvents = 200
	mostOutput = 32 << 10
	mostDiff   = 256 << 10
)

func (p pane) read() content {
	c := content{subject: p.subject, stage: p.story.State() + string(p.story.Commit)}
	var err error
	switch tab := p.subject.tab; {
	case p.subject.question != "" && p.last.lines != nil, p.subject.question == "" && tab == diffTab && c.stage == p.last.stage:
		c.lines = p.last.lines
	case p.subject.question != "":
		c.lines, err = p.question()
	case tab == helpTab:
		c.lines = p.help()
	case tab == logTab:
		var events []store.Event
		events, err = p.events("", mostEvents)
		for _, e := range events {
			c.lines = append(c.lines, p.event(e))
		}
		c.follows = true
	case p.story.ID == "":
	case tab == storyTab:
		c.lines, err = p.details()
	case tab == diffTab:
		var diff string
		if diff, err = p.reader.Diff(p.story, mostDiff); diff == "" {
			c.lines = text("", view.Faint, "No change yet.")
		}
		c.lines = append(c.lines, diffLines(diff)...)
	default:
		if c.lines, err = p.output(); len(c.lines) == 0 && err == nil {
			c.lines, err = p.details()
		} else {
			c.follows = true
		}
	}
	if err != nil {
		c.lines = text("", view.Bad, err.Error())
	}
	if latest, _ := p.events("", 1); len(latest) > 0 { // the status has just been read from the same store
		c.notice = view.Line(latest[0], p.color)
	}
	return c
}

func (p pane) events(story string, most int) ([]store.Event, error) {
	return p.reader.Store.Events(store.Filter{Feature: p.reader.Feature, Story: story, Level: store.Info, Newest: true, Limit: most})
}

func (p pane) event(e store.Event) line {
	clock, rest, _ := strings.Cut(view.Line(e, p.color), " ")
	mark, rest, _ := strings.Cut(rest, " ")
	return line{gutter: clock + " " + mark + " ", text: rest}
}

// output gives the story's events, with the end of its latest call's output in its place.
func (p pane) output() ([]line, error) {
	events, err := p.events(p.story.ID, mostEvents)
	if err != nil {
		return nil, err
	}
	var lines []line
	var at int
	var log string
	for _, e := range events {
		if e.Story = ""; e.Kind == store.Asked {
			e.Message, _, _ = strings.Cut(e.Message, " (answer with `") // here a key does
		}
		if lines = append(lines, p.event(e)); e.Kind == store.CallStarted {
			at, log = len(lines), e.Log
		}
	}
	tail, err := p.reader.Tail(log, mostOutput)
	return slices.Insert(lines, at, text("         "+p.color.Paint(view.Faint, "│")+" ", view.Plain, tail)...), err
}

// details gives what the story asks for, and what has come of it.
func (p pane) details() ([]line, error) {
	s, err := p.reader.Story(p.story)
	if err != nil {
		return nil, err
	}
	lines := text("", view.Strong, s.Title)
	lines = append(lines, text("", view.Plain, s.Description)...)
	section := func(title string, items ...string) {
		if len(items) > 0 && items[0] != "" {
			lines = append(lines, line{}, line{text: title, tone: view.Faint})
			for _, item := range items {
				lines = append(lines, text("  ", view.Plain, item)...)
			}
		}
	}
	if s.Status != plan.Passed {
		section("Why", s.Reason)
	}
	for _, ground := range s.Proof {
		section(ground.Label, ground.Items...)
	}
	section("Acceptance criteria", s.Criteria...)
	section("Needs", strings.Join(s.Dependencies, ", "))
	return lines, nil
}

func (p pane) question() ([]line, error) {
	q, err := p.reader.Store.Question(p.subject.question)
	lines := text("", view.Strong, q.Summary)
	paragraph := func(more []line) {
		if len(more) > 0 {
			lines = append(append(lines, line{}), more...)
		}
	}
	paragraph(text("", view.Plain, q.Detail))
	paragraph(text("", view.Faint, q.Metadata.DiffStat))
	paragraph(diffLines(q.Metadata.Diff))
	paragraph(text("", view.Faint, q.Guide()))
	return lines, err
}

func (p pane) help() (lines []line) {
	for _, key := range [][2]string{
		{"↑ ↓ home end", "pick a story"},
		{"n", "pick the next that is in progress, paused or failed"},
		{"esc", "let the selection follow the work again"},
		{"tab ← →", "change what this pane shows"},
		{"pgup pgdn", "scroll it"},
		{"enter", "answer a question"},
		{"s  r", "skip the story, or retry it"},
		{"p  x", "pause or resume the run, or abort it with everything kept"},
	} {
		lines = append(lines, line{gutter: p.color.Paint(view.Strong, view.Fit(key[0], 14)), text: key[1]})
	}
	return lines
}

// text cleans text from outside, and splits it into lines.
func text(gutter string, tone view.Tone, raw string) (lines []line) {
	for l := range strings.Lines(strings.Trim(raw, "\r\n")) {
		lines = append(lines, line{gutter, strings.ReplaceAll(plain.Text(strings.TrimSuffix(l, "\n")), "\t", "    "), tone})
	}
	return lines
}

func diffLines(diff string) []line {
	var lines []line
	header := false
	for _, l := range text("", view.Plain, plain.Code(diff)) {
		switch starts := func(prefix string) bool { return strings.HasPrefix(l.text, prefix) }; {
		case starts("diff --git "):
			header, l.tone = true, view.Strong
		case starts("@@"):
			header, l.tone = false, view.Busy
		case header && (starts("index ") || starts("--- ") || starts("+++ ")):
			continue
		case header:
			l.tone = view.Faint
		case starts("+"):
			l.tone = view.Good
		case starts("-"):
			l.tone = view.Bad
		}
		lines = append(lines, l)
	}
	return lines
}
