package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"naxos/internal/plain"
	"naxos/internal/plan"
)

// task is a story being read.
type task struct {
	plan.Story
	body        []string
	criterion   []string // the lines of the last one
	criterionAt int      // the indent of the last criterion while it may go on, else -1
	// section counts the headings above the task, and parallel is its [P] mark.
	section  int
	parallel bool
}

// add takes a line under the task. A checkbox is a criterion, and so is what is indented under it.
func (t *task) add(l line) {
	switch {
	case l.box != "" && l.text != "":
		t.Criteria = t.allCriteria()
		t.criterion, t.criterionAt = []string{l.text}, l.indent
	case t.criterionAt >= 0 && l.indent > t.criterionAt && !l.code:
		t.criterion = append(t.criterion, strings.TrimSpace(l.raw))
	default:
		t.body, t.criterionAt = append(t.body, l.raw), -1
	}
}

func (t *task) allCriteria() []string {
	if t.criterion == nil {
		return t.Criteria
	}
	return append(t.Criteria, strings.Join(t.criterion, " "))
}

func fromMarkdown(text string) (*plan.Plan, error) {
	text = strings.ReplaceAll(text, "\u00a0", " ") // as copied from a web page
	var numbered, sections, boxes int
	for l := range lines(text) {
		if id, _ := cutNumber(l.text); l.bullet && id != "" {
			numbered++
		} else if _, _, ok := cutTaskHeading(l); ok {
			sections++
		} else if l.box != "" {
			boxes++
		}
		if max(numbered, sections) > 2*plan.MaxStories {
			break // enough to tell
		}
	}
	p := &plan.Plan{}
	var tasks []*task
	if sections > 0 && numbered <= boxes {
		tasks, p.Context = readSections(text)
	} else {
		// Spec Kit numbers its tasks. A stray "T1000" in a plain list must not make it one of those.
		specKit := numbered > 0 && 2*numbered >= boxes
		tasks, p.Context = readList(text, specKit)
		if specKit && boxes > 0 {
			p.Warnings = append(p.Warnings, plain.Count(boxes, "checkbox has no id such as T001, and is no story", "checkboxes have no id such as T001, and are no stories"))
		}
	}
	if len(tasks) > plan.MaxStories {
		return nil, plan.ErrTooManyStories
	}
	var doubtful []string
	for _, t := range tasks {
		t.Description, t.Criteria = strings.TrimSpace(strings.Join(t.body, "\n")), t.allCriteria()
		p.Stories = append(p.Stories, t.Story)
		if t.Status == plan.Pending && saysSkipped(t.Description) {
			doubtful = append(doubtful, t.ID)
		}
	}
	warn(p, `these say that they are skipped or deferred, but will run unless their status is set to "skipped"`, doubtful)
	renameRepeats(p)
	link(p.Stories, func(i int) bool {
		return tasks[i].parallel && tasks[i-1].parallel && tasks[i].section == tasks[i-1].section &&
			!namesPrerequisite().MatchString(tasks[i].Description)
	})
	return p, nil
}

// saysSkipped looks for the word set off as a remark, and not in a sentence about skipping something.
func saysSkipped(text string) bool {
	return slices.ContainsFunc([]string{"skipped", "deferred"}, func(word string) bool {
		lower := strings.ToLower(text)
		return strings.Contains(text, strings.ToUpper(word)) || strings.Contains(lower, "("+word) || strings.Contains(lower, "["+word)
	})
}

var namesPrerequisite = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(depends on|after|requires|prerequisites?)\W+T\d`)
})

// readSections reads a ralphex plan, where a task is a section, and done when all its boxes are ticked.
func readSections(text string) (tasks []*task, context string) {
	var outside strings.Builder
	var t *task
	var level int
	for l := range lines(text) {
		if label, title, ok := cutTaskHeading(l); ok {
			t, level = &task{Story: plan.Story{ID: "task-" + label, Title: title}, criterionAt: -1}, l.level
			if tasks = append(tasks, t); len(tasks) > plan.MaxStories {
				break
			}
			continue
		}
		if l.level > 0 && l.level <= level {
			t = nil
		}
		if t == nil {
			outside.WriteString(l.raw + "\n")
			continue
		}
		t.add(l)
		if l.box == plan.Pending || l.box == plan.Passed && t.Status == "" {
			t.Status = l.box
		}
	}
	for _, t := range tasks {
		t.Status = cmp.Or(t.Status, plan.Pending)
	}
	return tasks, strings.TrimSpace(outside.String())
}

// cutTaskHeading reads "### Task 7a: title". The label may also be "N" or "N-1".
func cutTaskHeading(l line) (label, title string, ok bool) {
	if l.level < 2 {
		return "", "", false
	}
	head, title, _ := strings.Cut(l.text, ":")
	word, label, _ := strings.Cut(head, " ")
	label = strings.TrimSpace(label)
	ok = (strings.EqualFold(word, "task") || strings.EqualFold(word, "iteration")) &&
		!strings.Contains(label, " ") && (len(label) == 1 || strings.ContainsAny(label, digits))
	return label, cmp.Or(strings.TrimSpace(title), l.text), ok
}

// readList reads a list where a task is a bullet: with Spec Kit's numbers, or else any outermost checkbox.
func readList(text string, specKit bool) (tasks []*task, context string) {
	const maxPhase = 1000 // since each of the phase's stories repeats it
	var (
		preamble, phase strings.Builder
		t               *task
		indent, section int
		phaseLevel      int
		seen            = map[string]bool{}
	)
	for l := range lines(text) {
		if l.level > 0 {
			t = nil
			section++
			if l.level <= max(phaseLevel, 2) || phase.Len() == 0 {
				phase.Reset()
				phaseLevel = l.level
			}
		}
		nested := t != nil && (l.indent > indent || l.text == "" || l.code)
		id, rest := cutNumber(l.text)
		starts := l.box != "" && l.text != "" && !nested
		if specKit {
			// A bare bullet that repeats a number is prose about that task.
			starts = l.bullet && id != "" && (l.box != "" || !seen[id] && !nested)
		} else {
			id, rest = fmt.Sprintf("T%03d", len(tasks)+1), l.text
		}
		switch {
		case starts:
			t, indent, seen[id] = listTask(id, rest, l.box), l.indent, true
			t.section = section
			if heading := strings.TrimSpace(phase.String()); heading != "" && phaseLevel > 1 {
				t.body = slices.Insert(t.body, 0, "Part of: "+heading+"\n")
			}
			if tasks = append(tasks, t); len(tasks) > plan.MaxStories {
				return tasks, ""
			}
		case nested:
			t.add(l)
		default:
			t = nil
			if len(tasks) == 0 {
				preamble.WriteString(l.raw + "\n")
			}
			// A phase is described by its heading and the prose before its first task.
			fresh := len(tasks) == 0 || tasks[len(tasks)-1].section != section
			if fresh && l.text != "" && (l.level == 0 || phase.Len() == 0) && phase.Len()+len(l.text) < maxPhase {
				phase.WriteString(l.text + "\n")
			}
		}
	}
	return tasks, strings.TrimSpace(preamble.String())
}

// listTask reads "[P] [US1] text".
func listTask(id, text string, box plan.Status) *task {
	t := &task{Story: plan.Story{ID: id, Status: cmp.Or(box, plan.Pending)}, criterionAt: -1}
	for strings.HasPrefix(text, "[") {
		label, rest, closed := strings.Cut(text[1:], "]")
		label = strings.ToLower(label)
		if !closed || label != "p" && strings.TrimRight(label, digits) != "us" {
			break
		}
		if text = strings.TrimSpace(rest); label == "p" {
			t.parallel = true
		} else {
			t.Tags = append(t.Tags, label)
		}
	}
	t.Title, t.body = cmp.Or(plain.Line(text[:min(len(text), 1000)], 72), id), []string{text}
	return t
}

// cutNumber reads Spec Kit's "T001" or "**T012a**:" from the start of a bullet.
func cutNumber(text string) (id, rest string) {
	if !strings.HasPrefix(strings.TrimLeft(text, "*[`"), "T") && !strings.HasPrefix(text, "t") {
		return "", text
	}
	word, rest, _ := strings.Cut(text, " ")
	word = strings.Trim(word, "*[]`:.")
	number := strings.TrimRightFunc(word[1:], unicode.IsLetter)
	if number == "" || strings.Trim(number, digits+".") != "" || len(word)-len(number) > 2 {
		return "", text
	}
	return "T" + word[1:], strings.TrimSpace(rest)
}
