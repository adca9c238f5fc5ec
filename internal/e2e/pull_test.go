package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"naxos/internal/e2e/e2etest"
)

func withForge(t *testing.T, stories ...string) *e2etest.Project {
	t.Parallel()
	files := e2etest.Shell()
	files[e2etest.PlanFile] = e2etest.Plan(stories...)
	p := e2etest.New(t, files)
	p.AddForge()
	return p
}

// expectPullRequest checks that the remote has the whole branch, and that its pull request is in a state.
func expectPullRequest(t *testing.T, p *e2etest.Project, want string, inBody ...string) {
	t.Helper()
	state, body := p.PullRequest()
	if state != want {
		t.Fatalf("the pull request is %q, not %q", state, want)
	}
	if pushed := p.Git("ls-remote", "origin", e2etest.Branch); (want == "") != (pushed == "") ||
		want != "" && !strings.HasPrefix(pushed, p.Git("rev-parse", e2etest.Branch)) {
		t.Fatalf("the remote has %q", pushed)
	}
	for _, pattern := range inBody {
		if !regexp.MustCompile(pattern).MatchString(body) {
			t.Errorf("the body lacks %s:\n%s", pattern, body)
		}
	}
}

func TestOnePullRequestFollowsTheFeature(t *testing.T) {
	p := withForge(t, "A", "B:A")
	p.Play("A.implementer", "echo 'exit 1' >tests/A_test.sh")
	p.Must(1, "run", "--pr")
	expectPullRequest(t, p, "")

	p.Play("A.implementer", "solve")
	p.Play("B.implementer", "echo 'exit 1' >tests/B_test.sh")
	p.Must(1, "run", "--pr", "--retry-failed")
	expectPullRequest(t, p, "draft", `Make A \| passed`, `Make B \| \*\*failed`)

	p.Play("B.implementer", "solve")
	if out := p.Must(0, "run", "--pr", "--retry-failed"); !strings.Contains(out, "https://forge.invalid/pull/7") {
		t.Errorf("the address is not shown:\n%s", out)
	}
	p.Must(0, "run", "--pr")
	expectPullRequest(t, p, "ready", `Make B \| passed`)
}

func TestAFreshCloneGoesOnFromThePushedBranch(t *testing.T) {
	p := withForge(t, "A", "B:A")
	p.Play("B.implementer", `echo '{"question": "Which?"}'`)
	p.Must(3, "run", "--pr")
	expectPullRequest(t, p, "draft")

	p.Play("B.implementer", "solve")
	p.Git("clone", "-q", "../remote.git", "../fresh")
	p.Dir = filepath.Join(p.Root, "fresh")
	p.Must(0, "run", "--pr")
	expectPullRequest(t, p, "ready")
	if calls := p.Calls(); !slices.Equal(p.Landed(), []string{"A", "B"}) || len(calls) != 3 {
		t.Errorf("landed %v with the calls %v", p.Landed(), calls)
	}
}

func TestWhatLandedByTheDeadlineIsPushed(t *testing.T) {
	p := withForge(t, "A", "B:A")
	p.Play("B.implementer", `echo '{"question": "Which?"}'`)
	p.Must(3, "run")
	p.Must(1, "run", "--pr", "--wait", "--deadline", "2s")
	expectPullRequest(t, p, "draft")
}

func TestAForgeThatIsDownLosesNothingAndShowsNoToken(t *testing.T) {
	p := withForge(t, "A")
	p.Env = append(p.Env, "GH_TOKEN=made-up-forge-token")
	down := filepath.Join(p.Stage, "gh.down")
	if err := os.WriteFile(down, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if out := p.Must(1, "run", "--pr"); !strings.Contains(out, "HTTP 502 with the token [redacted]") || strings.Contains(out, "made-up-forge-token") {
		t.Errorf("got:\n%s", out)
	}
	if err := os.Remove(down); err != nil {
		t.Fatal(err)
	}
	p.Must(0, "run", "--pr")
	expectPullRequest(t, p, "ready")
}

func TestNothingIsPushedBeforePreMergeIsApproved(t *testing.T) {
	p := withForge(t, "A")
	p.Must(0, "run")
	p.Write(map[string]string{".nax/config.json": `{"interaction": {"triggers": {"pre-merge": true}}}`})
	p.Must(3, "run", "--pr")
	expectPullRequest(t, p, "")
	id := regexp.MustCompile(`"id": "(\w+)"`).FindStringSubmatch(p.Must(0, "interact", "list", "--json"))[1]
	p.Must(0, "interact", "respond", id, "--action", "approve")
	p.Must(0, "run", "--pr")
	expectPullRequest(t, p, "ready")
}
