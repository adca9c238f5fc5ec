package view

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"naxos/internal/plain"
	"naxos/internal/plan"
)

// mostItems bounds the tests that are named for a story. The JSON has them all.
const mostItems = 20

// Text gives the report for a terminal.
func (r *Report) Text(color Color) string {
	p := &page{Color: color}
	p.headline(r.status)
	p.line("Branch: %s", plain.Line(r.Run.Branch, titleWidth))
	for _, s := range slices.Concat(r.Stories, r.Closing) {
		p.gap()
		p.line("%s  %s", p.status(s.StoryStatus, plain.Line(s.ID, idWidth)), p.Paint(Strong, plain.Line(s.Title, titleWidth)))
		facts := []string{string(s.Status)}
		if s.Commit != "" {
			facts[0] = "landed as " + s.Commit.Short()
		}
		if s.Attempts > 0 {
			facts = append(facts, plain.Count(s.Attempts, "attempt", "attempts"), plain.Line(string(s.Tier), idWidth), s.Cost.String())
		}
		p.line("  %s", p.Paint(Faint, strings.Join(facts, " · ")))
		for _, g := range s.notes() {
			tone := Plain
			if g.Kind == Unproven || g.Kind == ChangedTests || g.Kind == Flaky {
				tone = Attention
			}
			p.line("  %s %s", p.Paint(tone, g.Label+":"), plain.List(cleaned(g.Items), mostItems))
		}
	}
	if len(r.Red) > 0 {
		p.gap()
		p.line("%s %s", p.Paint(Bad, "Failing since before the feature:"), plain.List(cleaned(r.Red), mostItems))
	}
	if r.accepting() {
		p.gap()
		p.WriteString(CriteriaText(r.Criteria, color))
	}
	return p.String()
}

// notes gives the story's proof, or else why it has none.
func (s Result) notes() []Ground {
	if len(s.Proof) == 0 && s.Reason != "" {
		return []Ground{{Label: "Why", Items: []string{s.Reason}}}
	}
	return s.Proof
}

// accepting reports whether acceptance has had a say on any criterion.
func (r *Report) accepting() bool {
	return slices.ContainsFunc(r.Criteria, func(c Criterion) bool { return c.State != Untested })
}

func cleaned(items []string) []string {
	all := make([]string, len(items))
	for i, item := range items {
		all[i] = plain.Line(item, 2*reasonWidth)
	}
	return all
}

// CriteriaText gives a line for each acceptance criterion.
func CriteriaText(criteria []Criterion, color Color) string {
	if len(criteria) == 0 {
		return "The plan has no acceptance criteria.\n"
	}
	p := &page{Color: color}
	tones := map[CriterionState]Tone{Met: Good, Unmet: Bad, Waived: Attention, Untested: Faint}
	var rows [][]string
	for _, c := range criteria {
		rows = append(rows, []string{c.ID, p.Paint(tones[c.State], string(c.State)), plain.Line(c.Story, idWidth), plain.Line(c.Text, reasonWidth)})
		if c.Reason != "" {
			rows = append(rows, []string{"", "", "", p.Paint(tones[c.State], "↳ "+plain.Line(c.Reason, reasonWidth))})
		}
	}
	p.table([]string{"ID", "STATE", "STORY", "CRITERION"}, rows)
	return p.String()
}

// Markdown gives the report for a pull request.
func (r *Report) Markdown() string {
	p := &page{}
	p.line("# %s\n", literal(r.Run.Feature))
	p.line("%s on %s. Cost: %s.", r.Progress, literal(r.Run.Branch), strings.ReplaceAll(r.Cost.String(), "$", `\$`))
	if r.Run.Reason != "" {
		p.line("\nThe last run ended as %s: %s", r.Run.Status, literal(r.Run.Reason))
	}
	if len(r.Red) > 0 {
		p.line("\n**Failing since before the feature:** %s", literals(r.Red))
	}
	if n := len(r.status.Questions); n > 0 {
		p.line("\n**%s open.**", plain.Count(n, "question is", "questions are"))
	}
	p.line("\n| Story | Status | Commit | Attempts | Cost | What let it land |\n| --- | --- | --- | ---: | ---: | --- |")
	for _, s := range slices.Concat(r.Stories, r.Closing) {
		var notes []string
		for _, g := range s.notes() {
			notes = append(notes, fmt.Sprintf("**%s:** %s", g.Label, literals(g.Items)))
		}
		status := string(s.Status)
		if s.Status != plan.Passed {
			status = "**" + status + "**"
		}
		p.row(literal(s.ID)+" "+literal(s.Title), status, s.Commit.Short(), strconv.Itoa(s.Attempts),
			strings.NewReplacer("$", `\$`, "<", `\<`).Replace(s.Cost.String()), strings.Join(notes, "<br>"))
	}
	if r.accepting() {
		p.line("\n## Acceptance\n\n| Id | Story | Criterion | State |\n| --- | --- | --- | --- |")
		for _, c := range r.Criteria {
			p.row(c.ID, literal(c.Story), literal(c.Text), strings.TrimSuffix(string(c.State)+": "+literal(c.Reason), ": "))
		}
	}
	return p.String()
}

func (p *page) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(cell, "|", `\|`)
	}
	p.line("| %s |", strings.Join(cells, " | "))
}

// literal keeps text from outside as text. Escapes would not do, as a forge still acts on an escaped @name, #12 or
// address; so all but plain words goes in a code span, where it acts on none.
func literal(text string) string {
	text = plain.Line(text, 2*reasonWidth)
	lower := strings.ToLower(text)
	if !strings.ContainsAny(text, "\\`*_[]<>|~$&@#:!") && !strings.Contains(lower, "www.") && !strings.Contains(lower, "gh-") {
		return text
	}
	// In a table, a backslash before the one that row adds would let the bar end the cell.
	text = strings.ReplaceAll(text, `\|`, `\ |`)
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if fence != "`" {
		text = " " + text + " "
	}
	return fence + text + fence
}

func literals(items []string) string {
	all := make([]string, len(items))
	for i, item := range items {
		all[i] = literal(item)
	}
	return plain.List(all, mostItems)
}
