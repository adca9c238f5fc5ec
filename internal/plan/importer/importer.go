// Package importer turns other tools' task lists into plans. Naming the feature and writing the plan are left to callers.
package importer

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"naxos/internal/plain"
	"naxos/internal/plan"
	"naxos/internal/textfile"
)

var errNoTasks = errors.New("no tasks found; expected a prd.json, Task Master's tasks.json, Spec Kit's tasks.md, " +
	"a ralphex plan with \"### Task 1: …\" sections, or a Markdown list of \"- [ ] …\" lines. To plan from prose, use `naxos plan --from`")

// Read gives a plan that can run, with Warnings for whatever had to change. For a Task Master file, tag picks
// one list; without it all are read.
func Read(path, tag string) (*plan.Plan, error) {
	text, err := textfile.Read(path, plan.MaxBytes)
	if err != nil {
		return nil, err
	}
	p, err := convert(text, strings.EqualFold(filepath.Ext(path), ".json"), tag)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return p, nil
}

func convert(text []byte, namedJSON bool, tag string) (p *plan.Plan, err error) {
	switch standard, syntax := textfile.Standard(text); {
	case syntax == nil:
		p, err = fromJSON(standard, tag)
	case namedJSON || bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")):
		err = syntax
	case tag != "":
		err = errNoTags
	default:
		p, err = fromMarkdown(string(text))
	}
	if err != nil {
		return nil, err
	}
	if len(p.Stories) == 0 {
		return nil, errNoTasks
	}
	if err := validate(p); err != nil {
		return nil, err
	}
	if len(plan.Encode(p)) > plan.MaxBytes {
		return nil, errors.New("the plan would be over the limit of 16 MiB; split the file")
	}
	return p, nil
}

// validate words the problems without the name prd.json, which is not the file to correct.
func validate(p *plan.Plan) error {
	_, err := plan.Dir("").Graph(p)
	if problems, ok := errors.AsType[plan.Problems](err); ok {
		return errors.New(plain.Clip(strings.Join(problems, "\n"), 8<<10))
	}
	return err
}

// renameRepeats gives a number to each id that is already taken. Dependencies go on naming the first.
func renameRepeats(p *plan.Plan) {
	taken, repeats := map[string]bool{}, map[string]int{}
	for _, s := range p.Stories {
		taken[strings.ToLower(s.ID)] = true
	}
	var renamed []string
	for i := range p.Stories {
		s := &p.Stories[i]
		original, key := s.ID, strings.ToLower(s.ID)
		if repeats[key] == 0 {
			repeats[key] = 1
			continue
		}
		for taken[strings.ToLower(s.ID)] {
			repeats[key]++
			s.ID = fmt.Sprintf("%s-%d", original, repeats[key])
		}
		taken[strings.ToLower(s.ID)] = true
		renamed = append(renamed, s.ID)
	}
	warn(p, "repeated ids got a number", renamed)
}

func warn(p *plan.Plan, what string, items []string) {
	if len(items) > 0 {
		p.Warnings = append(p.Warnings, what+": "+plain.Line(plain.List(items, 10), 400))
	}
}
