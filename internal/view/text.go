package view

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/store"
)

// Line gives an event as one line for people, without a line break.
func Line(e store.Event, c Color) string {
	mark, tone, voice := "·", Faint, Plain
	switch {
	case e.Kind == store.StoryPassed, e.Kind == store.RunEnded && e.Ref == string(store.Completed):
		mark, tone = Look(plan.Passed)
		voice = tone
	case e.Kind == store.Asked:
		mark, tone = Look(plan.Paused)
		voice = tone
	case e.Level == store.Error:
		mark, tone, voice = "✗", Bad, Bad
	case e.Level == store.Warn:
		mark, tone = "!", Attention
	case e.Level == store.Debug:
		voice = Faint
	case e.Kind == store.StoryStarted, e.Kind == store.RunStarted:
		mark, tone = Look(plan.InProgress)
	}
	line := c.Paint(Faint, e.Time.Format(time.TimeOnly)) + " " + c.Paint(tone, mark) + " "
	if e.Story != "" {
		line += c.Paint(Strong, plain.Line(e.Story, idWidth)) + "  "
	}
	const width = 1000
	return line + c.Paint(voice, plain.Line(e.Message, width))
}

// Text gives the status for people: a line for each story, and then what needs them.
func (s *Status) Text(color Color) string {
	p := &page{Color: color}
	p.headline(s)
	var rows [][]string
	for _, story := range s.All() {
		row := []string{p.status(story, story.State()), plain.Line(story.ID, idWidth), "", "", "", story.Commit.Short(), plain.Line(story.Title, titleWidth)}
		if story.Attempts > 0 {
			row[2], row[3], row[4] = plain.Line(string(story.Tier), idWidth), strconv.Itoa(story.Attempts), story.Cost.String()
		}
		rows = append(rows, row)
	}
	if len(rows) > 0 {
		p.gap()
		p.table([]string{"  STATUS", "STORY", "TIER", ">TRIES", ">COST", "COMMIT", "TITLE"}, rows)
	}
	p.loose(s)
	return p.String()
}

// Overview gives a line for each of several features.
func Overview(features []*Status, color Color) string {
	p := &page{Color: color}
	var rows [][]string
	for _, s := range features {
		progress := s.Progress.String()
		if len(s.Questions) > 0 {
			progress += ", " + plain.Count(len(s.Questions), "open question", "open questions")
		}
		rows = append(rows, []string{plain.Line(s.Run.Feature, idWidth), p.runStatus(s.Run.Status), s.Cost.Spent.String(), progress})
	}
	p.table([]string{"FEATURE", "RUN", ">COST", "STORIES"}, rows)
	return p.String()
}

// Summary says what has landed where, what it cost, what failed and why, and what to type next. Its length is
// bounded, so that it fits a chat message.
func (r *Reader) Summary(color Color) (string, error) {
	report, err := r.Report()
	if err != nil {
		return "", err
	}
	return report.Summary(color), nil
}

// Summary is Reader.Summary for a report that has been read.
func (r *Report) Summary(color Color) string {
	p := &page{Color: color}
	p.headline(r.status)
	var landed, unproven, waived []string
	for _, story := range r.Stories {
		if story.Commit != "" {
			landed = append(landed, plain.Line(story.ID, idWidth))
		}
		if slices.ContainsFunc(story.Proof, func(g Ground) bool { return g.Kind == Unproven }) {
			unproven = append(unproven, plain.Line(story.ID, idWidth))
		}
	}
	for _, c := range r.Criteria {
		if c.State == Waived {
			waived = append(waived, c.ID)
		}
	}
	list := func(label string, ids []string) {
		if len(ids) > 0 {
			p.line("%s: %s", label, plain.List(ids, mostListed))
		}
	}
	list("Landed on "+plain.Line(r.Run.Branch, titleWidth), landed)
	list("Unproven", unproven)
	list("Waived", waived)
	if r.Run.Delivered != "" {
		p.line("Delivery: %s", plain.Line(r.Run.Delivered, reasonWidth))
	}
	p.loose(r.status)
	return p.String()
}

// mostListed bounds each list in a summary.
const mostListed = 10

func (p *page) runStatus(status store.RunStatus) string {
	return p.Paint(RunTone(status), strings.ReplaceAll(string(status), "-", " "))
}

func (p *page) headline(s *Status) {
	state := p.runStatus(s.Run.Status)
	switch {
	case s.Run.Status == store.Running:
		state += " for " + Lasting(s.DurationMs)
	case s.Run.Status != NotStarted:
		state += " after " + Lasting(s.DurationMs)
	}
	if s.TimeLeftMs != nil {
		state += ", about " + Lasting(*s.TimeLeftMs) + " left"
	}
	if s.Run.Reason != "" {
		cause, _, _ := strings.Cut(s.Run.Reason, "\n  |") // the rest is a command's output
		state += ": " + plain.Line(cause, 2*reasonWidth)
	}
	p.line("%s: %s", p.Paint(Strong, plain.Line(s.Run.Feature, idWidth)), state)
	p.line("%s · %s · %s", s.Progress, s.Cost, plain.Count(s.Iterations, "agent call", "agent calls"))
}

// loose adds the loose ends: why stories did not pass, the open questions, and what to type.
func (p *page) loose(s *Status) {
	asked := map[string]bool{}
	for _, q := range s.Questions {
		asked[q.Story] = true
	}
	stuck := slices.DeleteFunc(s.All(), func(story StoryStatus) bool {
		return story.Status == plan.Passed || story.Reason == "" || asked[story.ID] || story.Status == plan.Skipped && story.Planned
	})
	// Causes come before what follows from them.
	stuck = slices.Concat(having(stuck, plan.Failed), having(stuck, plan.Skipped), having(stuck, plan.Paused), having(stuck, plan.Blocked))
	if len(stuck) > 0 {
		p.gap()
	}
	for _, story := range stuck[:min(len(stuck), mostListed)] {
		p.line("%s %s: %s", p.status(story, plain.Line(story.ID, idWidth)), story.Status, plain.Line(story.Reason, reasonWidth))
	}
	p.more(len(stuck))
	if len(s.Questions) > 0 {
		p.gap()
	}
	for _, q := range s.Questions[:min(len(s.Questions), mostListed)] {
		about := plain.Line(q.Story+" "+string(q.Metadata.Trigger), titleWidth)
		p.line("%s: %s", p.Paint(Attention, "? "+about), plain.Line(q.Summary, reasonWidth))
		p.line("  %s", plain.Line(q.Command(), reasonWidth))
	}
	p.more(len(s.Questions))
	p.gap()
	p.commands("Next:", s.Next)
}

func (p *page) more(count int) {
	if count > mostListed {
		p.line("  and %d more", count-mostListed)
	}
}

func having(stories []StoryStatus, status plan.Status) []StoryStatus {
	return slices.DeleteFunc(slices.Clone(stories), func(s StoryStatus) bool { return s.Status != status })
}

// Text gives the costs as tables.
func (c *Costs) Text(spend Spend, color Color) string {
	p := &page{Color: color}
	p.line("%s: %s, in %s", p.Paint(Strong, plain.Line(c.Total.Name, idWidth)), spend, plain.Count(c.Total.Calls, "agent call", "agent calls"))
	if c.Total.Calls == 0 {
		return p.String()
	}
	for _, split := range []struct {
		by    string
		costs []Cost
	}{{"STORY", c.ByStory}, {"TIER", c.ByTier}, {"MODEL", c.ByModel}, {"RUN", c.ByRun}} {
		var rows [][]string
		for _, cost := range split.costs {
			row := []string{plain.Line(cost.Name, idWidth), strconv.Itoa(cost.Calls), cost.Cost.String(), "", "", "", ""}
			if c.Total.Cost > 0 {
				row[3] = fmt.Sprintf("%.0f%%", float64(100*cost.Cost/c.Total.Cost))
			}
			t := cost.Tokens
			row[4], row[5], row[6] = humanize.Comma(t.Input+t.CacheWrite), humanize.Comma(t.CacheRead), humanize.Comma(t.Output)
			rows = append(rows, row)
		}
		p.gap()
		p.table([]string{split.by, ">CALLS", ">COST", ">SHARE", ">TOKENS IN", ">CACHED", ">OUT"}, rows)
	}
	return p.String()
}
