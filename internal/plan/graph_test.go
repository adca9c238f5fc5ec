package plan_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"naxos/internal/plan"
)

type needs = map[string][]string

func TestGraphOrder(t *testing.T) {
	for name, c := range map[string]struct {
		stories, order string
		needs          needs
	}{
		"no dependencies field makes a chain": {
			`{"id": "D"}, {"id": "C", "priority": 2}, {"id": "A", "priority": 1}, {"id": "B", "priority": 1.5}`,
			"A B C D", needs{"A": {}, "B": {"A"}, "C": {"B"}, "D": {"C"}},
		},
		"a chain holds across done and skipped stories": {
			`{"id": "A"}, {"id": "B", "passes": true}, {"id": "C", "status": "skipped"}, {"id": "D"}`,
			"A B C D", needs{"A": {}, "B": {"A"}, "C": {"B"}, "D": {"B", "A"}},
		},
		"one empty field frees them all": {
			`{"id": "A", "dependencies": []}, {"id": "B", "priority": 1}`, "B A", needs{"A": {}, "B": {}},
		},
		"dependencies beat priority": {
			`{"id": "A", "priority": 1, "dependencies": ["B", "B"]}, {"id": "B"}, {"id": "C"}`,
			"B A C", needs{"A": {"B"}, "B": {}, "C": {}},
		},
		"children inherit, and may name their parent": {
			`{"id": "Z", "dependencies": ["P"]}, {"id": "P", "status": "decomposed", "dependencies": ["A", "P2"]},
			 {"id": "P1", "parentStoryId": "P", "dependencies": ["P"]}, {"id": "P2", "parentStoryId": "P"}, {"id": "A"}`,
			"A P1 P2 P Z", needs{"Z": {"P"}, "P": {"A", "P1", "P2"}, "P1": {"A"}, "P2": {"A"}, "A": {}},
		},
		"children take their parent's place in a chain": {
			`{"id": "P", "status": "decomposed"}, {"id": "Z"}, {"id": "P1", "parentStoryId": "P"}`,
			"P1 P Z", needs{"P": {"P1"}, "P1": {}, "Z": {"P1"}},
		},
	} {
		g, err := plan.Dir("").Graph(parse(t, "["+c.stories+"]"))
		check(t, err)
		same(t, name, g.Needs, c.needs)
		same(t, name, strings.Join(g.Order, " "), c.order)
	}
}

func TestGraphNamesEveryProblemAtOnce(t *testing.T) {
	root := t.TempDir()
	check(t, os.Symlink(t.TempDir(), filepath.Join(root, "away")))
	for text, wants := range map[string][]string{
		`{"prd": {"goal": "none"}}`:               {"prd.json", "userStories"},
		`[{"id": "A"}, {"id": "A"}, {"id": "a"}]`: {"2 problems", "story A: the id is repeated", "letter case"},
		`[{"id": "A", "dependencies": ["B"]}, {"id": "B", "dependencies": ["A"]}, {"id": "C", "dependencies": ["C", "Q"]},
		  {"id": "D", "dependencies": ["A"]}]`: {"3 problems", "A → B → A", "C → C", `story C: it depends on "Q"`},
		`[{"workdir": "a/../../out"}, {"workdir": "C:\\work"}, {"workdir": ".git/hooks"}, {"workdir": "away/new"},
		  {"workdir": "a", "contextFiles": ["/abs", "../ok"], "expectedFiles": ["../../x"]}]`: {
			"6 problems", `"../out"`, "C:/work", ".git/hooks", "away/new", `contextFiles has "/abs"`, `expectedFiles has "../../x"`,
		},
		`[{"id": "A\nStory: B"}, {"routing": {"complexity": "hairy", "testStrategy": "hope"}}, {"routing": "fast"}, "do it"]`: {
			"5 problems", "control character", "hairy", "hope", "routing must be an object", "do it",
		},
	} {
		_, err := plan.FindDir(root).Graph(parse(t, text))
		mentions(t, fmt.Sprint(err), wants...)
	}
}

func TestADependencyMayBeInAnotherFeature(t *testing.T) {
	d := plan.FindDir(t.TempDir())
	save(t, d.PlanPath("auth"), `[{"id": "X", "passes": true}, {"id": "P", "status": "decomposed"}, {"id": "P1", "parentStoryId": "P", "status": "done"}]`)
	save(t, d.PlanPath("broken"), `{`)
	save(t, d.PlanPath("cart"), `[{"id": "X"}, {"id": "Q", "status": "decomposed"}, {"id": "Q1", "parentStoryId": "Q"}]`)
	g, err := d.Graph(parse(t, `[{"id": "A", "dependencies": ["P", "Q", "X", "auth/X"]}]`))
	check(t, err)
	same(t, "foreign", g.Foreign, map[string]plan.Foreign{
		"P": {Feature: "auth", Done: true}, "Q": {Feature: "cart"}, "X": {Feature: "cart"}, "auth/X": {Feature: "auth", Done: true},
	})
	same(t, "order", g.Order, []string{"A"})
}

func TestOrderAndHeightsRespectAnyAcyclicPlan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var stories []plan.Story
		for i := range rapid.IntRange(1, 20).Draw(t, "stories") {
			s := plan.Story{ID: fmt.Sprint(i), Dependencies: []string{}, Priority: new(rapid.Float64Range(0, 3).Draw(t, "priority"))}
			for _, earlier := range stories {
				if rapid.IntRange(0, 3).Draw(t, "edge") == 0 {
					s.Dependencies = append(s.Dependencies, earlier.ID)
				}
			}
			stories = append(stories, s)
		}
		g, err := plan.Dir("").Graph(&plan.Plan{Stories: rapid.Permutation(stories).Draw(t, "file order")})
		if err != nil || len(g.Order) != len(stories) {
			t.Fatalf("got %v, %v", g, err)
		}
		heights := plan.Heights(g.Needs, func(string) float64 { return 1 })
		for _, s := range stories {
			for _, need := range s.Dependencies {
				if slices.Index(g.Order, need) > slices.Index(g.Order, s.ID) || heights[need] <= heights[s.ID] {
					t.Fatalf("%s is not ahead of %s in %v, %v", need, s.ID, g.Order, heights)
				}
			}
		}
	})
}

func TestHeights(t *testing.T) {
	weight := func(id string) float64 { return float64(len(id)) }
	same(t, "a diamond", plan.Heights(needs{"a": {"foreign"}, "b": {"a"}, "ccc": {"a"}, "d": {"b", "ccc"}}, weight),
		map[string]float64{"a": 5, "b": 2, "ccc": 4, "d": 1})
	cycle := plan.Heights(needs{"a": {"b"}, "b": {"a"}}, weight)
	same(t, "a cycle", cycle["a"]+cycle["b"], 3)
}

func TestOversized(t *testing.T) {
	s := plan.Story{Criteria: []string{"a", "b"}, Description: "- é\n  2. b\n**c** d\n3 e"}
	same(t, "at the limits", plan.Oversized(s, 2, 22, 2), "")
	same(t, "no limits", plan.Oversized(s, 0, 0, 0), "")
	mentions(t, plan.Oversized(s, 1, 21, 1), "2 criteria", "22 characters", "2 bullet points")
}

func TestFindDir(t *testing.T) {
	for files, want := range map[string]string{
		"README.md":                                ".nax",
		"nax/main.py nax/features/x/code.py":       ".nax",
		"nax/features/f/prd.json":                  "nax",
		"nax/config.json":                          "nax",
		"nax/features/f/prd.json .nax/config.json": ".nax",
	} {
		root := t.TempDir()
		for file := range strings.FieldsSeq(files) {
			save(t, filepath.Join(root, file), `{"quality": {}}`)
		}
		same(t, files, plan.FindDir(root), plan.Dir(filepath.Join(root, want)))
	}
}

func TestCheckName(t *testing.T) {
	for _, name := range []string{"login", "v0.18.3-fixes", "größe_2"} {
		check(t, plan.CheckName(name))
	}
	for _, name := range []string{"", "..", "../x", "a/b", `a\b`, "-f", ".x", "a b", "a..b", "x.lock", "a\n", strings.Repeat("x", 101)} {
		if plan.CheckName(name) == nil {
			t.Errorf("%q was accepted", name)
		}
	}
}

func TestSlugsAreDistinctRefsAndFileNames(t *testing.T) {
	same(t, "a usual id", plan.Slug("US-002.1_a"), "US-002.1_a")
	long := strings.Repeat("界", 100)
	seen := map[string]bool{}
	for _, id := range []string{"", "+", ".", "..", "a/b", "a+2Fb", "a b", "a_b", "-x", "x.lock", "x.", "a...b", "@", "@{", "\x00~^:?*[\\", long, long + "x"} {
		slug := plan.Slug(id)
		if seen[slug] || slug[0] == '-' || len(slug) > 100 || filepath.Base(slug) != slug {
			t.Errorf("%q gives %q", id, slug)
		}
		seen[slug] = true
		if err := exec.CommandContext(t.Context(), "git", "check-ref-format", "refs/naxos/"+slug).Run(); err != nil {
			t.Errorf("git refuses %q: %v", slug, err)
		}
	}
}
