package importer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"naxos/internal/plain"
	"naxos/internal/plan"
)

var errNoTags = errors.New("a tag was given, but only Task Master's tagged lists have them; leave it out")

// fromJSON reads a prd.json, or Task Master's file: one list of tasks, or one under each tag.
func fromJSON(text []byte, tag string) (*plan.Plan, error) {
	root := gjson.ParseBytes(text)
	p, err := fromList(root)
	if err != nil {
		return nil, err
	}
	if len(p.Stories) > 0 {
		if tag != "" {
			return nil, errNoTags
		}
		return p, nil
	}

	var tags, chosen []string
	var lists []gjson.Result
	root.ForEach(func(name, list gjson.Result) bool {
		if list.Get("tasks.0").Exists() {
			tags = append(tags, name.Str)
			if tag == "" || strings.EqualFold(tag, name.Str) {
				chosen, lists = append(chosen, name.Str), append(lists, list)
			}
		}
		return len(lists) <= plan.MaxStories
	})
	switch {
	case len(tags) == 0:
		return nil, errNoTasks
	case len(lists) == 0:
		return nil, fmt.Errorf("no tasks have the tag %q; use one of %s", tag, plain.Line(plain.List(tags, 20), 400))
	case len(lists) == 1:
		return fromList(lists[0])
	}
	return mergeTags(chosen, lists)
}

// mergeTags puts each tag before its ids, since ids are scoped to a tag.
func mergeTags(tags []string, lists []gjson.Result) (*plan.Plan, error) {
	all := &plan.Plan{}
	warn(all, "all tags were read, and each id starts with its own", tags)
	for i, list := range lists {
		p, err := fromList(list)
		if err == nil {
			err = validate(p)
		}
		if err != nil {
			return nil, fmt.Errorf("tag %q: %w", tags[i], err)
		}
		if len(all.Stories)+len(p.Stories) > plan.MaxStories {
			return nil, plan.ErrTooManyStories
		}
		needs := p.Needs()
		for _, s := range p.Stories {
			s.Dependencies = needs[s.ID]
			for j, id := range s.Dependencies {
				s.Dependencies[j] = tags[i] + "-" + id
			}
			s.ID, s.Tags = tags[i]+"-"+s.ID, append(s.Tags, strings.ToLower(tags[i]))
			all.Stories = append(all.Stories, s)
		}
		all.Warnings = append(all.Warnings, p.Warnings...)
	}
	return all, nil
}

// fromList leaves the spellings to plan.Parse, which knows Task Master's too, and adds what only an import can do.
func fromList(list gjson.Result) (*plan.Plan, error) {
	p, err := plan.Parse([]byte(list.Raw))
	if err != nil {
		return nil, err
	}
	p.Context = strings.TrimSpace(list.Get("description").Str)
	if tasks := list.Get("tasks"); tasks.IsArray() && tasks.Get("#").Int() == int64(len(p.Stories)) {
		for i, task := range tasks.Array() {
			s := &p.Stories[i]
			s.Description = strings.TrimSpace(s.Description + steps(task.Get("subtasks")))
		}
	}
	renameRepeats(p)
	dropUnknownDependencies(p)
	return p, nil
}

// steps writes subtasks into the story's text: they are too small to be proven and landed one by one.
func steps(subtasks gjson.Result) string {
	var text strings.Builder
	for _, subtask := range subtasks.Array() {
		box := " "
		if slices.Contains([]string{"done", "completed"}, strings.ToLower(strings.TrimSpace(subtask.Get("status").Str))) {
			box = "x"
		}
		fmt.Fprintf(&text, "\n- [%s] %s", box, subtask.Get("title").Str+subtask.Str)
		for _, key := range []string{"description", "details", "testStrategy"} {
			if more := strings.TrimSpace(subtask.Get(key).Str); more != "" {
				text.WriteString(strings.ReplaceAll("\n"+more, "\n", "\n  "))
			}
		}
	}
	if text.Len() == 0 {
		return ""
	}
	return "\n\nSteps:" + text.String()
}

func dropUnknownDependencies(p *plan.Plan) {
	known := make(map[string]bool, len(p.Stories))
	for _, s := range p.Stories {
		known[s.ID] = true
	}
	var dropped []string
	for i := range p.Stories {
		s := &p.Stories[i]
		kept := s.Dependencies[:0]
		for _, id := range s.Dependencies {
			switch task, _, _ := strings.Cut(id, "."); {
			case known[id]:
				kept = append(kept, id)
			case !known[task]:
				dropped = append(dropped, s.ID+" on "+id)
			case task != s.ID: // "3.1" is a subtask of 3
				kept = append(kept, task)
			}
		}
		s.Dependencies = kept
	}
	warn(p, "dependencies on tasks that are not in the file were dropped", dropped)
}
