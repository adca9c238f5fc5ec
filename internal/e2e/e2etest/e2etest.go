// Package e2etest runs the real naxos binary on scratch projects, with a scripted agent.
package e2etest

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	_ "naxos/internal/cli" // so that go test runs these tests again when the program changes
	"naxos/internal/proc/proctest"
)

const binaryVariable = "NAXOS_TEST_BINARY"

// Main is the TestMain of a package that runs the binary. It builds that once, while the network is still there,
// and then runs the tests in namespaces of their own.
func Main(m interface{ Run() int }) int {
	if os.Getenv(binaryVariable) == "" {
		dir, err := os.MkdirTemp("", "naxos-binary-")
		if err != nil {
			panic(err)
		}
		defer func() { _ = os.RemoveAll(dir) }()
		build := exec.Command("go", "build", "-o", dir, "naxos/cmd/naxos")
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if out, err := build.CombinedOutput(); err != nil {
			fmt.Fprintf(os.Stderr, "build naxos: %v\n%s", err, out)
			return 1
		}
		_ = os.Setenv(binaryVariable, filepath.Join(dir, "naxos"))
	}
	return proctest.Isolate(m)
}

// Binary is the path of the built program.
func Binary() string { return os.Getenv(binaryVariable) }

//go:embed agent.sh
var agentScript string

var goCache = sync.OnceValue(func() string {
	out, _ := exec.Command("go", "env", "GOCACHE").Output()
	return strings.TrimSpace(string(out))
})

// Furnish makes a home and a stage for the scripted agent under root, and gives the whole environment for naxos.
// The user's own settings there choose that agent, a short ladder, the shell project's test command and no acceptance.
func Furnish(root string) (env []string, err error) {
	home, stage := filepath.Join(root, "home"), filepath.Join(root, "stage")
	settings := fmt.Sprintf(`{
		"agent": {"default": "scripted"},
		"agents": {"scripted": {"type": "command", "command": ["sh", %q]}},
		"autoMode": {"escalation": {"tierOrder": [{"tier": "fast", "attempts": 2}, {"tier": "balanced", "attempts": 1}]}},
		"acceptance": {"enabled": false},
		"quality": {"commands": {"test": "sh check.sh"}},
		"sandbox": {"writable": [%q]}
	}`, filepath.Join(stage, "agent.sh"), stage)
	err = WriteFiles(root, map[string]string{
		"home/.gitconfig":       "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = trunk\n",
		"home/.nax/config.json": settings,
		"stage/agent.sh":        agentScript,
		"stage/calls":           "",
	})
	path := []string{filepath.Dir(Binary()), os.Getenv("PATH")}
	if tools := os.Getenv("NAXOS_TEST_TOOLS"); tools != "" {
		path = []string{path[0], filepath.Join(tools, "bin"), path[1]}
	}
	return []string{
		"HOME=" + home, "STAGE=" + stage, "PATH=" + strings.Join(path, string(os.PathListSeparator)), "LANG=C.UTF-8",
		"GOCACHE=" + goCache(), "GOPROXY=off", "GOFLAGS=-buildvcs=false", "GOTOOLCHAIN=local", "GIT_CONFIG_NOSYSTEM=1",
	}, err
}

// Shell is a project whose runner gives only an exit status, and takes a millisecond.
func Shell() map[string]string {
	return map[string]string{
		"check.sh":           "for t in tests/*_test.sh; do sh -e \"$t\" || { echo \"failed: $t\"; exit 1; }; done\n",
		"src/seed":           "seed\n",
		"tests/seed_test.sh": "test -f src/seed\n",
	}
}

// WriteFiles writes files under dir, with their folders.
func WriteFiles(dir string, files map[string]string) (err error) {
	for name, text := range files {
		file := filepath.Join(dir, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(text), 0o644))
	}
	return err
}

// Plan writes a plan whose stories are given as "ID" or "ID:NEED,NEED".
func Plan(stories ...string) string {
	var entries []string
	for _, story := range stories {
		id, list, _ := strings.Cut(story, ":")
		needs, _ := json.Marshal(append([]string{}, strings.FieldsFunc(list, func(r rune) bool { return r == ',' })...))
		entries = append(entries, fmt.Sprintf(
			`{"id": %q, "title": "Make %[1]s", "acceptanceCriteria": ["src/%[1]s is there"], "dependencies": %s, "status": "pending"}`, id, needs))
	}
	return "{\"userStories\": [\n" + strings.Join(entries, ",\n") + "\n]}\n"
}

// The scratch project's one feature.
const (
	Feature  = "shop"
	Branch   = "naxos/shop"
	PlanFile = ".nax/features/shop/prd.json"
)

// Project is a scratch repository with one commit.
type Project struct {
	T                testing.TB
	Root, Dir, Stage string
	Env              []string
}

// New commits files to a new repository.
func New(t testing.TB, files map[string]string) *Project {
	t.Helper()
	root := t.TempDir()
	env, err := Furnish(root)
	if err != nil {
		t.Fatal(err)
	}
	p := &Project{T: t, Root: root, Dir: filepath.Join(root, "repo"), Stage: filepath.Join(root, "stage"), Env: env}
	p.Write(files)
	p.Git("init", "-q")
	p.Git("add", "-A")
	p.Git("commit", "-qm", "Start")
	return p
}

// Write writes files in the checkout.
func (p *Project) Write(files map[string]string) {
	p.T.Helper()
	if err := WriteFiles(p.Dir, files); err != nil {
		p.T.Fatal(err)
	}
}

// Play scripts the agent; agent.sh says what the names mean.
func (p *Project) Play(name, script string) {
	p.T.Helper()
	if err := WriteFiles(p.Stage, map[string]string{name + ".sh": script + "\n"}); err != nil {
		p.T.Fatal(err)
	}
}

// Calls gives a line for each call so far: "STORY ROLE TIER".
func (p *Project) Calls() []string {
	data, _ := os.ReadFile(filepath.Join(p.Stage, "calls"))
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
}

// Command describes a program to run in the checkout.
func (p *Project) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = p.Dir, p.Env
	return cmd
}

// Git runs git, which must succeed, and gives its output.
func (p *Project) Git(args ...string) string {
	p.T.Helper()
	out, err := p.Command("git", args...).CombinedOutput()
	if err != nil {
		p.T.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// Naxos runs naxos, and gives all that it printed and its exit code.
func (p *Project) Naxos(args ...string) (output string, code int) {
	p.T.Helper()
	var out bytes.Buffer
	cmd := p.Command(Binary(), args...)
	cmd.Stdout, cmd.Stderr = &out, &out
	if err := cmd.Run(); cmd.ProcessState == nil {
		p.T.Fatal(err)
	}
	return out.String(), cmd.ProcessState.ExitCode()
}

// Must is Naxos for a command that must end with this code.
func (p *Project) Must(code int, args ...string) string {
	p.T.Helper()
	out, got := p.Naxos(args...)
	if got != code {
		p.T.Fatalf("naxos %s ended with %d, not %d:\n%s", strings.Join(args, " "), got, code, out)
	}
	return out
}

// Landed gives the ids in the branch's Story trailers, oldest first.
func (p *Project) Landed() []string {
	out, _ := p.Command("git", "log", "--reverse", "--format=%(trailers:key=Story,valueonly)", Branch, "--").Output()
	return strings.Fields(string(out))
}
