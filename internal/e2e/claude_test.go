package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"naxos/internal/agent/agenttest"
	"naxos/internal/config"
	"naxos/internal/e2e/e2etest"
)

// withClaude makes a project whose agent is the real Claude Code, in the sandbox, with a scripted model.
func withClaude(t *testing.T, files map[string]string, scripts ...agenttest.Script) (*e2etest.Project, *agenttest.Server) {
	t.Parallel()
	p, model := e2etest.New(t, e2etest.Shell()), agenttest.NewServer(t, scripts...)
	entry, env := model.Connect(t, agenttest.Claude, filepath.Join(p.Root, "home"))
	settings, err := json.Marshal(map[string]config.Agent{"claude": entry})
	if err != nil {
		t.Fatal(err)
	}
	files[".nax/config.json"] = fmt.Sprintf(`{"agent": {"default": "claude"}, "agents": %s}`, settings)
	p.Write(files)
	p.Env = append(p.Env, env...)
	return p, model
}

// solving is a conversation in which the model writes a story's code and test, runs the tests, and then takes more steps.
func solving(id, test string, more ...agenttest.Step) agenttest.Script {
	return agenttest.Script{When: []string{"# Story " + id + ":"}, Steps: append([]agenttest.Step{
		agenttest.Write("src/"+id, id+"\n"),
		agenttest.Run(fmt.Sprintf("echo '%s' >tests/%s_test.sh; sh check.sh", test, id)),
		agenttest.Say("Done."),
	}, more...)}
}

func TestClaudeLandsAPlanAndResumesItsRetry(t *testing.T) {
	p, model := withClaude(t, map[string]string{e2etest.PlanFile: e2etest.Plan("A", "B:A", "C:A")},
		solving("A", "test -f src/A"),
		solving("B", "grep -q mended src/B", agenttest.Run("echo mended >>src/B"), agenttest.Say("Mended.")),
		solving("C", "test -f src/C"))
	p.Must(0, "run", "--parallel", "2")

	if landed := slices.Sorted(slices.Values(p.Landed())); !slices.Equal(landed, []string{"A", "B", "C"}) {
		t.Fatalf("landed %v", landed)
	}
	if got := p.Git("show", e2etest.Branch+":src/B"); got != "B\nmended" {
		t.Errorf("the retry did not go on from the first attempt's work: %q", got)
	}
	if !slices.ContainsFunc(model.Requests(), func(r agenttest.Request) bool {
		return strings.Contains(r.Prompts, "failed: tests/B_test.sh") && strings.Contains(r.Body, "echo 'grep -q mended src/B'")
	}) {
		t.Error("no request held both the first attempt's conversation and why it was refused")
	}
	var status struct {
		Cost    struct{ Spent float64 }
		Stories []struct{ Attempts int }
	}
	if err := json.Unmarshal([]byte(p.Must(0, "status", "--json")), &status); err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(status.Stories); got != "[{1} {2} {1}]" || status.Cost.Spent <= 0 {
		t.Errorf("the attempts are %s, and the cost is %v", got, status.Cost.Spent)
	}
}

func TestClaudeTakesASpecToAPullRequest(t *testing.T) {
	const spec = "The shop sells apples, and then also bread."
	p, _ := withClaude(t, map[string]string{"spec.md": spec + "\n"},
		agenttest.Script{When: []string{spec}, Steps: []agenttest.Step{
			agenttest.Run("ls src"),
			agenttest.Answer(`{"userStories": [
				{"id": "US-001", "title": "Sell apples", "acceptanceCriteria": ["apples are sold"], "dependencies": []},
				{"id": "US-002", "title": "Sell bread", "acceptanceCriteria": ["bread is sold"], "dependencies": ["US-001"]}]}`),
		}},
		solving("US-001", "test -f src/US-001"),
		solving("US-002", "test -f src/US-002"))
	p.AddForge()
	p.Must(0, "run", "-f", e2etest.Feature, "--plan", "--from", "spec.md", "--pr")

	if landed := p.Landed(); !slices.Equal(landed, []string{"US-001", "US-002"}) {
		t.Fatalf("landed %v", landed)
	}
	expectPullRequest(t, p, "ready", `Sell apples \| passed`, `Sell bread \| passed`)
}
