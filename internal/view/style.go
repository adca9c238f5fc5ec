package view

import (
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/store"
)

// Color says whether text is for a terminal that shows colours. Only the terminal's own palette is used, which
// suits its background; and no meaning rests on colour alone.
type Color bool

// Tone is what a colour means.
type Tone int

// The tones.
const (
	Plain Tone = iota
	Good
	Bad
	Attention
	Busy
	Faint
	Strong
)

// Paint gives clean text in a tone.
func (c Color) Paint(tone Tone, text string) string {
	if !c || tone == Plain || text == "" {
		return text
	}
	code := [...]string{Good: "32", Bad: "31", Attention: "33", Busy: "36", Faint: "2", Strong: "1"}[tone]
	return "\x1b[" + code + "m" + text + ansi.ResetStyle
}

// Look gives the mark and the tone of a story's status.
func Look(status plan.Status) (mark string, tone Tone) {
	switch status {
	case plan.Passed:
		return "✓", Good
	case plan.Failed:
		return "✗", Bad
	case plan.InProgress:
		return "●", Busy
	case plan.Paused:
		return "?", Attention
	case plan.Blocked:
		return "!", Attention
	case plan.Skipped:
		return "–", Faint
	}
	return "○", Faint
}

// RunTone gives the tone of a run's status.
func RunTone(status store.RunStatus) Tone {
	switch status {
	case store.Completed:
		return Good
	case store.Failed, store.Crashed:
		return Bad
	case store.Running:
		return Busy
	case NotStarted:
		return Faint
	}
	return Attention
}

// State is a story's status in a word, which for one in progress is its step.
func (s StoryStatus) State() string {
	if s.Status == plan.InProgress && s.Doing != "" {
		return s.Doing
	}
	return string(s.Status)
}

// String gives "$1.20 of $30.00".
func (s Spend) String() string {
	text := s.Spent.String()
	if s.Limit != nil {
		text += " of " + s.Limit.String()
	}
	if s.Estimated {
		text += " (estimated)"
	}
	return text
}

// String gives "3 of 7 passed, 1 failed".
func (p Progress) String() string {
	text := fmt.Sprintf("%d of %d passed", p.Passed, p.Total)
	for _, part := range []struct {
		count int
		word  string
	}{{p.InProgress, "in progress"}, {p.Paused, "paused"}, {p.Failed, "failed"}, {p.Blocked, "blocked"}, {p.Skipped, "skipped"}} {
		if part.count > 0 {
			text += fmt.Sprintf(", %d %s", part.count, part.word)
		}
	}
	return text
}

// Lasting gives a time in milliseconds as "42s", "3m05s" or "2h10m".
func Lasting(ms int64) string {
	d := (time.Duration(ms) * time.Millisecond).Round(time.Second)
	switch {
	case d >= time.Hour:
		return fmt.Sprintf("%dh%02dm", int(d.Hours()), int(d.Minutes())%60)
	case d >= time.Minute:
		return fmt.Sprintf("%dm%02ds", int(d.Minutes()), int(d.Seconds())%60)
	}
	return d.String()
}

// Fit gives clean text in exactly width columns.
func Fit(text string, width int) string {
	text = ansi.Truncate(text, max(width, 0), "…")
	return text + strings.Repeat(" ", max(width-ansi.StringWidth(text), 0))
}

// page builds text for people.
type page struct {
	strings.Builder
	Color
}

// line adds a line, which must be clean.
func (p *page) line(format string, args ...any) { p.WriteString(fmt.Sprintf(format, args...) + "\n") }

// gap starts a paragraph.
func (p *page) gap() {
	if p.Len() > 0 {
		p.WriteByte('\n')
	}
}

// quote adds text from outside, with a prefix before each line.
func (p *page) quote(prefix, text string) {
	for line := range strings.Lines(strings.Trim(plain.Text(text), "\n")) {
		p.line("%s", strings.TrimRight(prefix+line, " \n"))
	}
}

// table adds clean cells in columns, under a faint heading. A column whose heading starts with ">" is set right.
func (p *page) table(heading []string, rows [][]string) {
	widths, head := make([]int, len(heading)), make([]string, len(heading))
	for i, name := range heading {
		head[i] = p.Paint(Faint, strings.TrimPrefix(name, ">"))
	}
	rows = append([][]string{head}, rows...)
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			pad := strings.Repeat(" ", widths[i]-ansi.StringWidth(cell))
			if cells[i] = cell + pad; strings.HasPrefix(heading[i], ">") {
				cells[i] = pad + cell
			}
		}
		p.line("%s", strings.TrimRight(strings.Join(cells, "  "), " "))
	}
}

// The widths past which text from outside is cut in a line.
const (
	idWidth     = 40
	titleWidth  = 80
	reasonWidth = 300
)

func (p *page) status(s StoryStatus, word string) string {
	mark, tone := Look(s.Status)
	return p.Paint(tone, mark+" "+word)
}
