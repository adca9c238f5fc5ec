package plan_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/google/jsonschema-go/jsonschema"

	"naxos/internal/plan"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(plan.Story{}, "Marked")); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func mentions(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

func parse(t *testing.T, text string) *plan.Plan {
	t.Helper()
	p, err := plan.Parse([]byte(text))
	check(t, err)
	return p
}

func save(t *testing.T, path, text string) string {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

const everyField = `{"feature": "shop", "branchName": "feat/shop", "userStories": [
  {"id": "S-1", "title": "Cart", "dependencies": [], "status": "passed"},
  {"id": "S-2", "title": "Pay", "description": "By <card>.", "acceptanceCriteria": ["charges once"], "dependencies": ["S-1"],
   "tags": ["security"], "status": "in-progress", "priority": 1, "workdir": "apps/api", "contextFiles": ["docs/pay.md"],
   "expectedFiles": ["pay.go"], "routing": {"complexity": "medium", "modelTier": "balanced", "testStrategy": "three-session-tdd-lite"}}]}`

func TestSpellingsReadAlike(t *testing.T) {
	want := []plan.Story{{ID: "S-1", Title: "Cart", Status: plan.Passed}, {
		ID: "S-2", Title: "Pay", Description: "By <card>.", Criteria: []string{"charges once"}, Dependencies: []string{"S-1"},
		Tags: []string{"security"}, Status: plan.InProgress, Priority: new(1.0), Workdir: "apps/api",
		ContextFiles: []string{"docs/pay.md"}, ExpectedFiles: []string{"pay.go"},
		Routing: plan.Routing{Complexity: plan.Medium, Tier: plan.Balanced, Strategy: plan.ThreeSessionLite},
	}}
	for _, swaps := range [][]string{
		{},
		{`{"feature"`, "\uFEFF// mine\n{\"feature\"", "\n", "\r\n", "}]}", "},],}"},
		{"userStories", "stories", "acceptanceCriteria", "acceptance_criteria", "dependencies", "dependsOn", "tags", "labels"},
		{"userStories", "tasks", "acceptanceCriteria", "steps", `"status": "passed"`, `"passes": true`, "in-progress", "partial"},
		{`"userStories": [`, `"phases": [{"stories": [`, "}]}", "}]}]}", "acceptanceCriteria", "acceptance"},
		{`"status": "passed"`, `"complete": true`, `"priority": 1`, `"priority": "P1-High"`, "three-session-tdd-lite", "tdd-lite"},
		{"passed", "DONE", "in-progress", "In_Progress", "medium", "Medium", "balanced", "BALANCED", "security", "Security", `["S-1"]`, `["s-1"]`},
		{"apps/api", `.\\apps\\api\\`, `["S-1"]`, `"S-1"`, `["charges once"]`, `"charges once"`, `["docs/pay.md"]`, `[{"path": "./docs/pay.md"}]`},
		{`"routing": {"complexity": "medium",`, `"complexity": 3, "routing": {`, `"priority": 1`, `"priority": "high"`},
	} {
		p := parse(t, strings.NewReplacer(swaps...).Replace(everyField))
		same(t, strings.Join(swaps, " "), p.Stories, want)
		same(t, "the rest", append(p.Warnings, p.Feature, p.BranchName), []string{"shop", "feat/shop"})
	}
}

func TestABareListGetsIdsAndTitles(t *testing.T) {
	p := parse(t, `[{"description": "Opens a chat\nin a tab", "notes": "mind the cache", "passes": false}, {"id": 7}]`)
	same(t, "stories", p.Stories, []plan.Story{
		{ID: "story-1", Title: "Opens a chat", Description: "Opens a chat\nin a tab\n\nNotes: mind the cache", Status: plan.Pending},
		{ID: "7", Title: "7", Status: plan.Pending},
	})
}

func TestAnyMarkerMakesAStoryDoneAndOddOnesArePointedOut(t *testing.T) {
	for fields, want := range map[string]struct {
		status, marked plan.Status
		warning        string
	}{
		`"status": "pending", "passes": true`: {plan.Passed, plan.Pending, `passes is true but status is "pending"`},
		`"status": "passed", "passes": false`: {plan.Passed, plan.Passed, "passes is false"},
		`"status": "failed", "passes": false`: {plan.Failed, plan.Failed, ""},
		`"passes": "TRUE"`:                    {plan.Passed, "", ""},
		`"status": "pased"`:                   {plan.Pending, plan.Pending, `story A: status "pased" is unknown`},
		`"status": "decomposed"`:              {plan.Pending, plan.Pending, ""},
		`"dependancies": []`:                  {plan.Pending, "", `did you mean "dependencies"?`},
		`"acceptance_critera": []`:            {plan.Pending, "", `did you mean "acceptanceCriteria"?`},
		`"worker": 1, "rating": 2`:            {plan.Pending, "", ""},
		`"priority": "soon"`:                  {plan.Pending, "", "soon"},
		`"testStrategy": "no-tests"`:          {plan.Pending, "", "no-tests"},
		"\"title\": \"caf\xe9\"":              {plan.Pending, "", "UTF-8"},
	} {
		p := parse(t, `[{"id": "A", `+fields+`}]`)
		same(t, fields, []plan.Status{p.Stories[0].Status, p.Stories[0].Marked}, []plan.Status{want.status, want.marked})
		same(t, fields+" warns", len(p.Warnings) > 0, want.warning != "")
		mentions(t, strings.Join(p.Warnings, "\n"), want.warning)
	}
}

func TestLoadRefusesBrokenAndHugePlans(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"userStories\": [\n{\"id\": A}]}":               "line 3",
		"[" + strings.Repeat("{},", plan.MaxStories) + "{}]": "10,000 stories",
		strings.Repeat(" ", plan.MaxBytes+1):                 "16 MiB",
	} {
		path := save(t, filepath.Join(t.TempDir(), "prd.json"), text)
		_, err := plan.Load(path)
		if err == nil {
			t.Fatalf("%.20q was read", text)
		}
		mentions(t, err.Error(), path, want)
	}
	same(t, "stories at the limit", len(parse(t, "["+strings.Repeat("{},", plan.MaxStories)+"]").Stories), plan.MaxStories)
}

func TestEncodeWritesWhatParseAndTheSchemaAccept(t *testing.T) {
	var schema jsonschema.Schema
	check(t, json.Unmarshal(plan.Schema(), &schema))
	resolved, err := schema.Resolve(nil)
	check(t, err)
	validate := func(text string) error {
		var value map[string]any
		check(t, json.Unmarshal([]byte(text), &value))
		return resolved.Validate(value)
	}
	for _, text := range []string{everyField, `[{"id": "A", "priority": 2}, {"id": "B", "priority": 1}]`} {
		p := parse(t, text)
		encoded := string(plan.Encode(p))
		check(t, validate(encoded))
		same(t, "stories", parse(t, encoded).Stories, p.Stories)
		same(t, "needs", parse(t, encoded).Needs(), p.Needs())
	}
	check(t, validate(strings.Replace(everyField, `"title"`, `"attempts": 2, "title"`, 1)))
	if validate(strings.Replace(everyField, "medium", "tricky", 1)) == nil {
		t.Error("the schema allows an unknown complexity")
	}
}

func FuzzParse(f *testing.F) {
	f.Add(everyField)
	f.Add(`[{"id": "A", "status": "decomposed", "parentStoryId": "B"}, {"id": "B", "status": "decomposed", "parentStoryId": "A"}, {"id": "A"}, 3]`)
	f.Fuzz(func(t *testing.T, text string) {
		p, err := plan.Parse([]byte(text))
		if err != nil {
			return
		}
		g, err := plan.Dir("").Graph(p)
		if _, refused := errors.AsType[plan.Problems](err); refused {
			return
		}
		same(t, "stories in order", len(g.Order), len(p.Stories))
		same(t, "needs after a round trip", parse(t, string(plan.Encode(p))).Needs(), g.Needs)
	})
}
