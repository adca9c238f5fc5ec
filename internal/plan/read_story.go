package plan

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/tidwall/gjson"

	"naxos/internal/plain"
)

// storyReader reads one story after another, and leaves its remarks in the plan.
type storyReader struct {
	plan   *Plan
	id     string
	fields fields
}

func (r *storyReader) read(object gjson.Result, position int) Story {
	r.fields = r.fields[:0].with(object)
	r.id = cmp.Or(scalar(r.fields.first("id", "storyid")), fmt.Sprint("story-", position))
	if !object.IsObject() {
		r.refuse(`%s is not a story; write {"id": …, "title": …}`, quote(object.Raw))
	}
	s := Story{
		ID:            r.id,
		Title:         r.text("title", "name"),
		Description:   r.text("description"),
		Criteria:      r.list("acceptancecriteria", "acceptance", "criteria", "steps"),
		Dependencies:  r.words("dependencies", "dependson", "blockedby"),
		Tags:          each(r.words("tags", "labels"), strings.ToLower),
		Parent:        r.text("parentstoryid"),
		Workdir:       cleanPath(r.text("workdir")),
		ContextFiles:  each(r.list("contextfiles", "relevantfiles", "targetfiles"), cleanPath),
		ExpectedFiles: each(r.list("expectedfiles"), cleanPath),
	}
	if s.Title == "" {
		line, _, _ := strings.Cut(s.Description, "\n")
		s.Title = cmp.Or(plain.Line(line, 72), s.ID)
	}
	r.pointOutSlips()
	s.Status, s.Marked = r.status()
	s.Priority = r.priority()
	var howToTest string
	s.Routing, howToTest = r.routing()
	for _, part := range [][2]string{{"", r.text("details")}, {"How to test: ", howToTest}, {"Notes: ", r.text("notes")}} {
		if part[1] != "" {
			s.Description = strings.TrimSpace(s.Description + "\n\n" + part[0] + part[1])
		}
	}
	return s
}

// pointOutSlips warns of a key that is nearly one that the story lacks. Any other key is the user's own.
func (r *storyReader) pointOutSlips() {
	const slip = 3 // letters, at most
	for _, known := range [][2]string{
		{"acceptancecriteria", "acceptanceCriteria"}, {"dependencies", "dependencies"}, {"description", "description"},
		{"expectedfiles", "expectedFiles"}, {"contextfiles", "contextFiles"}, {"workdir", "workdir"}, {"routing", "routing"},
	} {
		if r.fields.first(known[0]).Exists() {
			continue
		}
		for _, f := range r.fields {
			similar := f.key != "" && f.key[0] == known[0][0] && max(len(f.key)-len(known[0]), len(known[0])-len(f.key)) <= slip
			if similar && f.key != known[0] && levenshtein.ComputeDistance(f.key, known[0]) <= min(len(known[0])/4, slip) {
				r.warn("%s is not read; did you mean %q?", quote(f.name.Str), known[1])
			}
		}
	}
}

// isMarker reports whether a field says, with true or false, that a story is done.
func (f field) isMarker() bool {
	return f.key == "passes" || f.key == "complete" || (f.key == "completed" || f.key == "done") && f.value.IsBool()
}

func (f field) saysDone() bool {
	word := key(scalar(f.value))
	return word == "true" || word == "yes" || word == "1"
}

func (r *storyReader) status() (status, marked Status) {
	word := r.text("status")
	if marked = statusOf(word); marked == "" && word != "" {
		r.warn("status %s is unknown, and read as pending", quote(word))
		marked = Pending
	}
	var yes, no string
	if marked == Passed {
		yes = "status is " + quote(word)
	} else if marked != "" {
		no = "status is " + quote(word)
	}
	for _, f := range r.fields {
		switch {
		case !f.isMarker():
		case f.saysDone():
			yes = f.key + " is true"
		default:
			no = f.key + " is false"
		}
	}
	if yes == "" {
		return cmp.Or(marked, Pending), marked
	}
	if no != "" {
		r.warn("%s but %s; it counts as done until both say that it is not", yes, no)
	}
	return Passed, marked
}

func (r *storyReader) priority() *float64 {
	word := scalar(r.fields.first("priority"))
	if word == "" {
		return nil
	}
	n, ok := priorityOf(word)
	if !ok {
		r.warn("priority %s is unknown, and ignored; use a number, or high, medium or low", quote(word))
		return nil
	}
	return &n
}

// routing keeps an unknown word under `routing` for Graph to refuse. Beside `routing`, other tools use the
// same keys for ends of their own: there, a testStrategy may be prose, which is returned.
func (r *storyReader) routing() (routing Routing, prose string) {
	object := r.fields.first("routing")
	if object.Exists() && !object.IsObject() {
		r.refuse(`routing must be an object, such as {"complexity": "simple"}`)
	}
	inner := fieldsOf(object)
	complexity, strategy := inner.first("complexity").String(), inner.first("teststrategy").String()
	routing = Routing{
		Complexity: cmp.Or(complexityOf(complexity), Complexity(complexity)),
		Strategy:   cmp.Or(strategyOf(strategy), Strategy(strategy)),
		Tier:       Tier(strings.ToLower(cmp.Or(scalar(inner.first("modeltier")), scalar(r.fields.first("modeltier"))))),
	}
	if word := scalar(r.fields.first("complexity")); word != "" && routing.Complexity == "" {
		if routing.Complexity = complexityOf(word); routing.Complexity == "" {
			r.warn("complexity %s is unknown, and ignored; use %s", quote(word), complexities)
		}
	}
	switch word := scalar(r.fields.first("teststrategy")); {
	case word == "" || strategyOf(word) != "":
		routing.Strategy = cmp.Or(routing.Strategy, strategyOf(word))
	case strings.Contains(word, " ") || !strings.Contains(word, "-"):
		prose = word
	default:
		r.warn("testStrategy %s is unknown, and ignored; use %s", quote(word), strategies)
	}
	return routing, prose
}

// text reads a field of text, which may be written as a list of lines.
func (r *storyReader) text(keys ...string) string {
	if v := r.fields.first(keys...); v.Type != gjson.JSON {
		return scalar(v)
	}
	return strings.Join(r.list(keys...), "\n")
}

// list reads a list of texts, or one text alone. It gives nil only if the field is absent.
func (r *storyReader) list(keys ...string) []string {
	v := r.fields.first(keys...)
	if !v.Exists() {
		return nil
	}
	items := []string{}
	add := func(_, item gjson.Result) bool {
		text := scalar(item)
		if item.Type == gjson.JSON {
			// An object of unknown shape stays JSON: an agent can read it, and Graph names it if it is not an id.
			text = cmp.Or(scalar(fieldsOf(item).first("path", "text", "description", "criterion", "title", "id")), item.Raw)
		}
		if text != "" {
			items = append(items, text)
		}
		return true
	}
	if v.IsArray() {
		v.ForEach(add)
	} else {
		add(v, v)
	}
	return items
}

// words is list, but one text alone is split at its commas.
func (r *storyReader) words(keys ...string) []string {
	if v := r.fields.first(keys...); v.Type == gjson.String {
		return each(strings.Split(v.Str, ","), strings.TrimSpace)
	}
	return r.list(keys...)
}

// each changes the items in place, and drops those that become empty.
func each(items []string, change func(string) string) []string {
	kept := items[:0]
	for _, item := range items {
		if item = change(item); item != "" {
			kept = append(kept, item)
		}
	}
	return kept
}

func (r *storyReader) warn(format string, args ...any) {
	r.plan.Warnings = append(r.plan.Warnings, about(r.id, format, args...))
}

func (r *storyReader) refuse(format string, args ...any) {
	r.plan.malformed = append(r.plan.malformed, about(r.id, format, args...))
}

func about(id, format string, args ...any) string {
	return "story " + name(id) + ": " + fmt.Sprintf(format, args...)
}
