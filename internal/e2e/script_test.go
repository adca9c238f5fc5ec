// Package e2e tests the naxos binary from outside, with real git and a scripted agent.
package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"naxos/internal/e2e/e2etest"
)

func TestMain(m *testing.M) { os.Exit(e2etest.Main(m)) }

// TestScripts runs testdata/script. A script starts in $WORK/repo; files of its archive under stage/ script the agent
// (see e2etest/agent.sh), and those under home/ belong to the user.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			vars, err := e2etest.Furnish(env.WorkDir)
			env.Vars, env.Cd = append(env.Vars, vars...), filepath.Join(env.WorkDir, "repo")
			return errors.Join(err, os.MkdirAll(env.Cd, 0o755))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"project": project, "exits": exits, "landed": landed, "await": await, "respond": respond,
		},
	})
}

// project STORY... commits the shell project, with the archive's files on top, and writes a plan; see e2etest.Plan.
// What the archive has under repo/.nax stays uncommitted.
func project(ts *testscript.TestScript, _ bool, stories []string) {
	files := e2etest.Shell()
	if len(stories) > 0 {
		files[e2etest.PlanFile] = e2etest.Plan(stories...)
	}
	for name := range files {
		if _, err := os.Stat(ts.MkAbs(name)); err == nil {
			delete(files, name)
		}
	}
	ts.Check(e2etest.WriteFiles(ts.MkAbs("."), files))
	ts.Check(ts.Exec("sh", "-ec", "git init -q; git add -A -- . ':!.nax'; git commit -qm Start"))
}

// exits CODE PROGRAM ARG... runs a program that must end with this code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	if ts.Check(err); strconv.Itoa(code) != args[0] {
		ts.Fatalf("ended with %d, not %s", code, args[0])
	}
}

// landed [-any-order] ID... compares the stories on the branch.
func landed(ts *testscript.TestScript, _ bool, want []string) {
	_ = ts.Exec("git", "log", "--reverse", "--format=%(trailers:key=Story,valueonly)", e2etest.Branch, "--") // no branch is none
	got := strings.Fields(ts.ReadFile("stdout"))
	if len(want) > 0 && want[0] == "-any-order" {
		want = want[1:]
		slices.Sort(got)
	}
	if !slices.Equal(got, want) {
		ts.Fatalf("landed %v, not %v", got, want)
	}
}

// await FILE waits for a file; await PATTERN PROGRAM ARG... waits until the program's output matches.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if len(args) == 1 {
			if _, err := os.Stat(ts.MkAbs(args[0])); err == nil {
				return
			}
		} else if ts.Exec(args[1], args[2:]...) == nil && regexp.MustCompile(args[0]).MatchString(ts.ReadFile("stdout")) {
			return
		}
	}
	ts.Fatalf("it never came")
}

// respond ACTION [VALUE] waits for a question, and answers the oldest.
func respond(ts *testscript.TestScript, _ bool, args []string) {
	const id = `"id": "(\w+)"`
	await(ts, false, []string{id, "naxos", "interact", "list", "--json"})
	question := regexp.MustCompile(id).FindStringSubmatch(ts.ReadFile("stdout"))[1]
	ts.Check(ts.Exec("naxos", "interact", "respond", question, "--action", args[0], "--value", strings.Join(args[1:], " ")))
}
