package tui

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"naxos/internal/ask"
	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/store"
	"naxos/internal/view"
)

type model struct {
	Options
	width, height int

	status  *view.Status
	stories []view.StoryStatus
	// cursor is the selected story's place. It goes where the work is, until the user has picked one.
	cursor int
	picked bool

	// subject is what the pane is to show, and content what was last read for it.
	subject subject
	content content
	// rows are content's lines, wrapped; scroll is how far the user has moved from where they start.
	rows   []string
	scroll int
	// loading is set while a read is under way, and stale if another must follow it.
	loading, stale bool
	ticking        bool

	prompt *prompt
	// flash is the result of the last command, shown for a moment.
	flash    string
	stopping bool
}

// tick moves the clock on, and brings in an agent's output, of which the store hears nothing.
type tick struct{}

// faded takes a flash down, as it stands where news and questions do.
type faded string

// done is the result of a command.
type done struct {
	said string
	err  error
}

func newModel(o Options, status *view.Status) *model {
	m := &model{Options: o, width: 80, height: 24}
	m.setStatus(status)
	return m
}

func (m *model) Init() tea.Cmd { return nil }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	before, flashed := m.subject, m.flash
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		if msg.Width > 0 && msg.Height > 0 { // a terminal that nobody has given a size says zero
			m.width, m.height = msg.Width, msg.Height
			m.wrap()
		}
	case *view.Status:
		m.setStatus(msg)
		m.stale = true
	case tick:
		m.ticking, m.stale = false, m.stale || m.subject.tab == outputTab && m.selected().Status == plan.InProgress
	case content:
		m.loading = false
		m.setContent(msg)
	case done:
		if m.flash = m.Color.Paint(view.Good, plain.Line(msg.said, 200)); msg.err != nil {
			m.flash = m.Color.Paint(view.Bad, plain.Line(msg.err.Error(), 200))
		}
	case faded:
		if m.flash == string(msg) {
			m.flash = ""
		}
	case tea.PasteMsg:
		if m.prompt != nil {
			m.prompt.insert(msg.Content)
		}
	case tea.KeyPressMsg:
		m.flash = ""
		cmd = m.press(msg)
	}
	if m.subject.story = m.selected().ID; m.subject.shows() != before.shows() {
		m.content, m.rows, m.scroll, m.stale = content{notice: m.content.notice}, nil, 0, true
	}
	if flash := m.flash; flash != flashed && flash != "" {
		cmd = tea.Batch(cmd, tea.Tick(3*time.Second, func(time.Time) tea.Msg { return faded(flash) }))
	}
	return m, tea.Batch(cmd, m.load(), m.pace())
}

func (m *model) setStatus(s *view.Status) {
	id := m.selected().ID
	m.status, m.stories = s, s.All()
	m.cursor = max(slices.IndexFunc(m.stories, func(story view.StoryStatus) bool { return story.ID == id }), 0)
	if !m.picked && m.prompt == nil && m.selected().Status != plan.InProgress {
		for _, status := range []plan.Status{plan.Failed, plan.Paused, plan.InProgress} {
			if i := slices.IndexFunc(m.stories, func(story view.StoryStatus) bool { return story.Status == status }); i >= 0 {
				m.cursor = i
			}
		}
	}
	if _, open := m.question(); !open && m.subject.question != "" {
		m.subject.question = "" // its prompt stays, or the rest of what is being typed would be taken for commands
		if m.flash == "" {
			m.flash = "That question is closed."
		}
	}
}

func (m *model) selected() view.StoryStatus {
	if len(m.stories) == 0 {
		return view.StoryStatus{}
	}
	return m.stories[m.cursor]
}

// question gives the question that is being answered, if one is.
func (m *model) question() (ask.Request, bool) {
	i := slices.IndexFunc(m.status.Questions, func(q ask.Request) bool { return q.ID == m.subject.question })
	if i < 0 {
		return ask.Request{}, false
	}
	return m.status.Questions[i], true
}

// working reports whether the run is getting on, rather than waiting for a person.
func (m *model) working() bool {
	s := m.status
	return s.Run.Status.Live() && (s.Current != nil || len(s.Questions) == 0 && s.Run.Status != store.Paused)
}

// pace asks for the next tick. An idle view has none.
func (m *model) pace() tea.Cmd {
	if m.ticking || !m.working() {
		return nil
	}
	m.ticking = true
	return tea.Tick(250*time.Millisecond, func(time.Time) tea.Msg { return tick{} })
}

// load reads the pane's content, off the loop that draws, and one read at a time.
func (m *model) load() tea.Cmd {
	if m.loading || !m.stale {
		return nil
	}
	m.loading, m.stale = true, false
	p := pane{m.Control.Reader, m.Color, m.subject, m.selected(), m.content}
	return func() tea.Msg { return p.read() }
}

func (m *model) setContent(c content) {
	if c.subject.shows() != m.subject.shows() {
		return
	}
	same := slices.Equal(c.lines, m.content.lines)
	if m.content = c; same {
		return
	}
	had := len(m.rows)
	if m.wrap(); c.follows && m.scroll > 0 {
		m.move(had - len(m.rows)) // what the user is reading stays where it is
	}
}
