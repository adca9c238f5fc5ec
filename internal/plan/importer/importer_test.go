package importer_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"naxos/internal/plan"
	"naxos/internal/plan/importer"
)

const specKit = `---
description: tasks
---
# Tasks: Library
- **[P]**: may run side by side
- [Story] names the user story
<!--
- [ ] T900 A sample
-->
## Phase 1: Setup
- [X] T001 Create the module
- [ ] T002 [P] Add the linter
- ✅ **T003** [P] Add the licence

## Phase 2: Lending
**Goal**: members borrow books
### Tests
- [ ] T004 [P] [US1] Test a loan
  with a due date
### Code
- [ ] T005 [P] [US1] Add Book
- [ ] T006 [P] [US1] Add Member
- T007 [P] [US1] Add Loan (depends on T005)
~~~
# not a heading
- [ ] T901 not a task
~~~
## Dependencies
- T005 comes before T007
`

const ralphex = `# Reminders
## Overview
Members forget their books.
### Task 1: Find late loans
- [x] add the query,
  oldest first
- [x] test it
### Task breakdown
Not a task.
### Task 2a: Send mail
Mention ` + "`- [ ]`" + ` in the text.
- [x] write the text
#### Later
- [ ] send it
` + "````\n```\n### Task 9: a sample\n````" + `
### Task N: Document it
## Afterwards
- [ ] tell the members
`

const checklist = `# Chores
1. [ ] Sort the shelves
   - [ ] by author
   - mind the ladder
2. [x] Dust
* [-] Paint
- [x](https://example.com) is a link
+ [ ] Lock up (deferred)
`

const taskMaster = `{"master": {"tasks": [
  {"id": 1, "title": "Store", "status": "done", "dependencies": [], "subtasks": [{"id": 1, "title": "Open", "status": "pending"}]},
  {"id": 2, "title": "Search", "description": "By title.", "details": "Use an index.", "testStrategy": "Search for a known book.",
   "priority": "high", "status": "in-progress", "dependencies": ["1.1", 99],
   "subtasks": [{"id": 1, "title": "Index", "details": "Fold case.", "status": "done"}]}]},
 "empty": {"tasks": []},
 "web": {"tasks": [{"id": 1, "title": "Page"}, {"id": "form", "title": "Form", "status": "cancelled"}]}}`

func read(t *testing.T, text, tag string) (*plan.Plan, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tasks")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return importer.Read(path, tag)
}

func TestRead(t *testing.T) {
	for name, c := range map[string]struct {
		text, tag string
		stories   []string
		holds     []string
	}{
		"Spec Kit": {text: specKit, stories: []string{
			"T001 passed [] Create the module", "T002 pending [T001] Add the linter", "T003 passed [T001] Add the licence",
			"T004 pending [T002 T003] Test a loan", "T005 pending [T004] Add Book", "T006 pending [T004] Add Member",
			"T007 pending [T005 T006] Add Loan (depends on T005)",
		}, holds: []string{`Part of: Phase 2: Lending\n**Goal**: members borrow books\n\nTest a loan\n  with a due date`, `"us1"`}},
		"ralphex": {text: ralphex, stories: []string{
			"task-1 passed [] Find late loans", "task-2a pending [task-1] Send mail", "task-N pending [task-2a] Document it",
		}, holds: []string{`"add the query, oldest first"`, `"send it"`, "Members forget", "tell the members"}},
		"a checklist": {text: checklist, stories: []string{
			"T001 pending [] Sort the shelves", "T002 passed [T001] Dust", "T003 skipped [T002] Paint", "T004 pending [T001 T002] Lock up (deferred)",
		}, holds: []string{`"by author"`, "mind the ladder", `"skipped": T004`}},
		"one tag": {text: taskMaster, tag: "Master", stories: []string{"1 passed [] Store", "2 in-progress [1] Search"}, holds: []string{
			`By title.\n\nUse an index.\n\nHow to test: Search for a known book.\n\nSteps:\n- [x] Index\n  Fold case.`, "dropped: 2 on 99",
		}},
		"all tags": {text: taskMaster, stories: []string{
			"master-1 passed [] Store", "master-2 in-progress [master-1] Search", "web-1 pending [] Page", "web-form skipped [web-1] Form",
		}, holds: []string{"all tags were read"}},
		"repeated ids": {
			text:    `{"description": "A library.", "stories": [{"id": "A", "passes": true}, {"id": "A", "title": "Again"}, {"id": "A-2"},]}`,
			stories: []string{"A passed [] A", "A-3 pending [] Again", "A-2 pending [] A-2"},
			holds:   []string{"got a number: A-3", "A library."},
		},
	} {
		for _, text := range []string{c.text, "\uFEFF" + strings.NewReplacer("\n", " \r\n", "Task ", "Task\u00a0", "[ ] T", "[\u00a0]\u00a0T").Replace(c.text)} {
			p, err := read(t, text, c.tag)
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			var stories []string
			for _, s := range p.Stories {
				stories = append(stories, fmt.Sprint(s.ID, " ", s.Status, " ", s.Dependencies, " ", s.Title))
			}
			if diff := cmp.Diff(c.stories, stories); diff != "" {
				t.Errorf("%s (-want +got):\n%s", name, diff)
			}
			all := fmt.Sprint(string(plan.Encode(p)), p.Context, p.Warnings)
			for _, want := range c.holds {
				if !strings.Contains(all, want) {
					t.Errorf("%s: %q is missing from:\n%s", name, want, all)
				}
			}
		}
	}
}

func TestReadSaysWhatIsWrong(t *testing.T) {
	for _, c := range []struct{ text, tag, want string }{
		{"# Ideas\nSome prose.\n- a thought\n", "", "no tasks found; expected"},
		{`{"prd": {"goal": "none"}}`, "", "no tasks found; expected"},
		{"{\n<<<<<<< HEAD\n}", "", "line 2"},
		{taskMaster, "mobile", "use one of master, web"},
		{checklist, "web", "leave it out"},
		{`{"tasks": [{"id": 1, "dependencies": [2]}, {"id": 2, "dependencies": [1]}]}`, "", "1 → 2 → 1"},
		{strings.Repeat("- [ ] again\n", plan.MaxStories+1), "", "10,000 stories"},
	} {
		if _, err := read(t, c.text, c.tag); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %v, want %q", c.text, err, c.want)
		}
	}
}

func TestWidePhasesStayInOrderWithFewEdges(t *testing.T) {
	const width = 500
	p, err := read(t, strings.Repeat("## Phase\n"+strings.Repeat("- [ ] [P] work\n", width), 2), "")
	if err != nil {
		t.Fatal(err)
	}
	needs, edges := p.Needs(), 0
	for _, before := range needs {
		edges += len(before)
	}
	if edges > 2*width {
		t.Errorf("there are %d edges", edges)
	}
	heights := plan.Heights(needs, func(string) float64 { return 1 })
	for _, s := range p.Stories[:width] {
		if heights[s.ID] != 3 {
			t.Fatalf("%s is not ahead of the second phase", s.ID)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range []string{specKit, ralphex, checklist, taskMaster} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := read(t, text, "")
		if err != nil {
			return
		}
		saved, err := plan.Parse(plan.Encode(p))
		if err == nil {
			_, err = plan.Dir("").Graph(saved)
		}
		if err != nil || len(saved.Stories) != len(p.Stories) {
			t.Errorf("the saved plan cannot run: %v\n%s", err, plan.Encode(p))
		}
	})
}
