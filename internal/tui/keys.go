package tui

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"naxos/internal/ask"
	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/policy"
	"naxos/internal/store"
)

// actionKeys are the keys that answer a question.
var actionKeys = map[policy.Action]string{
	policy.Approve: "a", policy.Reject: "r", policy.Input: "i", policy.Choose: "c", policy.Skip: "s", policy.Abort: "x",
}

// prompt stands between a key and a command that cannot be taken back.
type prompt struct {
	label string
	// field names the text that the command takes, if it takes any.
	field, text string
	required    bool
	run         func(text string) tea.Cmd
}

func (p *prompt) insert(text string) {
	if text = strings.NewReplacer("\n", " ", "\t", " ").Replace(plain.Text(strings.ReplaceAll(text, "\r", " "))); p.field != "" {
		p.text += text
	}
}

func (m *model) press(key tea.KeyPressMsg) tea.Cmd {
	name := key.String()
	q, answering := m.question()
	switch {
	case name == "ctrl+c":
		return m.quit()
	case name == "ctrl+z":
		return tea.Suspend
	case name == "pgup":
		m.move(1 - m.layout().paneHeight)
	case name == "pgdown", name == "space" && m.prompt == nil:
		m.move(m.layout().paneHeight - 1)
	case m.prompt != nil:
		return m.pressInPrompt(key)
	case answering:
		m.pressInQuestion(name, q)
	default:
		return m.pressInList(name)
	}
	return nil
}

func (m *model) quit() tea.Cmd {
	if m.Interrupt == nil {
		return tea.Quit
	}
	m.stopping, m.prompt = true, nil
	m.Interrupt()
	return nil
}

func (m *model) pressInList(key string) tea.Cmd {
	c, story := m.Control, m.selected()
	pick := func(i int) { m.cursor, m.picked = max(min(i, len(m.stories)-1), 0), true }
	switch key {
	case "q":
		if m.Interrupt == nil {
			return tea.Quit
		}
		m.prompt = &prompt{label: "Stop the run? The same command goes on from here.", run: func(string) tea.Cmd { return m.quit() }}
	case "up", "k":
		pick(m.cursor - 1)
	case "down", "j":
		pick(m.cursor + 1)
	case "home", "g":
		pick(0)
	case "end", "G":
		pick(len(m.stories))
	case "n":
		pick(m.nextOfNote())
	case "esc":
		m.picked = false
		m.setStatus(m.status)
	case "tab", "right":
		m.subject.tab = (m.subject.tab + 1) % tabs
	case "shift+tab", "left":
		m.subject.tab = (m.subject.tab + tabs - 1) % tabs
	case "?":
		m.subject.tab = helpTab
	case "enter":
		if open := m.status.Questions; len(open) > 0 {
			m.subject.question = open[max(slices.IndexFunc(open, func(q ask.Request) bool { return q.Story == story.ID }), 0)].ID
		}
	case "p":
		if m.status.Run.Status == store.Paused {
			return perform("Resumed.", c.Resume)
		}
		return perform("Paused: the calls under way finish, and no others start.", c.Pause)
	case "r":
		return perform(story.ID+" starts afresh.", func() error { return c.Retry(story.ID) })
	case "s":
		if story.ID == "" {
			break
		}
		m.prompt = &prompt{label: fmt.Sprintf("Skip %s? Its work is kept.", story.ID), field: "Reason", run: func(reason string) tea.Cmd {
			return perform(story.ID+" is skipped.", func() error { return c.Skip(story.ID, reason) })
		}}
	case "x":
		m.prompt = &prompt{label: "Abort the run? Everything is kept.", field: "Reason", run: func(reason string) tea.Cmd {
			return perform("The run is stopping.", func() error { return c.Abort(reason) })
		}}
	}
	return nil
}

// nextOfNote gives the place of the next story that is in progress, paused or failed.
func (m *model) nextOfNote() int {
	for step := range m.stories {
		i := (m.cursor + 1 + step) % len(m.stories)
		if status := m.stories[i].Status; status == plan.InProgress || status == plan.Paused || status == plan.Failed {
			return i
		}
	}
	return m.cursor
}

func (m *model) pressInQuestion(key string, q ask.Request) {
	switch key {
	case "esc", "q":
		m.subject.question = ""
	case "up", "k":
		m.move(-1)
	case "down", "j":
		m.move(1)
	case "tab", "n":
		open := m.status.Questions
		m.subject.question = open[(slices.IndexFunc(open, func(other ask.Request) bool { return other.ID == q.ID })+1)%len(open)].ID
	}
	for _, effect := range q.Metadata.Effects {
		if actionKeys[effect.Action] != key {
			continue
		}
		m.prompt = &prompt{label: ask.Label(effect.Action) + ": " + effect.Does, run: func(value string) tea.Cmd {
			return perform("Answered: "+string(effect.Action)+".", func() error { return m.Control.Answer(q.ID, effect.Action, value) })
		}}
		switch p := m.prompt; {
		case effect.Action == policy.Choose:
			p.field, p.required = "Option", true
		case effect.NeedsValue():
			p.field, p.required = "Answer", true
		case effect.Takes == ask.TakesAmount:
			p.field = "Dollars"
		case effect.Takes == ask.TakesReason:
			p.field = "Reason"
		}
	}
}

func (m *model) pressInPrompt(key tea.KeyPressMsg) tea.Cmd {
	p := m.prompt
	switch key.String() {
	case "esc":
		m.prompt = nil
	case "enter":
		if !p.required || strings.TrimSpace(p.text) != "" {
			m.prompt = nil
			return p.run(p.text)
		}
	case "backspace", "ctrl+h":
		_, size := utf8.DecodeLastRuneInString(p.text)
		p.text = p.text[:len(p.text)-size]
	case "ctrl+w", "alt+backspace":
		p.text = p.text[:strings.LastIndexByte(strings.TrimRight(p.text, " "), ' ')+1]
	case "ctrl+u":
		p.text = ""
	default:
		p.insert(key.Text)
	}
	return nil
}

// perform runs a command off the loop that draws, as it may wait for the store.
func perform(said string, command func() error) tea.Cmd {
	return func() tea.Msg { return done{said, command()} }
}

// move scrolls the pane down by so many rows.
func (m *model) move(down int) {
	if m.content.follows {
		down = -down
	}
	m.scroll = max(min(m.scroll+down, len(m.rows)-m.layout().paneHeight), 0)
}
