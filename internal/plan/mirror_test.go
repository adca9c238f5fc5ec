package plan_test

import (
	"os"
	"path/filepath"
	"testing"

	"naxos/internal/plan"
)

func mirror(t *testing.T, text string, changes map[string]plan.Change) (string, map[string]plan.Status) {
	t.Helper()
	path := save(t, filepath.Join(t.TempDir(), "prd.json"), text)
	kept, err := plan.Mirror(path, changes)
	check(t, err)
	after, err := os.ReadFile(path)
	check(t, err)
	return string(after), kept
}

func TestMirrorChangesOnlyTheMarkers(t *testing.T) {
	for _, c := range []struct {
		from, to      plan.Status
		before, after string
	}{
		{
			plan.Pending, plan.Passed,
			"\uFEFF // é\r\n{\"n\": 1.0, \"stories\": [{\"status\" : \"Open\", /* why */ \"id\": \"A\", \"passes\": false,},]}",
			"\uFEFF // é\r\n{\"n\": 1.0, \"stories\": [{\"status\" : \"passed\", /* why */ \"id\": \"A\", \"passes\": true,},]}",
		},
		{plan.Pending, plan.Passed, `[{"id":"A","complete":false}]`, `[{"id":"A","complete":true}]`},
		{plan.Pending, plan.Failed, `[{"id":"A","passes":false}]`, `[{"id":"A","passes":false,"status":"failed"}]`},
		{
			plan.Pending, plan.Passed,
			"[{\r\n\t\"id\": \"A\",\r\n\t\"routing\": {\"status\": 1}\r\n}]\r\n",
			"[{\r\n\t\"id\": \"A\",\r\n\t\"routing\": {\"status\": 1},\r\n\t\"status\": \"passed\"\r\n}]\r\n",
		},
		{plan.Passed, plan.Pending, `[{"id":"A","status":"todo","passes":true}]`, `[{"id":"A","status":"todo","passes":false}]`},
		{plan.Pending, plan.Paused, `{"phases":[{},{"tasks":[{"id":"A","status":null}]}]}`, `{"phases":[{},{"tasks":[{"id":"A","status":"paused"}]}]}`},
	} {
		after, kept := mirror(t, c.before, map[string]plan.Change{"A": {From: c.from, To: c.to}})
		same(t, "the file", after, c.after)
		same(t, "kept", kept, nil)
	}
}

func TestTheUsersEditWins(t *testing.T) {
	passed := plan.Change{From: plan.InProgress, To: plan.Passed}
	after, kept := mirror(t, `[{"id":"A","status":"skipped"},{"id":"B","status":"in-progress"}]`,
		map[string]plan.Change{"A": passed, "B": passed, "removed": passed})
	same(t, "the file", after, `[{"id":"A","status":"skipped"},{"id":"B","status":"passed"}]`)
	same(t, "kept", kept, map[string]plan.Status{"A": plan.Skipped})
}

func TestMirrorLeavesAlonePlansThatAreCurrentOrHalfEdited(t *testing.T) {
	for text, fails := range map[string]bool{`[{"id":"A","status":"done"}]`: false, `[{"id":"A",`: true} {
		path := save(t, filepath.Join(t.TempDir(), "prd.json"), text)
		before, _ := os.Stat(path)
		_, err := plan.Mirror(path, map[string]plan.Change{"A": {From: plan.Passed, To: plan.Passed}})
		after, _ := os.Stat(path)
		same(t, text+" fails", err != nil, fails)
		same(t, text+" is the same file", os.SameFile(before, after), true)
	}
}

func FuzzMirror(f *testing.F) {
	f.Add(everyField)
	f.Add(`[{}, {"passes": 1 /* a */ , "status": []}, {"complete": false} // b` + "\n]")
	f.Fuzz(func(t *testing.T, text string) {
		p, err := plan.Parse([]byte(text))
		if err != nil {
			return
		}
		if _, err := plan.Dir("").Graph(p); err != nil {
			return
		}
		changes := map[string]plan.Change{}
		for i, s := range p.Stories {
			p.Stories[i].Status = []plan.Status{plan.Passed, plan.Failed, plan.Pending}[i%3]
			changes[s.ID] = plan.Change{From: s.Status, To: p.Stories[i].Status}
		}
		after, _ := mirror(t, text, changes)
		same(t, "stories", parse(t, after).Stories, p.Stories)
	})
}
