package tui

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"naxos/internal/ask"
	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/store"
	"naxos/internal/view"
)

// layout divides the screen. On a wide one the pane is beside the stories, and on a narrow one under them.
type layout struct {
	// width leaves a margin on each side, and body is the height between the header and the footer.
	width, body           int
	beside                bool
	listWidth, listHeight int
	paneWidth, paneHeight int
}

const (
	headerHeight, footerHeight = 3, 3
	gutterWidth                = 3 // between the stories and the pane
)

func (m *model) layout() layout {
	const wide = 130
	l := layout{width: max(m.width-2, 1), body: max(m.height-headerHeight-footerHeight, 2)}
	l.listWidth, l.paneWidth = l.width, l.width
	switch {
	case m.subject.question != "":
	case m.width >= wide:
		l.beside, l.listHeight, l.listWidth = true, l.body, min(l.width/2, 90)
		l.paneWidth = l.width - l.listWidth - gutterWidth
	default:
		l.listHeight = min(max(len(m.stories), 1)+2, l.body/2) // with the heading, and a gap if there is room
	}
	if l.paneHeight = l.body - 1; !l.beside {
		l.paneHeight -= l.listHeight
	}
	return l
}

// wrap fits the content to the pane.
func (m *model) wrap() {
	m.rows = m.rows[:0]
	width := m.layout().paneWidth
	for _, l := range m.content.lines {
		gutter, indent := l.gutter, ansi.StringWidth(l.gutter)
		for row := range strings.SplitSeq(ansi.Wrap(l.text, max(width-indent, 1), ""), "\n") {
			// A colour may be open at the break, and must not run into the next pane.
			if strings.Contains(row, "\x1b") {
				row += ansi.ResetStyle
			}
			if m.rows = append(m.rows, gutter+m.Color.Paint(l.tone, row)); !strings.Contains(gutter, "│") {
				gutter = strings.Repeat(" ", indent)
			}
		}
	}
	m.move(0)
}

func (m *model) View() tea.View {
	l := m.layout()
	rows := []string{m.headline(l.width), m.progress(l.width), ""}
	list, pane := m.list(l), m.pane(l)
	if l.beside {
		for i := range list {
			rows = append(rows, view.Fit(list[i], l.listWidth)+m.Color.Paint(view.Faint, " │ ")+pane[i])
		}
	} else {
		rows = append(append(rows, list...), pane...)
	}
	var page string
	if m.Page != "" {
		page = " " + m.Color.Paint(view.Faint, m.Page)
	}
	rows = append(rows, m.rule("", page, l.width))
	rows = append(rows, m.footer(l.width)...)
	for i, row := range rows {
		rows[i] = " " + ansi.Truncate(row, l.width, "…")
	}
	v := tea.NewView(strings.Join(rows[max(len(rows)-m.height, 0):], "\n"))
	v.AltScreen = true
	return v
}

// spread sets right at the end of the line, and cuts left to make room.
func spread(left, right string, width int) string {
	return view.Fit(left, width-ansi.StringWidth(right)-1) + " " + right
}

func (m *model) rule(left, right string, width int) string {
	left = ansi.Truncate(left, max(width-ansi.StringWidth(right), 0), "… ")
	return left + m.Color.Paint(view.Faint, strings.Repeat("─", max(width-ansi.StringWidth(left+right), 0))) + right
}

func (m *model) headline(width int) string {
	s, c := m.status, m.Color
	state, tone := strings.ReplaceAll(string(s.Run.Status), "-", " "), view.RunTone(s.Run.Status)
	var times string
	switch since := time.Since(s.UpdatedAt).Milliseconds(); {
	case m.stopping:
		state, tone = "stopping", view.Attention
	case m.working():
		if times = view.Lasting(s.DurationMs + since); s.TimeLeftMs != nil && s.Run.Status == store.Running {
			times += " · about " + view.Lasting(max(*s.TimeLeftMs, 1000)) + " left"
		}
	case s.Run.Status == store.Running:
		state, tone = "waiting for you", view.Attention
	case !s.Run.Status.Live() && s.Run.Status != view.NotStarted:
		times = "after " + view.Lasting(s.DurationMs)
	}
	spend := view.Plain
	if s.Cost.Limit != nil && s.Cost.Spent >= 0.8**s.Cost.Limit {
		spend = view.Attention
	}
	left := c.Paint(view.Strong, plain.Line(s.Run.Feature, width/3)) + "  " + c.Paint(tone, state) + " " + c.Paint(view.Faint, times)
	return spread(left, c.Paint(spend, s.Cost.String()), width)
}

// progress gives a bar with a part for each status, and the counts.
func (m *model) progress(width int) string {
	p := m.status.Progress
	counts := p.String()
	whole := width
	width = max(min(width-ansi.StringWidth(counts)-2, width/2), 0)
	var bar strings.Builder
	sum, drawn := 0, 0
	for _, part := range []struct {
		count int
		tone  view.Tone
		cell  string
	}{
		{p.Passed, view.Good, "━"}, {p.Failed, view.Bad, "╍"}, {p.Paused + p.Blocked, view.Attention, "╍"}, {p.InProgress, view.Busy, "╍"},
	} {
		sum += part.count
		cells := sum*width/max(p.Total, 1) - drawn
		bar.WriteString(m.Color.Paint(part.tone, strings.Repeat(part.cell, cells)))
		drawn += cells
	}
	return spread(bar.String()+m.Color.Paint(view.Faint, strings.Repeat("─", width-drawn)), counts, whole)
}

// list gives the rows of the stories around the cursor, under their heading.
func (m *model) list(l layout) []string {
	rows, c := make([]string, l.listHeight), m.Color
	if len(rows) < 2 {
		return rows
	}
	if len(m.stories) == 0 {
		rows[1] = c.Paint(view.Faint, "The plan has no stories yet.")
		return rows
	}
	const stateWidth, tierWidth, triesWidth, costWidth, mostID = 11, 8, 3, 7, 16
	shown := min(len(rows)-1, len(m.stories))
	top := max(min(m.cursor-shown/2, len(m.stories)-shown), 0)
	idWidth := len("STORY")
	for _, s := range m.stories[top : top+shown] {
		idWidth = max(idWidth, ansi.StringWidth(plain.Line(s.ID, mostID)))
	}
	facts := func(state, tier, tries, cost string) string {
		return fmt.Sprintf(" %s %s %*s %*s", view.Fit(state, stateWidth), view.Fit(tier, tierWidth), triesWidth, tries, costWidth, cost)
	}
	heading := "    STORY"
	if shown < len(m.stories) {
		heading += fmt.Sprintf("  %d of %d", m.cursor+1, len(m.stories))
	}
	rows[0] = c.Paint(view.Faint, spread(heading, facts("STATE", "TIER", "TRY", "COST"), l.listWidth))
	for i, s := range m.stories[top : top+shown] {
		mark, tone := view.Look(s.Status)
		pointer, name := "  ", view.Fit(plain.Line(s.ID, mostID), idWidth)+"  "+plain.Line(s.Title, l.listWidth)
		if top+i == m.cursor {
			pointer, name = c.Paint(view.Busy, "❯ "), c.Paint(view.Strong, name)
		}
		var tries, cost string
		if s.Attempts > 0 {
			tries, cost = strconv.Itoa(s.Attempts), s.Cost.String()
		}
		right := facts(c.Paint(tone, s.State()), plain.Line(string(s.Tier), tierWidth), tries, cost)
		rows[i+1] = spread(pointer+c.Paint(tone, mark)+" "+name, right, l.listWidth)
	}
	return rows
}

// pane gives the rows of the content, under a rule that names it.
func (m *model) pane(l layout) []string {
	var title, place string
	if q, answering := m.question(); answering {
		title = m.Color.Paint(view.Attention, "? "+q.Title()) + " "
	} else {
		for t := range tabs {
			if t == m.subject.tab {
				title += m.Color.Paint(view.Strong, "["+t.String()+"]")
			} else {
				title += m.Color.Paint(view.Faint, " "+t.String()+" ")
			}
		}
		title += " "
		if story := m.subject.shows().story; story != "" {
			place = " " + plain.Line(story, 20)
		}
	}
	top := m.scroll
	if m.content.follows {
		top = max(len(m.rows)-l.paneHeight-m.scroll, 0)
	}
	top = min(top, len(m.rows))
	if below := len(m.rows) - top - l.paneHeight; below > 0 {
		place += m.Color.Paint(view.Faint, fmt.Sprintf(" ↓ %d more", below))
	}
	rows := make([]string, 1+l.paneHeight)
	rows[0] = m.rule(title, place, l.paneWidth)
	copy(rows[1:], m.rows[top:])
	return rows
}

// footer gives a line of news and a line of keys, or the prompt.
func (m *model) footer(width int) []string {
	c, s := m.Color, m.status
	if p := m.prompt; p != nil {
		label, keys := c.Paint(view.Attention, plain.Line(p.label, width)), m.keys("enter", "confirm", "esc", "cancel")
		if p.field == "" {
			return []string{label, keys}
		}
		field := p.field + " (optional): "
		if p.required {
			field = p.field + ": "
		}
		room := width - len(field) - ansi.StringWidth(keys) - 3
		return []string{label, spread(field+ansi.TruncateLeft(p.text, ansi.StringWidth(p.text)-room, "…")+"█", keys, width)}
	}
	q, answering := m.question()
	news := m.content.notice
	switch {
	case m.flash != "":
		news = m.flash
	case answering:
		news = c.Paint(view.Faint, plain.Count(len(s.Questions), "question is open.", "questions are open: tab shows the next."))
	case len(s.Questions) > 0:
		first := s.Questions[0]
		news = spread(c.Paint(view.Attention, plain.Line("? "+first.Story+" "+first.Summary, width)), m.keys("enter", "answer"), width)
	case !s.Run.Status.Live():
		next := s.Next[0]
		news = "Next: " + c.Paint(view.Strong, next.Line) + c.Paint(view.Faint, "  # "+next.Does)
	}
	if answering {
		var keys []string
		for _, effect := range q.Metadata.Effects {
			keys = append(keys, actionKeys[effect.Action], ask.Label(effect.Action))
		}
		return []string{news, m.keys(append(keys, "↑↓", "scroll", "esc", "back")...)}
	}
	return []string{news, m.keys(m.listKeys()...)}
}

// listKeys gives the keys that would do something now, each followed by its label.
func (m *model) listKeys() []string {
	keys := []string{"↑↓", "story", "tab", "pane"}
	story, run := m.selected(), m.status.Run.Status
	if story.Status == plan.Failed || story.Status == plan.Skipped {
		keys = append(keys, "r", "retry")
	} else if story.ID != "" && !story.Ended() {
		keys = append(keys, "s", "skip")
	}
	switch run {
	case store.Running:
		keys = append(keys, "p", "pause", "x", "abort")
	case store.Paused:
		keys = append(keys, "p", "resume", "x", "abort")
	}
	if m.Interrupt != nil {
		return append(keys, "?", "keys", "q", "stop")
	}
	return append(keys, "?", "keys", "q", "leave")
}

func (m *model) keys(pairs ...string) string {
	var all []string
	for i := 0; i < len(pairs); i += 2 {
		all = append(all, m.Color.Paint(view.Strong, pairs[i])+" "+m.Color.Paint(view.Faint, pairs[i+1]))
	}
	return strings.Join(all, "  ")
}
