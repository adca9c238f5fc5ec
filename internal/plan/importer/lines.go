package importer

import (
	"iter"
	"strings"

	"naxos/internal/plan"
)

// line is a line of Markdown, with as much of its structure as task lists use.
type line struct {
	raw    string
	text   string // without its indent, heading marks, bullet or box
	indent int
	level  int // of a heading, else 0
	bullet bool
	box    plan.Status // empty without a checkbox
	code   bool
}

// lines leaves out front matter and comments. Nothing in a code fence counts as a heading or a bullet.
func lines(text string) iter.Seq[line] {
	if rest, ok := strings.CutPrefix(text, "---\n"); ok {
		if header, body, ok := strings.Cut(rest, "\n---\n"); ok && !strings.Contains(header, "- [") {
			text = body
		}
	}
	return func(yield func(line) bool) {
		var fence string
		var comment bool
		for raw := range strings.Lines(text) {
			l := line{raw: strings.TrimRight(raw, " \t\n")}
			l.text = strings.TrimLeft(l.raw, " \t")
			margin := l.raw[:len(l.raw)-len(l.text)]
			l.indent = len(margin) + 3*strings.Count(margin, "\t")
			switch {
			case fence != "":
				l.code = true
				if strings.HasPrefix(l.text, fence) && strings.Trim(l.text, fence[:1]) == "" {
					fence = ""
				}
			case comment || strings.HasPrefix(l.text, "<!--"):
				comment = !strings.Contains(l.text, "-->")
				continue
			case l.text != "":
				fence = openingFence(l.text)
				l.code = fence != ""
				l.classify()
			}
			if !yield(l) {
				return
			}
		}
	}
}

func openingFence(text string) string {
	rest := strings.TrimLeft(text, text[:1])
	if marks := len(text) - len(rest); marks >= 3 && (text[0] == '~' || text[0] == '`' && !strings.Contains(rest, "`")) {
		return text[:marks]
	}
	return ""
}

const digits = "0123456789"

func (l *line) classify() {
	space := strings.IndexAny(l.text, " \t")
	if space < 0 {
		return
	}
	mark, rest := l.text[:space], strings.TrimSpace(l.text[space:])
	switch bare := strings.TrimLeft(mark, digits); {
	case strings.Trim(mark, "#") == "" && l.indent < 4:
		l.level, l.text = len(mark), rest
	case mark == "-" || mark == "*" || mark == "+" || bare != mark && (bare == "." || bare == ")"):
		l.bullet = true
		l.box, l.text = cutBox(rest)
	}
}

var boxes = []struct {
	mark   string
	status plan.Status
}{
	{"[ ]", plan.Pending}, {"[]", plan.Pending}, {"[~]", plan.Pending}, {"[/]", plan.Pending}, {"[-]", plan.Skipped},
	{"[x]", plan.Passed}, {"[X]", plan.Passed}, {"[✓]", plan.Passed}, {"✅", plan.Passed}, {"✔", plan.Passed},
}

func cutBox(text string) (plan.Status, string) {
	for _, box := range boxes {
		if rest, ok := strings.CutPrefix(text, box.mark); ok && !strings.HasPrefix(rest, "(") { // "[x](url)" is a link
			return box.status, strings.TrimSpace(strings.TrimPrefix(rest, "\uFE0F"))
		}
	}
	return "", text
}
